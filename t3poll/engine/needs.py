"""When a failed turn is tried again, and when a pull request is its owner's move. No I/O."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum

from t3poll.destinations.protocol import Activity, Doing
from t3poll.ledger.deliveries import Delivery
from t3poll.ledger.follow_ups import Errand, FollowUp, Need, Sighting
from t3poll.ledger.limits import PAUSED
from t3poll.ledger.watches import Watch
from t3poll.news.items import Label, Mover
from t3poll.support import clock, retry
from t3poll.support.text import counted, one_line

MOST_RETRIES = 3
HELD_LIMIT = 10 * 60
IDLE_LIMIT = 15 * 60
READY_LIMIT = 2 * 60
LONGEST_WAIT = 3 * 3600  # For whatever should end by itself.
_TIME_TO_READ = 5
_AFTER_RESET = 15  # Clocks differ.


class Kind(StrEnum):
    """The gravest first."""

    PAUSED = "paused"
    HELD = "held"
    FAILED = "failed"
    DENIED = "denied"
    READY = "ready"
    PROBLEM = "problem"
    STALLED = "stalled"


def look_gap(watch: Watch) -> float:
    interval = min(watch.options.interval, 60)
    return max(1.0, interval / 4) if watch.errand and not watch.needs_you else interval


def is_worth_a_look(watch: Watch, now: float) -> bool:
    """Just after a wake, an agent can still seem to be as it was before."""
    if watch.errand:
        return now >= watch.errand.at + min(look_gap(watch), 15) / 2
    return bool(_task(watch))


def judge_follow_up(
    watch: Watch, delivery: Delivery, activity: Activity | None, now: float, *, owes_a_wake: bool
) -> FollowUp:
    """With no `activity`, the agent was not looked at."""
    seen = watch.agent_seen
    if activity and not (seen and seen.doing == activity.doing):
        seen = Sighting(doing=activity.doing, since=now)
    look = _Look(watch, now, since=seen.since if seen else now, errand=watch.errand, owes_a_wake=owes_a_wake)
    needs = [*look.of_delivery(delivery), *(look.of_agent(activity) if activity else ()), *look.of_watch()]
    need = min(needs, key=lambda need: list(Kind).index(Kind(need.kind)), default=None)
    if need and watch.needs_you and watch.needs_you.key == need.key:
        need = replace(need, since=watch.needs_you.since, last_words=watch.needs_you.last_words)

    is_unsettled = need.kind != Kind.READY if need else bool(look.errand or _task(watch))
    if is_unsettled:
        # On a common beat, so that one read of T3 serves all the watches that wait on it.
        look.deadlines.append((now // look_gap(watch) + 1) * look_gap(watch))
    standing = {each.key for each in needs}
    return FollowUp(
        errand=look.errand,
        agent_seen=seen if is_unsettled or need else None,
        carry_on=look.carry_on,
        need=need,
        notified=tuple(key for key in watch.notified if key in standing or key.endswith(f":{look.round}")),
        again_at=min(look.deadlines, default=None),
        read_at=look.read_at,
    )


def _task(watch: Watch) -> str:
    situation = watch.situation
    if situation and situation.is_ready and situation.waits_for != Mover.AUTHOR:
        return "It is ready to merge."
    return situation.task if situation else ""


@dataclass
class _Look:
    watch: Watch
    now: float
    since: float  # When the agent was first seen doing what it does.
    errand: Errand | None
    owes_a_wake: bool
    carry_on: bool = False
    read_at: float | None = None
    deadlines: list[float] = field(default_factory=list)

    @property
    def round(self) -> str:
        return self.watch.situation.round if self.watch.situation else ""

    def of_delivery(self, delivery: Delivery) -> Iterator[Need]:
        if self.watch.is_paused:
            yield self._need(Kind.PAUSED, PAUSED)
        elif self.owes_a_wake and self._has_come((delivery.stuck_since or math.inf) + HELD_LIMIT):
            yield self._need(Kind.HELD, f"A wake cannot be delivered. {delivery.waiting}")

    def of_watch(self) -> Iterator[Need]:
        watch = self.watch
        if watch.problem_told or watch.outage_told:
            reason = f"The pull request cannot be read. {watch.error}"
            yield replace(self._need(Kind.PROBLEM, reason), key="unreadable", command="t3poll doctor")
        elif watch.situation and watch.situation.problem:
            yield replace(self._need(Kind.PROBLEM, watch.situation.problem), key=watch.situation.problem)

    def of_agent(self, activity: Activity) -> Iterator[Need]:
        if activity.doing is Doing.ASKING:
            if self._has_come(self.since + HELD_LIMIT):
                yield self._need(Kind.HELD, activity.reason)
            return
        if activity.doing is not Doing.WORKING and (self.owes_a_wake or self.watch.asked):
            return  # It is about to be woken.
        if self.errand and activity.doing is Doing.FAILED and self.errand.holds:
            yield from self._after_failure(self.errand, activity)
            return
        if self.errand and activity.doing in (Doing.IDLE, Doing.FAILED):
            if activity.denied and self.errand.holds and self.errand.head == self.watch.head:
                yield from self._after_denial(activity)
                return
            self.errand = None
        yield from self._if_left(is_working=activity.doing is Doing.WORKING)

    def _after_failure(self, errand: Errand, activity: Activity) -> Iterator[Need]:
        failed = f"The agent's turn failed: {activity.reason.rstrip('.')}."
        if (
            errand.retries >= MOST_RETRIES
            or not activity.may_retry
            or self.watch.options.mutes(Label.CARRY_ON)
        ):
            tries = f" It was tried again {counted(errand.retries, 'time')}." if errand.retries else ""
            yield self._need_of_round(Kind.FAILED, failed + tries)
            return
        retry_at = self.since + retry.after_rare_failure(errand.retries + 1)
        if activity.resets_at and activity.resets_at > errand.at:
            retry_at = activity.resets_at + _AFTER_RESET
        if self._has_come(retry_at):
            self.carry_on = self._is_read_since(self.now - 2 * _TIME_TO_READ)
        elif retry_at > self.since + LONGEST_WAIT:
            yield self._need_of_round(Kind.FAILED, f"{failed} It is tried again at {clock.iso(retry_at)}.")

    def _after_denial(self, activity: Activity) -> Iterator[Need]:
        if not self._is_read_since(self.since + self.watch.options.longest_lag / 3):
            return  # It may have pushed.
        call = activity.denied[-1]
        what = one_line(f"{call['tool']} ({call['detail']})" if call["detail"] else call["tool"], 200)
        more = f" and {counted(len(activity.denied) - 1, 'other call')}" if activity.denied[1:] else ""
        though = ", though it ran unattended" if activity.was_unattended else ""
        need = self._need_of_round(
            Kind.DENIED, f"The agent was denied {what}{more}{though}. It pushed nothing."
        )
        # That it then stalls is no news.
        need = replace(need, key=f"{Kind.STALLED}:{self.round}")
        yield need if activity.was_unattended else replace(need, command=f"{need.command} --unattended")

    def _if_left(self, *, is_working: bool) -> Iterator[Need]:
        situation = self.watch.situation
        task = _task(self.watch) or ("The turn of its last wake has not ended." if self.errand else "")
        if not (situation and task):
            return
        since = max(self.since, situation.since - self.watch.clock_offset)
        limit, so = LONGEST_WAIT, "Nothing has moved for 3 hours."
        if situation.is_ready and situation.waits_for == Mover.AGENT and not is_working:
            limit, so = READY_LIMIT, "The agent has left that to you."
        elif situation.task_is_pressing and not is_working:
            limit, so = IDLE_LIMIT, "The agent has left it, with no push, re-run or reply."
        if not (
            self._has_come(since + limit) and self._is_read_since(since + self.watch.options.longest_lag)
        ):
            return
        if situation.is_ready:
            yield replace(
                self._need_of_round(Kind.READY, f"{task} {so}"), command=f"gh pr merge {self.watch.url}"
            )
        else:
            yield self._need_of_round(Kind.STALLED, f"{task} {so}")

    def _has_come(self, moment: float) -> bool:
        """If not yet, the next look is no later."""
        if self.now < moment < math.inf:
            self.deadlines.append(moment)
        return self.now >= moment

    def _is_read_since(self, moment: float) -> bool:
        """And lately too, unless that has been so before: a night's sleep makes all that is known old."""
        watch = self.watch
        lately = -math.inf if watch.needs_you else self.now - 2 * max(watch.options.interval, 30)
        if watch.last_poll < max(moment, lately):
            self.read_at = max(moment, self.now)
            self.deadlines += [] if watch.retry_at else [self.read_at + _TIME_TO_READ]
        return self.read_at is None

    def _need(self, kind: Kind, reason: str) -> Need:
        """It is notified again only after it has cleared."""
        command = f"t3poll wake {self.watch.id[:8]}"
        return Need(kind=kind, key=kind, reason=one_line(reason, 600), since=self.now, command=command)

    def _need_of_round(self, kind: Kind, reason: str) -> Need:
        """It is notified again only after a push or a re-run, however many turns come to nothing."""
        return replace(self._need(kind, reason), key=f"{kind}:{self.round}")
