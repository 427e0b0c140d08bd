"""`wait`: the terminal as a destination. Its watch lives on between calls, so nothing is lost there."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypedDict

from t3poll.destinations.protocol import Command
from t3poll.destinations.terminal import Terminal
from t3poll.engine.delivery import try_delivery
from t3poll.github.reference import PullRef, parse_reference
from t3poll.ledger import deliveries, history, owed, unsent, watches
from t3poll.ledger.database import Database, open_ledger
from t3poll.ledger.watches import Ending, Watch
from t3poll.news.message import labels_in
from t3poll.service.change_options import change_options
from t3poll.service.goals import Goal, GoalView, GoalWaiter, outcome
from t3poll.service.options import Choices
from t3poll.service.resume import resume
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.locks import Lock

if TYPE_CHECKING:  # Only the first call needs GitHub.
    from t3poll.service.watch import WatchResult

_LOOK_EVERY = 0.05
_RESUME_EVERY = 5.0
_TIME_TO_READ = 20.0  # Past the timeout, so that even `--timeout 0` says how it stands.


class WakeView(TypedDict):
    id: str
    pr: str
    ended: bool
    labels: list[str]
    message: str


class TimedOut(T3pollError):
    pass


def wait(
    pr: str | None,
    choices: Choices,
    caller: Caller,
    *,
    timeout: float | None,
    follow: bool,
    until: Goal | None = None,
    on_start: Callable[["WatchResult"], None],
    on_wake: Callable[[WakeView], None],
) -> GoalView | None:
    """`on_start` gets the result of `watch`, if this call began one.

    With `until` and without `follow`, wakes are left for the next call.
    """
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    choices.check()
    with closing(open_ledger()) as ledger:
        owed.tidy_if_needed(ledger, began := clock.now())
        with ledger.read() as db:
            seen = history.last_id(db)
        url = _find(pr, caller).url
        watch_id = _rejoin(ledger, url, choices, caller, only_live=bool(until))
        if watch_id is None:
            from t3poll.service.watch import AlreadyEnded, final_situation, register

            try:
                result = register(url, choices, caller, lambda url: Terminal.bind(None, caller, url))
            except AlreadyEnded:
                if not until:
                    raise
                return outcome(until, final_situation(url, choices, caller), began, watch_id=None, url=url)
            watch_id = result["id"]
            on_start(result)
        waiter = _Waiter(ledger, watch_id, seen, on_wake)
        goal = GoalWaiter(ledger, watch_id, until, began=began, folder=caller.folder) if until else None
        resume_at = 0.0
        while True:
            goes_on = waiter.goes_on(follow=follow) if follow or not goal else True
            found = goal.look() if goal else None
            if found and follow:
                waiter.goes_on(follow=True)  # The wake that came with it.
            if found or not goes_on:
                return found
            if time.monotonic() >= resume_at:
                resume_at = time.monotonic() + _RESUME_EVERY
                if error := resume(ledger).get("error"):
                    raise T3pollError(error)
            if time.monotonic() >= deadline + (_TIME_TO_READ if goal and not goal.has_read else 0):
                if waiter.woken and not goal:
                    return None
                cause = f"It is not {until} yet." if until else "No news before the timeout."
                raise TimedOut(cause, "The watch goes on; call `t3poll wait` again.")
            time.sleep(_LOOK_EVERY)


def _find(pr: str | None, caller: Caller) -> PullRef:
    if isinstance(reference := parse_reference(pr) if pr and pr.strip() else None, PullRef):
        return reference
    from t3poll.service.pulls import GitHub

    with closing(GitHub()) as github:
        # The branch's pull request may have been merged since the last call, and that is the news.
        return github.find(pr, caller.folder, or_ended=True)


def _rejoin(ledger: Database, url: str, choices: Choices, caller: Caller, *, only_live: bool) -> str | None:
    """The terminal's earlier watch, if it is live or has news left."""
    with ledger.write() as db:
        # It can have been renamed since, too.
        earlier = watches.with_url(db, url) + watches.sent_to(db, Terminal.bind(None, caller, url).key)
        for watch in earlier:
            if deliveries.of_watch(db, watch).served_by_consumer:
                continue
            if not watch.ending:
                return change_options(db, watch, choices).id
            if not only_live and unsent.would_wake(db, watch.id):
                return watch.id
    return None


class _Waiter:
    """Several can wait on one pull request. One delivers each wake, and the others read it in the history."""

    def __init__(
        self, ledger: Database, watch_id: str, seen: int, on_wake: Callable[[WakeView], None]
    ) -> None:
        self._ledger = ledger
        self._watch_id = watch_id
        self._seen = seen
        self._on_wake = on_wake
        self._shown: set[str] = set()

    @property
    def woken(self) -> bool:
        return bool(self._shown)

    def goes_on(self, *, follow: bool) -> bool:
        with self._ledger.read() as db:
            watch = watches.reload(db, self._watch_id)
            delivery = deliveries.get(db, watch.destination)
            wakes = history.wakes_after(db, watch.id, self._seen)
        for wake in wakes:
            self._seen = wake.entry_id
            self._show(watch, wake.command_id, wake.message)
            if not follow:
                return False
        if delivery is None or delivery.due is None:
            if watch.ending == Ending.STOPPED or (watch.ending and not self.woken):
                raise T3pollError(f"The watch is {watch.ending}, and there is no news to show.")
            return not watch.ending
        if delivery.due <= clock.now():
            self._deliver(watch)
        return follow or not self.woken

    def _deliver(self, watch: Watch) -> None:
        def show(command: Command) -> None:
            self._show(watch, command.command_id, command.text)

        # Watches can share a lock, which keeps the number of these files bounded.
        lock = Lock(state_home() / "waiting" / f"{watch.id[:2]}.lock")
        if lock.acquire(0):
            try:
                try_delivery(self._ledger, watch.destination, lambda address: Terminal(address, show))
            finally:
                lock.release()

    def _show(self, watch: Watch, command_id: str, text: str) -> None:
        if command_id not in self._shown:
            self._on_wake(
                {
                    "id": watch.id,
                    "pr": watch.url,
                    "ended": bool(watch.ending),
                    "labels": labels_in(text),
                    "message": text,
                }
            )
            self._shown.add(command_id)
