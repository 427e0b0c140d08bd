"""One folder's chat. Nothing here blocks for long: slow work runs aside, and `tick` collects it."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from t3poll.agents import events
from t3poll.agents.availability import Availability, default_provider, prepare, survey
from t3poll.agents.launch import Launch
from t3poll.agents.registry import session_type
from t3poll.agents.settings import AgentSettings
from t3poll.news.message import news_in
from t3poll.service.chat import Conversation
from t3poll.service.following import FollowedSession, find_pull
from t3poll.service.stop import stop
from t3poll.service.views import describe_current, short_pr
from t3poll.sidebar.journal import Journal, JournalEntry, Mode, Note, Prompt, Wake
from t3poll.sidebar.transcript import Transcript
from t3poll.sidebar.turns import Log, OwnTurn, WakeTurn
from t3poll.support.errors import T3pollError, explained

if TYPE_CHECKING:
    from t3poll.service.watch import WatchResult

_CHORES_EVERY = 2.0
_OPENING = "t3poll will send you the news of {url} here. There is nothing to do yet, so answer in one line."
_CUT_OFF = "t3poll was cut off during this turn. Send a message to go on."
_CLOSED = "The turn was stopped, because its window closed or let go of the chat. Send a message to go on."
_NOT_YET_WIDER = "Wakes get wider permissions only once the agent has answered a message of yours with them."


class _ProviderChoice(TypedDict):
    name: str
    title: str
    state: str


class _WatchChip(TypedDict):
    id: str
    url: str
    label: str
    detail: str | None


class ChatState(TypedDict):
    provider: str | None
    providers: list[_ProviderChoice]
    begun: bool
    working: bool
    registering: bool
    footer: str
    problem: str | None
    watches: list[_WatchChip]


class Chat:
    def __init__(self, folder: Path, journal: Path, settings: Callable[[], AgentSettings], log: Log) -> None:
        self.transcript = Transcript(Journal(journal))
        self._folder = folder
        self._settings = settings
        self._log = log
        self._picked: str | None = None
        self._turn: OwnTurn | WakeTurn | None = None
        self._after_turn: Callable[[], None] | None = None  # Only if it ends well.
        self._watch_after_turn: str | None = None
        self._followed: FollowedSession | None = None
        self._pool = ThreadPoolExecutor(1)
        self._lookup: tuple[Future[Any], Callable[[Any], None]] | None = None
        self._chores_at = 0.0
        self._providers: list[Availability] = []
        self._default: str | None = None
        self._problem: str | None = None
        self._routed_for: object = None
        self._hold: str | None = None
        self._caveat: str | None = None
        if opener := self.transcript.opener:
            if isinstance(opener, Wake):
                taken = self.transcript.events_in_turn
                self._turn = WakeTurn(opener.command_id, already_taken=taken, log=log)
            else:
                self.transcript.add(events.Error(_CUT_OFF))

    @property
    def is_busy(self) -> bool:
        return bool(self._turn or self._lookup)

    def state(self) -> ChatState:
        live = self._followed.live if self._followed else []
        return {
            "provider": self._provider(),
            "providers": [
                {"name": found.provider, "title": found.title, "state": found.state}
                for found in self._providers
            ],
            "begun": bool(self.transcript.session or self._turn),
            "working": bool(self._turn),
            "registering": bool(self._lookup or self._watch_after_turn),
            "footer": self.transcript.footer(),
            "problem": self.transcript.journal.problem or self._problem,
            "watches": [
                {
                    "id": view["id"],
                    "url": view["pr"],
                    "label": short_pr(view["pr"]),
                    "detail": self._hold or view["error"] or view["deliveryStatus"] or self._caveat,
                }
                for view in live
            ],
        }

    def pick(self, provider: str) -> None:
        if self.transcript.session or self._turn:
            raise T3pollError("Start a new chat to change the provider.")
        self._picked = provider

    def ask(self, prompt: str) -> None:
        self._follow_turns()
        if self._turn or (self._followed and self._followed.is_in_a_wake()):
            raise T3pollError("The agent is still working.", "Send this when it is done, or stop it.")
        settings = self._settings()
        launch = prepare(self._provider() or default_provider(settings), settings)
        conversation = Conversation(launch, self._folder, self._session_to_resume(launch))
        self.transcript.add(Prompt(text=prompt, provider=launch.provider))
        self._turn = OwnTurn(conversation, prompt, accept_edits=settings.auto_accept_edits, log=self._log)
        self._after_turn = lambda: self._note_mode(launch, settings)

    def stop(self) -> None:
        if self._turn:
            self._turn.stop()

    def watch(self) -> None:
        if self._lookup or self._watch_after_turn:
            return
        if self.transcript.was_answered:
            self._register(None)
        else:
            self._lookup = self._pool.submit(find_pull, self._folder), self._watch_once_answered

    def unwatch(self, watch_id: str) -> None:
        stopped = stop(watch_id, self._folder)
        pull = f"{short_pr(stopped['pr'])}: " if "pr" in stopped else ""
        self._note(pull + stopped["message"])

    def start_again(self) -> None:
        """The old session's watches end too, or its wakes would run where nobody sees them."""
        if self._lookup:
            self._lookup[0].exception()  # Waits, so that a watch being stored is among those stopped.
        if self._followed:
            self._followed.refresh()
            for view in self._followed.live:
                stop(view["id"], self._folder)
            self._log(f"To go on with the last chat: t3poll chat --resume {self._followed.name}")
        self.stop()
        self._let_go()
        self.transcript = Transcript(self.transcript.journal.emptied())
        self._picked = self._lookup = self._watch_after_turn = self._after_turn = None

    def close(self) -> None:
        self._let_go()
        self._pool.shutdown()

    def look_at_settings(self) -> None:
        self._chores_at = 0.0

    def tick(self) -> None:
        try:
            with explained():
                self._follow_turns()
                if time.monotonic() >= self._chores_at:
                    self._chores_at, self._problem = time.monotonic() + _CHORES_EVERY, None
                    self._do_chores()
        except T3pollError as error:
            self._problem = str(error)
        if self._lookup and self._lookup[0].done():
            (finished, then), self._lookup = self._lookup, None
            then(finished.result())

    def _provider(self) -> str | None:
        if self.transcript.session or self._turn:
            return self.transcript.provider
        return self._picked or self._default

    def _session_to_resume(self, launch: Launch) -> str | None:
        # A CLI names its session before it stores it, so a first turn that ended early may have left none.
        session = self.transcript.session
        if session and not self.transcript.was_answered:
            return session if session_type(launch.provider)(session, launch).exists() else None
        return session

    def _let_go(self) -> None:
        if isinstance(self._turn, OwnTurn):
            for entry in self._turn.end():
                if isinstance(entry, events.Error) and entry.cause == "cancelled":
                    entry = replace(entry, message=_CLOSED)
                self.transcript.add(entry)
        if self._followed:
            self._followed.close()
        self._turn = self._followed = None

    def _follow_turns(self) -> None:
        self._take_from_turn()
        provider, session = self.transcript.provider, self.transcript.session
        if not (provider and session):
            return
        if not self._followed or self._followed.name != f"{provider}:{session}":
            if self._followed:
                self._followed.close()
            self._followed = FollowedSession(provider, session, self._folder)
        self._followed.refresh()
        for command_id, text in self._followed.wakes.items():
            if not self._turn and command_id not in self.transcript.wakes:
                # Without its last paragraph, which is always the same and speaks to the agent.
                news = news_in(text)
                self.transcript.add(Wake(command_id=command_id, text=news))
                self._turn = WakeTurn(command_id, already_taken=0, log=self._log)
                self._take_from_turn()
        if self._watch_after_turn and not self._turn:
            pull, self._watch_after_turn = self._watch_after_turn, None
            if self.transcript.was_answered:
                self._register(pull)
            else:
                self._note(f"{short_pr(pull)} is not being watched, because the agent did not answer.")

    def _take_from_turn(self) -> None:
        entries = list(map(self._shortened, self._turn.take())) if self._turn else []
        self.transcript.add(*entries)
        if entries and not self.transcript.opener:
            then, self._turn, self._after_turn = self._after_turn, None, None
            # A route that was stored during the turn holds the tool rules that the turn began with.
            self._routed_for = None
            self.look_at_settings()
            if then and isinstance(entries[-1], events.Done):
                then()

    def _shortened(self, entry: JournalEntry) -> JournalEntry:
        if isinstance(entry, events.ToolStart):  # A sidebar has room only for the start of a path.
            return replace(entry, detail=entry.detail.removeprefix(f"{self._folder}{os.sep}"))
        return entry

    def _note_mode(self, launch: Launch, settings: AgentSettings) -> None:
        if session := self.transcript.session:
            mode = session_type(launch.provider)(session, launch).mode()
            self.transcript.add(Mode(mode=mode, permissions=launch.permissions(settings.auto_accept_edits)))

    def _note(self, text: str) -> None:
        self.transcript.add(Note(text))

    def _watch_once_answered(self, pull: str) -> None:
        """A session exists only from its first turn."""
        if not (self._turn or self.transcript.was_answered):
            self.ask(_OPENING.format(url=pull))
        self._watch_after_turn = pull

    def _register(self, pull: str | None) -> None:
        def registered(result: "WatchResult") -> None:
            sentences = [f"Watching {short_pr(result['pr'])}.", describe_current(result["current"])]
            self._note(" ".join([*sentences, *result["notes"]]))
            self._routed_for = None  # The settings may have changed meanwhile.
            self.look_at_settings()

        if not self._followed:
            raise T3pollError("The agent did not name its session, so it cannot be woken.")
        work = self._pool.submit(self._followed.watch, pull, self._settings(), self.transcript.last_mode)
        self._lookup = work, registered

    def _do_chores(self) -> None:
        self._route_wakes()
        settings = self._settings()
        self._providers, self._default = survey(settings), None
        with suppress(T3pollError):  # The picker shows that there is none.
            self._default = default_provider(settings)
        if self._followed:
            self._followed.keep_polled()

    def _route_wakes(self) -> None:
        """Wakes start the CLI as the chat would now. While the chat could not start it, they wait."""
        if not (self._followed and self._followed.live and self.transcript.provider):
            return
        last_mode = self.transcript.last_mode
        try:
            with explained():
                settings = self._settings()
                launch = prepare(self.transcript.provider, settings)
                wanted = launch.permissions(settings.auto_accept_edits)
                inputs = launch, wanted, [view["id"] for view in self._followed.live]
                if inputs != self._routed_for:
                    self._followed.follow_settings(settings, last_mode)
            is_proven = last_mode is not None and wanted == last_mode.permissions
            is_in_force = is_proven or wanted[0] == launch.adapter.asking_mode
            self._routed_for, self._hold = inputs, None
            self._caveat = None if is_in_force else _NOT_YET_WIDER
        except T3pollError as error:
            hold = f"Wakes are held. {error}"
            if self._routed_for != hold:
                self._followed.hold_wakes(hold)
            self._routed_for = self._hold = hold
