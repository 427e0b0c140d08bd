"""A chat's watches: beginning and ending them, and keeping their wakes to the chat's settings.

GitHub can hang, so whatever may reach it runs aside, and nothing ever waits for that.
"""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, TypeVar

from t3poll.agents.settings import AgentSettings
from t3poll.news.message import news_in
from t3poll.service.following import FollowedSession, branch_of, find_pull, keep_polled
from t3poll.service.stop import stop
from t3poll.service.views import NeedView, WatchView, describe_current
from t3poll.service.wake import WakeResult, wake
from t3poll.sidebar.journal import Note, Unwatched, Wake, Watched
from t3poll.sidebar.preferences import launch_of
from t3poll.sidebar.transcript import Transcript
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError, explained
from t3poll.support.text import short_pr

if TYPE_CHECKING:
    from t3poll.service.watch import WatchResult

Result = TypeVar("Result")

_NOT_YET_WIDER = "Wakes get wider permissions only once the agent has answered a message of yours with them."


class NotWatched(T3pollError):
    """The page then offers a place for a pull request's URL."""


class WatchBar(TypedDict):
    id: str
    url: str
    label: str
    title: str | None
    detail: str | None
    need: NeedView | None
    canWake: bool


class Watching:
    def __init__(self, folder: Path, transcript: Transcript, settings: Callable[[], AgentSettings]) -> None:
        self._folder = folder
        self._transcript = transcript
        self._settings = settings
        self._followed: FollowedSession | None = None
        self._finding: Future[str] | None = None
        self._found: str | None = None  # To be watched once the agent has answered.
        self._registering: Future[WatchResult] | None = None
        self._waking: Future[WakeResult] | None = None
        self._upkeep: Future[None] | None = None
        self._branch: str | None = None
        self._routed_for: object = None
        self._hold: str | None = None
        self._caveat: str | None = None
        self.problem: str | None = None

    @property
    def is_beginning(self) -> bool:
        return bool(self._finding or self._found or self._registering)

    @property
    def covers_branch(self) -> bool:
        """Whether the pull request of the branch that is checked out is watched."""
        return bool(self._followed and self._branch in self._followed.branches)

    def bars(self) -> list[WatchBar]:
        return list(map(self._bar, self._followed.live if self._followed else []))

    def _bar(self, view: WatchView) -> WatchBar:
        need = view.get("needsYou")
        return {
            "id": view["id"],
            "url": view["pr"],
            "label": short_pr(view["pr"]),
            "title": view["title"],
            "detail": self._hold or view["error"] or view["deliveryStatus"] or self._caveat,
            "need": need,
            # Any other command, which merges or widens permissions, is the user's own to run.
            "canWake": bool(need and re.fullmatch(r"t3poll wake \w+", need["command"])),
        }

    def is_in_a_wake(self) -> bool:
        return bool(self._followed and self._followed.is_in_a_wake())

    def next_wake(self) -> Wake | None:
        """The oldest that the chat has yet to show, without the words that speak only to the agent."""
        sent = self._followed.wakes.items() if self._followed else ()
        unshown = ((key, text) for key, text in sent if key not in self._transcript.wakes)
        return next((Wake(command_id=key, text=news_in(text)) for key, text in unshown), None)

    def begin(self, pull: str | None) -> None:
        """None is the pull request of the branch."""
        if self.is_beginning:
            raise T3pollError("A watch is still being started.", "Try again when it shows.")
        if self._transcript.was_answered:
            self._register(pull)
        else:
            self._finding = _aside(lambda: find_pull(pull, self._folder))

    def advance(self, *, is_in_turn: bool, ask: Callable[[str], None]) -> None:
        """A session exists only from its first turn, so an empty chat is made to `ask` about the URL."""
        if self._found and not is_in_turn:
            url, self._found = self._found, None
            if self._transcript.was_answered:
                self._register(url)
            else:
                why = f"{short_pr(url)} is not being watched, because the agent did not answer."
                self._transcript.add(Note(why))
        if self._finding and self._finding.done():
            finished, self._finding = self._finding, None
            url = _outcome(finished)
            if not (is_in_turn or self._transcript.was_answered):
                ask(url)
            self._found = url
        if self._registering and self._registering.done():
            registered, self._registering = self._registering, None
            self._note_registered(_outcome(registered))
        if self._waking and self._waking.done():
            woken, self._waking = self._waking, None
            if not is_in_turn:  # Or the wake itself shows how it went.
                self._transcript.add(Note(woken.result()["message"]))

    def wake_now(self, watch_id: str) -> None:
        if not self._waking:
            self._waking = _aside(lambda: wake(watch_id, Caller(folder=self._folder), unattended=False))

    def end(self, watch_id: str) -> None:
        self.note_changes()  # Its row offers to watch it again, if the journal has its URL.
        stopped = stop(watch_id, self._folder)
        pull = f"{short_pr(stopped['pr'])}: " if "pr" in stopped else ""
        self._transcript.add(Unwatched(watch_id=watch_id, text=pull + stopped["message"]))
        self.refresh()

    def end_all(self) -> None:
        """Or the wakes of a chat that is left would run where nobody sees them."""
        if self._registering:
            self._registering.add_done_callback(self._end_late)
        self.refresh()
        for bar in self.bars():
            self.end(bar["id"])

    def close(self) -> None:
        if self._followed:
            self._followed.close()
        self._followed = None

    def refresh(self) -> None:
        provider, session = self._transcript.provider, self._transcript.session
        if not (provider and session):
            return
        if not self._followed or self._followed.name != f"{provider}:{session}":
            self.close()
            self._followed = FollowedSession(provider, session, self._folder)
        self._followed.refresh()

    def note_changes(self) -> None:
        """Whoever made them."""
        if not self._followed:
            return
        live, known = {view["id"]: view["pr"] for view in self._followed.live}, self._transcript.watched
        for watch_id in live.keys() - known.keys():
            self._transcript.add(Watched(watch_id=watch_id, url=live[watch_id]))
        for watch_id in known.keys() - live.keys():
            text = f"{short_pr(known[watch_id])}: The watch was stopped elsewhere."
            was_stopped = watch_id in self._followed.stopped
            self._transcript.add(Unwatched(watch_id=watch_id, text=text if was_stopped else None))

    def route_again(self) -> None:
        self._routed_for = None

    def do_chores(self) -> None:
        if not (self._followed and self._followed.live and self._transcript.provider):
            self.problem = None
            return
        self._route_wakes(self._followed, self._transcript.provider)
        if not self._upkeep or self._upkeep.done():
            self._upkeep = _aside(self._keep_up)

    def _keep_up(self) -> None:
        self._branch = branch_of(self._folder)
        self.problem = keep_polled()

    def _register(self, pull: str | None) -> None:
        if not (followed := self._followed):
            raise T3pollError("The agent did not name its session, so it cannot be woken.")
        settings, mode = self._settings(), self._transcript.last_mode
        self._registering = _aside(lambda: followed.watch(pull, settings, mode))

    def _note_registered(self, result: "WatchResult") -> None:
        sentences = [f"Watching {short_pr(result['pr'])}.", describe_current(result["current"])]
        self._transcript.add(Note(" ".join([*sentences, *result["notes"]])))
        self.route_again()  # The settings may have changed meanwhile.
        self.refresh()
        self.do_chores()

    def _end_late(self, registered: "Future[WatchResult]") -> None:
        with suppress(T3pollError):
            stop(_outcome(registered)["id"], self._folder)

    def _route_wakes(self, followed: FollowedSession, provider: str) -> None:
        """Wakes start the CLI as the chat would now. While the chat could not start it, they wait."""
        last_mode = self._transcript.last_mode
        try:
            with explained():
                settings = self._settings()
                launch = launch_of(provider, settings)
                wanted = launch.permissions(settings.auto_accept_edits)
                inputs = launch, settings, [view["id"] for view in followed.live]
                if inputs != self._routed_for:
                    followed.follow_settings(settings, last_mode)
            is_proven = last_mode is not None and wanted == last_mode.permissions
            is_in_force = is_proven or wanted[0] == launch.adapter.asking_mode
            self._routed_for, self._hold = inputs, None
            self._caveat = None if is_in_force else _NOT_YET_WIDER
        except T3pollError as error:
            hold = f"Wakes are held. {error}"
            if self._routed_for != hold:
                followed.hold_wakes(hold)
            self._routed_for = self._hold = hold


def _aside(work: Callable[[], Result]) -> Future[Result]:
    """Not in an executor, whose threads would keep the process from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            with explained():
                future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _outcome(finished: Future[Result]) -> Result:
    try:
        return finished.result()
    except T3pollError as error:
        raise NotWatched(error.cause, error.mend) from error
