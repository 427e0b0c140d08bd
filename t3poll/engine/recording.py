"""Storing a poll. Each function runs in one transaction: a crash before it loses nothing, and after it
repeats nothing."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import Any

from t3poll.engine import cadence
from t3poll.github.failures import RateLimited, Unreadable
from t3poll.github.fingerprint import Fingerprint
from t3poll.ledger import history, unsent, watches
from t3poll.ledger.history import Kind
from t3poll.ledger.watches import Ending, Watch
from t3poll.news import notices
from t3poll.news.items import News
from t3poll.news.judge import Judgement, judge
from t3poll.news.snapshot import PullState, Snapshot
from t3poll.support import retry
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

_HEALTHY = {"failures": 0, "error": None, "needs_token": 0, "unreadable_since": None, "problem_told": 0}


@dataclass(frozen=True, kw_only=True)
class Poll:
    at: float
    in_fleet: bool
    ticked: bool
    swept: bool
    version: str | None  # None if nothing had to be read.
    snapshot: Snapshot | None  # None if it is the one that was judged last.
    fingerprint: Fingerprint | None


def record_poll(db: Connection, group: list[Watch], poll: Poll) -> None:
    now = poll.at
    for watch in _still_live(db, group):
        changes: dict[str, Any] = _HEALTHY | {"tried_at": now}
        if poll.version or watch.nudged_at <= watch.last_poll:
            changes["last_poll"] = now
        if poll.fingerprint is not None:
            changes["fingerprint"] = poll.fingerprint
        if poll.snapshot:
            changes |= _record_snapshot(db, watch, poll.snapshot, poll)
        if watch.error:
            history.add_one(db, watch.id, now, Kind.WATCH, "GitHub is being read again.")
        changes |= _remind(db, watch, now)
        watch = replace(watch, **changes)
        tick = cadence.next_tick(watch, now, in_fleet=poll.in_fleet)
        changes["tick_at"] = tick if poll.ticked else min(tick, watch.tick_at)
        if poll.swept:
            changes["sweep_at"] = cadence.next_sweep(watch, now)
        elif watch.sweep_at <= now:
            changes["sweep_at"] = now + random.uniform(0.2, 1) * watch.options.interval
        changes["due"] = cadence.due_after_read(replace(watch, **changes), in_fleet=poll.in_fleet)
        watches.update(db, watch.id, **changes)
        if poll.snapshot and poll.snapshot.state is not PullState.OPEN and watch.version == poll.version:
            unsent.end_watch(db, watch, Ending.COMPLETED, now)
        else:
            _expire(db, watch, now)


def record_failure(
    db: Connection, group: list[Watch], error: T3pollError, now: float, *, in_fleet: bool
) -> None:
    """A failed read is unknown: what was told stays as it is."""
    message = one_line(str(error))
    for watch in _still_live(db, group):
        changes: dict[str, Any] = {"tried_at": now, "error": message} | _remind(db, watch, now)
        if isinstance(error, RateLimited):
            retry_at = error.until + random.random()
        else:
            changes |= {"failures": watch.failures + 1, "needs_token": isinstance(error, Unreadable)}
            retry_at = now + retry.after_poll_failure(watch.failures + 1, cadence.gap(watch, now))
        if in_fleet:  # Alone, it would pay for a batch of fingerprints by itself.
            retry_at = cadence.next_tick(watch, retry_at, in_fleet=True)
        since = watch.unreadable_since
        if isinstance(error, Unreadable):
            changes["unreadable_since"] = since or now
            if since and now >= since + notices.UNREADABLE_LIMIT and not watch.problem_told:
                changes["problem_told"] = 1
                _tell(db, watch, notices.unreadable(message), now)
        if message != watch.error:
            history.add_one(db, watch.id, now, Kind.ERROR, message)
        watches.update(
            db, watch.id, **changes, due=cadence.due_after_failure(replace(watch, **changes), retry_at, now)
        )
        _expire(db, watch, now)


def judgement_columns(judgement: Judgement, clock_offset: float) -> dict[str, Any]:
    return {
        "look_at": judgement.look_at and judgement.look_at - clock_offset,
        "busy_until": judgement.busy_until - clock_offset,
    }


def _still_live(db: Connection, group: list[Watch]) -> Iterator[Watch]:
    """As they are now: a client may have stopped, changed or restarted them during the read."""
    for before in group:
        watch = watches.get(db, before.id)
        if (
            watch
            and not watch.ending
            and (watch.registration, watch.access) == (before.registration, before.access)
        ):
            yield watch


def _record_snapshot(db: Connection, watch: Watch, snapshot: Snapshot, poll: Poll) -> dict[str, Any]:
    now, told = poll.at, watches.told(db, watch.id)
    judgement = judge(
        told, snapshot, watch.options, now + watch.clock_offset, automatic_wakes=watch.automatic_wakes
    )
    if judgement is None:
        return {"look_at": now + watch.options.busy_gap}
    if judgement.told != told:
        watches.set_told(db, watch.id, judgement.told)
    history.add(db, watch.id, now, Kind.SILENT, judgement.silences)
    unsent.withdraw(db, watch.id, judgement.standing, now)
    unsent.add(db, watch, judgement.news, now)
    return judgement_columns(judgement, watch.clock_offset) | {
        "version": poll.version,
        "url": snapshot.url,
        "head": snapshot.head,
        "automatic_wakes": 0 if judgement.person_acted else watch.automatic_wakes,
    }


def _remind(db: Connection, watch: Watch, now: float) -> dict[str, Any]:
    if watch.remind_at is None or watch.remind_at > now:
        return {}
    if not unsent.would_wake(db, watch.id):
        _tell(db, watch, notices.reminder(watch.options.remind), now)
    return {"remind_at": None}


def _expire(db: Connection, watch: Watch, now: float) -> None:
    if watch.expires_at <= now:
        _tell(db, watch, notices.expired(), now)
        unsent.end_watch(db, watch, Ending.EXPIRED, now)


def _tell(db: Connection, watch: Watch, news: News, now: float) -> None:
    if not watch.options.mutes(news.label):
        unsent.add(db, watch, [news], now)
