"""Destinations, and the one frozen command that each can have."""

import json
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

from t3poll.ledger import history, transitions, unsent, watches
from t3poll.ledger.history import Kind
from t3poll.ledger.limits import CAPPED, PAUSED, WAKES_AN_HOUR
from t3poll.ledger.watches import Receipt, Watch
from t3poll.news.message import MOST_ITEMS, Section, compose, headline
from t3poll.support.stored import Format

_NAMESPACE = uuid.UUID("7d3a5b0e-6c1f-4e8a-9b52-3f0c8d41a7e6")
_COMMAND = Format("a frozen command")


class FrozenCommand(NamedTuple):
    command_id: str
    message_id: str
    text: str
    created_at: float
    attempts: int  # Sends that were begun.
    unattended: bool = False


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """A row of `destinations`, field for column. Only the destination can read its route and its memo."""

    key: str
    kind: str
    name: str
    title: str
    served_by_consumer: bool
    route: dict[str, Any]
    memo: dict[str, Any]
    due: float | None
    tried_at: float
    failures: int
    waiting: str | None
    stuck_since: float | None  # While it waits for something that may take a person.
    ordinal: int
    command: FrozenCommand | None


def _delivery(row: Row) -> Delivery:
    decoded = {
        "served_by_consumer": bool(row["served_by_consumer"]),
        "route": json.loads(row["route"]),
        "memo": json.loads(row["memo"]),
        "command": row["command"] and FrozenCommand(**_COMMAND.opened(json.loads(row["command"]))),
    }
    return Delivery(**dict(row) | decoded)


def get(db: Connection, key: str) -> Delivery | None:
    row = db.execute("SELECT * FROM destinations WHERE key = ?", (key,)).fetchone()
    return _delivery(row) if row else None


def of_watch(db: Connection, watch: Watch) -> Delivery:
    delivery = get(db, watch.destination)
    assert delivery, "a foreign key keeps it"
    return delivery


def in_use(db: Connection) -> list[Delivery]:
    live = "SELECT destination FROM watches WHERE ended_at IS NULL"
    query = f"SELECT * FROM destinations WHERE due IS NOT NULL OR key IN ({live})"
    return [_delivery(row) for row in db.execute(query)]


def add(db: Connection, *, key: str, kind: str, name: str, title: str, served_by_consumer: bool) -> None:
    """One that is there already takes the title. Follow it with `reroute`."""
    db.execute(
        "INSERT INTO destinations (key, kind, name, title, served_by_consumer, route) "
        "VALUES (?, ?, ?, ?, ?, '{}') ON CONFLICT (key) DO UPDATE SET title = excluded.title",
        (key, kind, name, title, served_by_consumer),
    )


def reroute(db: Connection, key: str, route: Mapping[str, Any]) -> None:
    """The newest route is the one that has just worked, so a backoff on the old one ends."""
    db.execute(
        "UPDATE destinations SET route = ?, due = min(due, tried_at) WHERE key = ?", (json.dumps(route), key)
    )


def _with_news(db: Connection, key: str, condition: str) -> list[Watch]:
    """Longest waiting first."""
    query = f"SELECT watch FROM news JOIN watches ON watches.id = watch WHERE destination = ? AND {condition}"
    rows = db.execute(f"{query} GROUP BY watch ORDER BY min(news.id)", (key,)).fetchall()
    return [watches.reload(db, row[0]) for row in rows]


def to_be_woken_for(db: Connection, key: str) -> list[Watch]:
    return [watch for watch in _with_news(db, key, "wakes") if not watch.is_paused]


def _free_at(watch: Watch, now: float) -> float:
    if watch.is_paused:
        return max(watch.expires_at, now + 1)
    recent = [moment for moment in watch.recent_wakes if now - 3600 < moment <= now]
    return recent[-WAKES_AN_HOUR] + 3600 if len(recent) >= WAKES_AN_HOUR and not watch.ending else now


def next_wake_at(db: Connection, delivery: Delivery, now: float) -> float | None:
    """None when nothing is owed. Later than now when each watch with news is paused or at its cap."""
    if delivery.command:
        return now
    return min((_free_at(watch, now) for watch in _with_news(db, delivery.key, "wakes")), default=None)


def begin_send(
    db: Connection,
    key: str,
    memo: Mapping[str, Any],
    now: float,
    *,
    warnings: Mapping[str, str],
    left_out: Collection[str],
) -> FrozenCommand | None:
    """The frozen command, or a new one. Once this is committed, it may have been sent.

    `warnings` and `left_out` are by the watch's id.
    """
    delivery = get(db, key)
    command = (delivery.command or _freeze(db, delivery, now, warnings, left_out)) if delivery else None
    if command:
        begun = _COMMAND.stamped(command._replace(attempts=command.attempts + 1)._asdict())
        db.execute(
            "UPDATE destinations SET command = ?, memo = ? WHERE key = ?",
            (json.dumps(begun), json.dumps(memo), key),
        )
    return command


def _freeze(
    db: Connection, delivery: Delivery, now: float, warnings: Mapping[str, str], left_out: Collection[str]
) -> FrozenCommand | None:
    waking = [watch for watch in to_be_woken_for(db, delivery.key) if watch.id not in left_out]
    if not waking:
        return None
    riding = [w for w in _with_news(db, delivery.key, "NOT wakes") if not unsent.would_wake(db, w.id)]
    included = [transitions.tell_standing(db, watch) for watch in (waking + riding)[:MOST_ITEMS]]
    text = compose(
        [
            Section(
                watch_id=w.id,
                url=w.url,
                head=w.head,
                standing=w.sent_standing,
                news=unsent.of_watch(db, w.id),
                warning=warnings.get(w.id, ""),
            )
            for w in included
        ],
        for_a_shell=not delivery.served_by_consumer,
    )
    db.executemany("UPDATE news SET frozen = 1 WHERE watch = ?", [(watch.id,) for watch in included])
    db.execute("UPDATE destinations SET ordinal = ordinal + 1 WHERE key = ?", (delivery.key,))
    unique = json.dumps([delivery.key, sorted(w.registration for w in included), delivery.ordinal + 1, text])
    return FrozenCommand(
        command_id=str(uuid.uuid5(_NAMESPACE, f"command {unique}")),
        message_id=str(uuid.uuid5(_NAMESPACE, f"message {unique}")),
        text=text,
        created_at=now,
        attempts=0,
        unattended=any(watch.unattended for watch in included),
    )


def _take_command(db: Connection, key: str, command_id: str) -> FrozenCommand | None:
    """None if `stop` dropped it while it was being sent."""
    delivery = get(db, key)
    if not (delivery and delivery.command and delivery.command.command_id == command_id):
        return None
    db.execute("UPDATE destinations SET command = NULL WHERE key = ?", (key,))
    return delivery.command


def accept(db: Connection, key: str, command_id: str, sequence: int | None, now: float) -> None:
    if not (command := _take_command(db, key, command_id)):
        return
    for watch in _with_news(db, key, "frozen"):
        news = unsent.of_watch(db, watch.id, frozen=True)
        db.execute("DELETE FROM news WHERE watch = ? AND frozen", (watch.id,))
        history.add(db, watch.id, now, Kind.WAKE, headline(news), command_id=command_id, message=command.text)
        receipt = Receipt(command_id, command.message_id, now, sequence)
        is_a_turn = of_watch(db, watch).served_by_consumer and not watch.ending
        transitions.record_wake(db, watch, news, receipt, is_a_turn=is_a_turn)
        if watch.ending and not unsent.would_wake(db, watch.id):
            unsent.discard(db, watch)


def thaw(db: Connection, key: str, command_id: str, now: float, *, counts_as_wake: bool = False) -> None:
    """After a proven rejection: the news waits again, for a command with new ids."""
    if not _take_command(db, key, command_id):
        return
    for watch in _with_news(db, key, "frozen"):
        if counts_as_wake:
            watch = transitions.record_attempt(db, watch, now)
        later = "SELECT subject FROM news WHERE watch = :watch AND NOT frozen"
        db.execute(
            f"DELETE FROM news WHERE watch = :watch AND frozen AND subject IN ({later})", {"watch": watch.id}
        )
        db.execute("UPDATE news SET frozen = 0 WHERE watch = ?", (watch.id,))
        unsent.withdraw_outdated(db, watch.id, now)
        if watch.remind_at is not None and not unsent.would_wake(db, watch.id):
            # One that was waiting behind this news falls due again.
            transitions.set_reminder(db, watch, max(watch.remind_at, now))


def reschedule(
    db: Connection,
    key: str,
    now: float,
    *,
    memo: Mapping[str, Any],
    failures: int = 0,
    wait: float = 0.0,
    reason: str | None = None,
    is_stuck: bool = False,
) -> None:
    """The next try is after `wait`, if anything is owed."""
    delivery = get(db, key)
    if delivery is None:
        return
    wake_at = next_wake_at(db, delivery, now)
    if wake_at is None:
        failures, reason, is_stuck = 0, None, False
    elif wake_at > now and not reason:
        reason = CAPPED if to_be_woken_for(db, key) else PAUSED
    stuck_since = min(delivery.stuck_since or now, now) if is_stuck else None
    if stuck_since != delivery.stuck_since:
        for watch in watches.sent_to(db, key):
            transitions.follow_up_now(db, watch, now)
    if reason and reason != delivery.waiting:
        for watch in _with_news(db, key, "wakes"):
            history.add(db, watch.id, now, Kind.HELD, reason)
    db.execute(
        "UPDATE destinations SET due = ?, tried_at = ?, failures = ?, waiting = ?, stuck_since = ?, memo = ? "
        "WHERE key = ?",
        (wake_at and max(wake_at, now + wait), now, failures, reason, stuck_since, json.dumps(memo), key),
    )
