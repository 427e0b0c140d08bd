"""What a poll does to a watch. Each outcome is one transaction: a crash before it loses nothing, and after it
repeats nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from t3poll.engine import schedule
from t3poll.engine.bugs import Bug, as_failure
from t3poll.engine.schedule import Fleet
from t3poll.github.failures import Outage, RateLimited, Unreadable
from t3poll.github.fingerprint import Fingerprint
from t3poll.ledger import transitions, unsent, watches
from t3poll.ledger.database import Connection, Database, Unusable
from t3poll.ledger.transitions import Fault
from t3poll.ledger.watches import Ending, Outlook, Watch
from t3poll.news import notices
from t3poll.news.items import News
from t3poll.news.judge import Judgement, Outbox, judge
from t3poll.news.snapshot import Snapshot
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line


@dataclass(frozen=True, kw_only=True)
class Poll:
    at: float
    fleet: Fleet | None
    ticked: bool
    swept: bool
    version: str | None = None  # None if nothing had to be read.
    snapshot: Snapshot | None = None  # None if it is the one that was judged last.
    trouble: T3pollError | None = None  # With one part, while the others were read.
    fingerprint: Fingerprint | None = None
    outlooks: Mapping[str, Outlook | None] = field(default_factory=dict)  # By watch, where they are new.


def record_poll(ledger: Database, group: list[Watch], poll: Poll) -> None:
    for before in group:
        try:
            with ledger.write() as db:
                if watch := _if_still_live(db, before):
                    _record_poll(db, watch, poll)
        except Unusable:
            raise
        except Exception as error:
            record_failure(ledger, [before], error, poll.at, poll.fleet)


def record_failure(
    ledger: Database, group: list[Watch], error: Exception, now: float, fleet: Fleet | None
) -> None:
    failure = as_failure(error)
    with ledger.write() as db:
        for before in group:
            if watch := _if_still_live(db, before):
                _record_failure(db, watch, failure, now, fleet)


def _if_still_live(db: Connection, before: Watch) -> Watch | None:
    """As it is now: a client may have stopped, changed or restarted it during the read."""
    watch = watches.get(db, before.id)
    if watch is None or watch.ending:
        return None
    return watch if (watch.registration, watch.access) == (before.registration, before.access) else None


def _record_poll(db: Connection, watch: Watch, poll: Poll) -> None:
    now = poll.at
    is_current = poll.version is not None or (poll.fleet is not None and watch.nudged_at <= watch.last_poll)
    watch = transitions.record_read(
        db,
        watch,
        now,
        is_current=is_current,
        fingerprint=poll.fingerprint,
        trouble=one_line(str(poll.trouble)) if poll.trouble else None,
        needs_token=isinstance(poll.trouble, Unreadable),
    )
    ended = False
    if poll.snapshot and poll.version:
        judgement = _judge(db, watch, poll.snapshot, now)
        watch = transitions.record_judgement(
            db, watch, judgement, now, version=poll.version, url=poll.snapshot.url
        )
        ended = judgement.ended
    if ended:
        transitions.end(db, watch, Ending.COMPLETED, now)
    elif watch.expires_at <= now:
        _expire(db, watch, now)
    else:
        watch = _remind(db, watch, now)
        outlook = None if poll.fleet else poll.outlooks.get(watch.id, watch.outlook)
        tick_at = schedule.next_tick(replace(watch, outlook=outlook), now, poll.fleet)
        transitions.plan_reads(
            db,
            watch,
            tick_at=tick_at if poll.ticked else min(tick_at, watch.tick_at),
            sweep_at=schedule.next_sweep(watch, now) if poll.swept else schedule.sweep_put_off(watch, now),
            in_fleet=poll.fleet is not None,
            outlook=outlook,
        )


def _judge(db: Connection, watch: Watch, snapshot: Snapshot, now: float) -> Judgement:
    waiting = unsent.of_watch(db, watch.id)
    outbox = Outbox(
        fleeting=[news for news in waiting if news.fleeting],
        riders=[news for news in waiting if not news.wakes],
        being_sent=unsent.of_watch(db, watch.id, frozen=True),
        lasting_news_waits=any(news.wakes and not news.fleeting for news in waiting),
        last_sent=watch.sent_standing,
        automatic_wakes=watch.automatic_wakes,
        asked=watch.asked,
    )
    told, last = watches.told(db, watch.id), watch.expires_at <= now
    return judge(told, snapshot, watch.options, now + watch.clock_offset, outbox, last=last)


def _record_failure(
    db: Connection, watch: Watch, error: T3pollError, now: float, fleet: Fleet | None
) -> None:
    fault = _fault(error)
    watch = transitions.record_failure(db, watch, fault, one_line(str(error)), now)
    if schedule.last_try_at(watch) <= now:
        _tell(db, watch, notices.last_read_failed(watch.last_poll), now)
        _expire(db, watch, now)
        return
    if fault in (Fault.ACCESS, Fault.BUG) and schedule.problem_at(watch) <= now:
        _tell(db, watch, notices.unreadable(str(error)), now)
        watch = transitions.mark_problem_told(db, watch)
    elif fault is Fault.OUTAGE and schedule.outage_at(watch) <= now:
        _tell(db, watch, notices.outage(), now)
        watch = transitions.mark_outage_told(db, watch)
    watch = _remind(db, watch, now)
    not_before = error.until if isinstance(error, RateLimited) else None
    if isinstance(error, Outage) and error.retry_after:
        not_before = now + error.retry_after
    transitions.back_off(db, watch, schedule.next_retry(watch, now, not_before, fleet))


def _fault(error: T3pollError) -> Fault:
    match error:
        case RateLimited():
            return Fault.RATE_LIMIT
        case Unreadable():
            return Fault.ACCESS
        case Bug():
            return Fault.BUG
    return Fault.OUTAGE


def _remind(db: Connection, watch: Watch, now: float) -> Watch:
    """A reminder waits behind other news. If that is sent, its time starts again."""
    if watch.remind_at is None or watch.remind_at > now or unsent.would_wake(db, watch.id):
        return watch
    _tell(db, watch, notices.reminder(watch.options.remind), now)
    return transitions.set_reminder(db, watch, None)


def _expire(db: Connection, watch: Watch, now: float) -> None:
    _tell(db, watch, notices.expired(), now)
    transitions.end(db, watch, Ending.EXPIRED, now)


def _tell(db: Connection, watch: Watch, news: News, now: float) -> None:
    if not watch.options.mutes(news.label):
        unsent.add(db, watch, [news], now)
