"""What `wait --until` waits for."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

from t3poll.github.checkout import Checkout
from t3poll.ledger import transitions, watches
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Ending, Watch
from t3poll.news.items import Situation
from t3poll.support import clock
from t3poll.support.errors import T3pollError

Goal = Literal["green", "ready", "merged"]

_FIRST_CI_LIMIT = 2 * 60
_AFTER_A_PUSH = 2.0
_REACHED = {"green": "CI has passed.", "ready": "It is ready to merge.", "merged": "It is merged."}


class GoalView(TypedDict):
    id: str | None
    pr: str
    ended: bool
    until: Goal
    reached: bool
    message: str


def outcome(
    goal: Goal, situation: Situation, now: float, *, watch_id: str | None, url: str
) -> GoalView | None:
    """None while it may yet come about with no change to the pull request."""
    has_ended = situation.state != "open"
    reached = {
        "green": situation.ci == "passed",
        "ready": situation.is_ready,
        "merged": situation.state == "merged",
    }[goal]
    if reached:
        message = _REACHED[goal]
    elif has_ended:
        message = f"It is already {situation.state}."
    elif goal == "green" and not situation.expects_ci and now >= situation.ci_moved_at + _FIRST_CI_LIMIT:
        message = "It has no CI."
    elif not (message := situation.against_green if goal == "green" else situation.against_merge):
        return None
    return GoalView(id=watch_id, pr=url, ended=has_ended, until=goal, reached=reached, message=message)


class GoalWaiter:
    """It believes only a read that is newer than the call, since the caller may just have pushed."""

    def __init__(self, ledger: Database, watch_id: str, goal: Goal, *, began: float, folder: Path) -> None:
        self._ledger = ledger
        self._watch_id = watch_id
        self._goal = goal
        self._folder = folder
        self._read_from = began
        self.has_read = False

    def look(self) -> GoalView | None:
        with self._ledger.read() as db:
            watch = watches.reload(db, self._watch_id)
        if watch.ending in (Ending.STOPPED, Ending.EXPIRED):
            raise T3pollError(f"The watch is {watch.ending}.")
        if not watch.situation or (watch.judged_at < self._read_from and not watch.ending):
            self._ask_for_a_read(watch)
            return None
        found = outcome(
            self._goal,
            watch.situation,
            watch.last_poll + watch.clock_offset,
            watch_id=watch.id,
            url=watch.url,
        )
        if found and not watch.ending and (moment := self._when_sure(watch, watch.situation)):
            self._read_from = moment
            return None
        self.has_read = True
        return found

    def _when_sure(self, watch: Watch, situation: Situation) -> float | None:
        """None if that is so already."""
        # The rules make sure of each later pass. The first may be just that of the quickest check.
        settled_at = situation.ci_moved_at - watch.clock_offset + watch.options.busy_gap
        if situation.ci == "passed" and watch.judged_at == watch.created_at < settled_at:
            return settled_at
        with suppress(T3pollError, OSError):
            if watch.standing and Checkout(self._folder).is_pushed_past(watch.standing.branch, watch.head):
                return clock.now() + _AFTER_A_PUSH
        return None

    def _ask_for_a_read(self, watch: Watch) -> None:
        # A poll that was under way puts its own time there. One that has doubts books a look by itself.
        if watch.last_poll < self._read_from < (watch.look_at or math.inf):
            with self._ledger.write() as db:
                transitions.look_again(db, watches.reload(db, self._watch_id), self._read_from)
