"""Every way in which a watch can change.

Each takes the watch as it is stored in the current transaction, and returns it as it is stored afterwards.
"""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from sqlite3 import Connection
from typing import TYPE_CHECKING

from t3poll.ledger import history, unsent, watches
from t3poll.ledger.due import due
from t3poll.ledger.follow_ups import Errand, FollowUp, Sighting
from t3poll.ledger.history import Kind
from t3poll.ledger.limits import WAKES_AN_HOUR, lapse_notice
from t3poll.ledger.watches import Ending, Outlook, Receipt, Watch
from t3poll.news import notices
from t3poll.news.items import Label, News, Options

if TYPE_CHECKING:  # `stop` and `wait` load this module, and have no use for the rules.
    from t3poll.news.judge import Judgement

_ASLEEP_AFTER = 5 * 60


class Fault(Enum):
    """Why a poll failed."""

    RATE_LIMIT = auto()  # GitHub's, or our own pacing.
    OUTAGE = auto()
    ACCESS = auto()  # It lasts until a person acts, most often with another token.
    BUG = auto()


def _save(db: Connection, before: Watch, after: Watch) -> Watch:
    after = replace(after, due=due(after))
    if after.follow_at == before.follow_at and what_is_followed(after) != what_is_followed(before):
        after = replace(after, follow_at=after.tried_at)
    watches.write_changes(db, before, after)
    return after


def what_is_followed(watch: Watch) -> tuple[object, ...]:
    """When any of this changes, whose move it is must be worked out again."""
    now = watch.situation
    of_pull = now and (now.since, now.waits_for, now.task_is_pressing, now.problem)
    of_reads = (watch.problem_told, watch.outage_told)
    return (watch.registration, of_pull, of_reads, watch.errand, watch.is_paused, watch.asked)


# What clients ask for.


def begin(db: Connection, watch: Watch, baseline: "Judgement") -> Watch:
    """Where the id was used before, all starts afresh but the history and the news that still holds."""
    now = watch.created_at
    watch = replace(watch, due=due(watch), situation=baseline.situation, judged_at=now, follow_at=now)
    watches.write_all(db, watch)
    watches.set_told(db, watch.id, baseline.told)
    unsent.withdraw_ending(db, watch.id)
    unsent.withdraw(db, watch.id, baseline.still_true or (), now)
    began = f"Watching from head {watch.head[:7]}. What is there counts as told."
    history.add(db, watch.id, now, Kind.WATCH, began)
    history.add_all(db, watch.id, now, Kind.SILENT, baseline.silences)
    unsent.add(db, watch, baseline.news, now)
    return watch


def change_options(db: Connection, watch: Watch, options: Options, now: float) -> Watch:
    # A poll works out the new gap.
    tick_at = now if options.interval != watch.options.interval else watch.tick_at
    sweep_at = min(watch.sweep_at, now + options.sweep_gap)
    is_judged_alike = replace(options, interval=1, remind=0) == replace(watch.options, interval=1, remind=0)
    look_at = watch.look_at if is_judged_alike else now
    after = replace(watch, options=options, tick_at=tick_at, sweep_at=sweep_at, look_at=look_at)
    return _save(db, watch, after)


def set_expiry(db: Connection, watch: Watch, at: float) -> Watch:
    return _save(db, watch, replace(watch, expires_at=at))


def set_reminder(db: Connection, watch: Watch, at: float | None) -> Watch:
    return _save(db, watch, replace(watch, remind_at=at))


def change_access(db: Connection, watch: Watch, access: str, now: float) -> Watch:
    """To one that has just read the pull request, so a backoff ends."""
    retry_at = None if watch.retry_at is None else now
    return _save(db, watch, replace(watch, access=access, needs_token=False, failures=0, retry_at=retry_at))


def set_by_hook(db: Connection, watch: Watch, by_hook: bool) -> Watch:
    return _save(db, watch, replace(watch, by_hook=by_hook))


def move(db: Connection, watch: Watch, destination: str, now: float, *, replacing: Watch | None) -> Watch:
    """With what it has told and what it owes. `replacing` is an ended watch that stands in its way."""
    if replacing:
        unsent.discard(db, replacing)
        db.execute("DELETE FROM watches WHERE id = ?", (replacing.id,))
    owed = [*unsent.of_watch(db, watch.id, frozen=True), *unsent.of_watch(db, watch.id)]
    unsent.discard(db, watch)
    history.add(db, watch.id, now, Kind.WATCH, "Another session has pushed, and is woken from now on.")
    # The push has outdated some of the news, which the next read will find.
    after = replace(watch, destination=destination, sent_standing=None, last_delivery=None, look_at=now)
    after = replace(
        after, errand=None, last_turn=None, agent_seen=None, needs_you=None, notify_at=None, unattended=False
    )
    unsent.add(db, moved := _save(db, watch, after), owed, now)
    return moved


def nudge(db: Connection, watch: Watch, now: float) -> Watch:
    """Poll now, but no more than once a second and never against a backoff."""
    return _save(db, watch, replace(watch, nudged_at=now))


def look_again(db: Connection, watch: Watch, at: float) -> Watch:
    """Read and judge it by then, whether or not it seems to have changed."""
    return _save(db, watch, replace(watch, look_at=min(at, watch.look_at or at)))


def ask_for_wake(db: Connection, watch: Watch, now: float, *, unattended: bool, by_person: bool) -> Watch:
    """The limits start afresh. For an agent the hourly cap stays, or it could wake itself without end."""
    history.add(db, watch.id, now, Kind.WATCH, f"A{'n unattended' if unattended else ''} wake was asked for.")
    after = replace(
        watch,
        asked=True,
        recent_wakes=() if by_person else watch.recent_wakes,
        unattended=unattended,
        look_at=now,
        retry_at=watch.retry_at and now,
        errand=watch.errand and replace(watch.errand, retries=0),
        agent_seen=None,
        needs_you=None,
        notified=(),
        notify_at=None,
    )
    return _save(db, watch, after)


# What polls find.


def record_read(
    db: Connection,
    watch: Watch,
    now: float,
    *,
    is_current: bool,
    fingerprint: dict[str, str] | None,
    trouble: str | None,
    needs_token: bool,
) -> Watch:
    """A poll that worked, but for `trouble`. `is_current` unless it only glanced, or a webhook wants more."""
    if trouble and trouble != watch.error:
        history.add(db, watch.id, now, Kind.ERROR, trouble)
    elif watch.error and not trouble:
        history.add(db, watch.id, now, Kind.WATCH, "GitHub is being read again.")
    after = replace(
        watch,
        tried_at=now,
        last_poll=now if is_current else watch.last_poll,
        fingerprint=watch.fingerprint if fingerprint is None else fingerprint,
        retry_at=None,
        failures=0,
        error=trouble,
        needs_token=needs_token,
        failing_since=None,
        unreadable_since=None,
        outage_told=False,
        problem_told=False,
    )
    return _save(db, watch, after)


def record_judgement(
    db: Connection, watch: Watch, judgement: "Judgement", now: float, *, version: str, url: str
) -> Watch:
    watches.set_told(db, watch.id, judgement.told)
    history.add_all(db, watch.id, now, Kind.SILENT, judgement.silences)
    if (still_true := judgement.still_true) is not None:
        errand = watch.errand and watch.errand.in_view_of(still_true)
        unsent.withdraw(
            db, watch.id, {*still_true, *([notices.CARRY_ON] if errand and errand.holds else [])}, now
        )
        watch = _save(db, watch, replace(watch, errand=errand, situation=judgement.situation, judged_at=now))
    if judgement.standing:
        watch = _save(db, watch, replace(watch, head=judgement.standing.head, standing=judgement.standing))
    unsent.add(db, watch, judgement.news, now)
    unsent.reword(db, watch.id, judgement.reworded)
    if judgement.person_wrote:
        watch = hear_person(db, watch, now)
    if watch.asked and judgement.situation:
        watch = _answer_asking(db, watch, now)
    after = replace(
        watch,
        version=version,
        url=url,
        awaits_base=judgement.awaits_base,
        look_at=judgement.look_at and judgement.look_at - watch.clock_offset,
        busy_until=judgement.busy_until - watch.clock_offset,
        automatic_wakes=0 if judgement.person_acted else watch.automatic_wakes,
        # It was given for one wake, and must not wait for another.
        unattended=watch.unattended and (watch.asked or unsent.would_wake(db, watch.id)),
    )
    return _save(db, watch, after)


def _answer_asking(db: Connection, watch: Watch, now: float) -> Watch:
    """The rules have told their part again. A wake is worth a turn if anything else is left, too."""
    assert watch.situation
    is_left = watch.situation.task or watch.situation.is_ready or (watch.errand and watch.errand.holds)
    if watch.situation.state == "open" and (is_left or any(unsent.counts(db, watch.id))):
        unsent.add(db, watch, [notices.asked()], now)
    return _save(db, watch, replace(watch, asked=False))


def hear_person(db: Connection, watch: Watch, now: float, *, wakes_since: int = 0) -> Watch:
    after = _save(db, watch, replace(watch, unanswered_wakes=wakes_since))
    if watch.is_paused and not after.is_paused:
        unsent.try_now(db, after, now)
    return after


def plan_reads(
    db: Connection, watch: Watch, *, tick_at: float, sweep_at: float, in_fleet: bool, outlook: Outlook | None
) -> Watch:
    after = replace(watch, tick_at=tick_at, sweep_at=sweep_at, in_fleet=in_fleet, outlook=outlook)
    return _save(db, watch, after)


def record_failure(db: Connection, watch: Watch, fault: Fault, error: str, now: float) -> Watch:
    """A failed read is unknown: what was told stays as it is. Follow it with `back_off`."""
    if error != watch.error:
        history.add(db, watch.id, now, Kind.ERROR, error)
    # A laptop that fails as its lid closes, and again as it opens, has not been failing all night.
    since = None if now > watch.due + _ASLEEP_AFTER else watch.failing_since
    after = replace(watch, tried_at=now, error=error, failing_since=since)
    if fault is not Fault.RATE_LIMIT:
        after = replace(after, failures=watch.failures + 1, needs_token=fault is Fault.ACCESS)
    if fault is not Fault.RATE_LIMIT or watch.expires_at <= now:
        after = replace(after, failing_since=since or now)
    if fault in (Fault.ACCESS, Fault.BUG):
        after = replace(after, unreadable_since=watch.unreadable_since or now)
    return _save(db, watch, after)


def back_off(db: Connection, watch: Watch, until: float) -> Watch:
    return _save(db, watch, replace(watch, retry_at=until))


def mark_outage_told(db: Connection, watch: Watch) -> Watch:
    return _save(db, watch, replace(watch, outage_told=True))


def mark_problem_told(db: Connection, watch: Watch) -> Watch:
    return _save(db, watch, replace(watch, problem_told=True))


# What becomes of its news, and of the watch itself.


def tell_standing(db: Connection, watch: Watch) -> Watch:
    """For a wake that is being frozen. After a failed read, nobody knows that it is still ready."""
    standing = watch.standing
    if standing and standing.blockers == () and watch.failures:
        standing = replace(standing, blockers=("it could not be read",))
    return _save(db, watch, replace(watch, sent_standing=standing))


def record_wake(
    db: Connection, watch: Watch, news: list[News], receipt: Receipt, *, is_a_turn: bool
) -> Watch:
    """Unless it `is_a_turn` of an agent, whoever waited has read it, and there is nothing to follow."""
    now, waking = receipt.accepted_at, [item for item in news if item.wakes]
    after = replace(watch, last_delivery=receipt, last_turn=None)
    if waking:
        after = replace(
            after,
            recent_wakes=(*watch.recent_wakes, now)[-WAKES_AN_HOUR:],
            automatic_wakes=watch.automatic_wakes + all(item.automatic for item in waking),
        )
    if waking and is_a_turn:
        after = replace(
            after,
            errand=Errand.of(waking, watch.errand, at=now, head=watch.head, unattended=watch.unattended),
            unattended=watch.unattended and watch.asked,
            unanswered_wakes=watch.unanswered_wakes + 1,
            agent_seen=Sighting(doing="working", since=now),
        )
    if watch.options.remind and any(item.label is not Label.REMINDER for item in waking):
        after = replace(after, remind_at=now + watch.options.remind)
    return _save(db, watch, after)


def record_attempt(db: Connection, watch: Watch, now: float) -> Watch:
    """A wake that may have cost a turn, though its news is still owed."""
    return _save(db, watch, replace(watch, recent_wakes=(*watch.recent_wakes, now)[-WAKES_AN_HOUR:]))


def record_follow_up(
    db: Connection, watch: Watch, found: FollowUp, now: float, *, last_turn: Mapping[str, object] | None
) -> Watch:
    need, errand, before = found.need, found.errand, watch.needs_you
    is_new = need is not None and need.key not in watch.notified
    if need and (is_new or not before or before.key != need.key):
        history.add(db, watch.id, now, Kind.YOURS, need.reason)
    elif before and not need:
        history.add(db, watch.id, now, Kind.YOURS, "It no longer needs you.")
    after = replace(
        watch,
        follow_at=found.again_at,
        errand=errand,
        last_turn=last_turn,
        agent_seen=found.agent_seen,
        needs_you=need,
        notified=(*found.notified, need.key) if need and is_new else found.notified,
        notify_at=now if is_new else watch.notify_at if need else None,
        notify_tries=0 if is_new else watch.notify_tries,
    )
    if found.read_at:
        after = replace(after, look_at=min(found.read_at, watch.look_at or found.read_at))
    if errand and found.carry_on:
        unsent.add(db, watch, [notices.carry_on()], now)
        after = replace(
            after, errand=replace(errand, retries=errand.retries + 1), unattended=errand.unattended
        )
    return _save(db, watch, after)


def follow_up_now(db: Connection, watch: Watch, now: float) -> Watch:
    return _save(db, watch, replace(watch, follow_at=now))


def record_notification(db: Connection, watch: Watch, *, again_at: float | None) -> Watch:
    return _save(db, watch, replace(watch, notify_at=again_at, notify_tries=watch.notify_tries + 1))


def end(db: Connection, watch: Watch, ending: Ending, now: float) -> Watch:
    watches.forget_told(db, watch.id)
    if ending is Ending.STOPPED or not unsent.would_wake(db, watch.id):
        unsent.discard(db, watch)
    history.add(db, watch.id, now, Kind.WATCH, f"The watch is {ending}.")
    # An expired watch goes on saying why its last read failed.
    error = watch.error if ending is Ending.EXPIRED else None
    after = replace(watch, ending=ending, ended_at=watch.ended_at or now, error=error)
    return _save(db, watch, replace(after, errand=None, needs_you=None, notify_at=None))


def lapse(db: Connection, watch: Watch, now: float) -> Watch:
    after = replace(watch, lapsed=unsent.discard(db, watch))
    history.add(db, watch.id, now, Kind.WATCH, lapse_notice(after.lapsed))
    return _save(db, watch, after)


def follow_clock_back(db: Connection, watch: Watch, now: float) -> Watch:
    """A watch that was last tried in the future would otherwise wait for the clock to catch up."""
    back = watch.tried_at - now
    after = replace(
        watch,
        clock_offset=watch.clock_offset + back,
        tried_at=now,
        tick_at=now,
        retry_at=watch.retry_at and now,
        sweep_at=watch.sweep_at - back,
        look_at=watch.look_at and watch.look_at - back,
        remind_at=watch.remind_at and watch.remind_at - back,
        nudged_at=watch.nudged_at - back,
        busy_until=watch.busy_until - back,
        judged_at=watch.judged_at - back,
        follow_at=now,
        notify_at=watch.notify_at and now,
        errand=watch.errand and replace(watch.errand, at=watch.errand.at - back),
        agent_seen=None,
        last_poll=watch.last_poll - back,
        failing_since=watch.failing_since and watch.failing_since - back,
        unreadable_since=watch.unreadable_since and watch.unreadable_since - back,
    )
    return _save(db, watch, after)
