"""One chat: its turns, and what it asks the user. Nothing here blocks for long, and `tick` moves it on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypedDict

from t3poll.agents import events
from t3poll.agents.availability import Availability, default_provider, survey
from t3poll.agents.launch import Launch
from t3poll.agents.registry import session_type
from t3poll.agents.settings import AgentSettings
from t3poll.news.quoting import quoted
from t3poll.service.chat import Answer, Conversation, allowance_for
from t3poll.sidebar.cards import Card, CardView
from t3poll.sidebar.handover import AdoptedTurn, for_closing
from t3poll.sidebar.journal import Answered, JournalEntry, Prompt, Wake
from t3poll.sidebar.preferences import launch_of
from t3poll.sidebar.store import ChatStore
from t3poll.sidebar.transcript import Transcript
from t3poll.sidebar.turns import ChatTurn, Log, OwnTurn, WakeTurn
from t3poll.sidebar.watching import WatchBar, Watching
from t3poll.sidebar.workspace import Workspace
from t3poll.support.errors import T3pollError, explained

_CHORES_EVERY = 2.0
_OPENING = "t3poll will send you the news of {url} here. There is nothing to do yet, so answer in one line."
_GO_ON = "I am here to approve it now, so try the denied {name} call again, and go on."


class _ProviderChoice(TypedDict):
    name: str
    title: str
    state: str


class ChatState(TypedDict):
    provider: str | None
    providers: list[_ProviderChoice]
    begun: bool
    working: bool
    card: CardView | None
    registering: bool
    coversBranch: bool
    footer: str
    problem: str | None
    watches: list[WatchBar]
    leaving: str | None  # What to ask before another chat is opened.


class Chat:
    def __init__(
        self, workspace: Workspace, store: ChatStore, settings: Callable[[], AgentSettings], log: Log
    ) -> None:
        self.workspace = workspace
        self.store = store
        self.transcript = Transcript(store.current(), workspace)
        self.watching = Watching(workspace.folder, self.transcript, settings)
        self.question: Card | None = None  # The first that the agent waits for.
        self.settings_seen: object = None  # Changes whenever they, or the CLIs that they lead to, do.
        self._settings = settings
        self._log = log
        self._picked: str | None = None
        self._turn: ChatTurn | None = None
        self._chores_at = 0.0
        self._providers: list[Availability] = []
        self._default: str | None = None
        self._problem: str | None = None
        match self.transcript.opener:
            case Wake(command_id=command_id):
                self._turn = WakeTurn(command_id, already_taken=self.transcript.events_in_turn, log=log)
            case Prompt():
                self._turn = AdoptedTurn(store.handover)

    @property
    def is_busy(self) -> bool:
        return bool(self._turn or self.watching.is_beginning)

    @property
    def card(self) -> Card | None:
        return self.question if self._turn else self.transcript.offer

    def state(self) -> ChatState:
        bars = self.watching.bars()
        stopped = ["stops its turn"] * bool(self._turn) + [f"stops watching {bar['label']}" for bar in bars]
        return {
            "provider": self._provider(),
            "providers": [
                {"name": found.provider, "title": found.title, "state": found.state}
                for found in self._providers
            ],
            "begun": bool(self.transcript.session or self._turn),
            "working": bool(self._turn),
            "card": self.card.view if self.card else None,
            "registering": self.watching.is_beginning,
            "coversBranch": self.watching.covers_branch,
            "footer": self.transcript.footer(),
            "problem": self.transcript.journal.problem or self._problem or self.watching.problem,
            "watches": bars,
            "leaving": f"Leaving this chat {' and '.join(stopped)}." if stopped else None,
        }

    def pick(self, provider: str) -> None:
        if self.transcript.session or self._turn:
            raise T3pollError("Start a new chat to change the provider.")
        self._picked = provider

    def ask(self, prompt: str, *, allowing: tuple[events.Approval, Answer] | None = None) -> None:
        self._follow_turns()
        if self._turn or self.watching.is_in_a_wake():
            raise T3pollError("The agent is still working.", "Send this when it is done, or stop it.")
        settings = self._settings()
        launch = launch_of(self._provider(), settings)
        conversation = Conversation(launch, self.workspace.folder, self._session_to_resume(launch))
        if allowing:
            self._note_answer(*allowing)
            conversation.allowed_once = allowing[0]
        conversation.allowances |= self.transcript.allowances
        self.transcript.add(Prompt(text=prompt, provider=launch.provider))
        self._turn = OwnTurn(conversation, prompt, accept_edits=settings.auto_accept_edits, log=self._log)

    def answer(self, card_id: str, answer: Answer) -> None:
        self._follow_turns()
        if not (card := self.card) or card.id != card_id:
            return
        if self._turn:
            self._turn.answer(card.approval.id, answer)
            self._note_answer(card.approval, answer)
        elif answer is Answer.NO:
            self._note_answer(card.approval, answer)
        else:
            self.ask(_GO_ON.format(name=quoted(card.approval.name)), allowing=(card.approval, answer))

    def stop(self) -> None:
        if self._turn:
            questions = self._turn.questions()
            self._turn.stop()
            self._take_from_turn()
            self.transcript.add(*(Answered(tool_id=each.tool_id) for each in questions))

    def leave(self) -> None:
        """For another chat."""
        self.watching.end_all()
        self.stop()
        self._wait_for_own_turn(lambda entry: entry)
        self.watching.close()

    def close(self, *, may_hand_over: bool) -> None:
        """With its window. A wake goes on, and so may a turn that waits for an answer."""
        turn = self._turn
        is_waiting = may_hand_over and turn and turn.questions()
        if not (is_waiting and (not isinstance(turn, OwnTurn) or self.store.handover.carry_on(turn))):
            self._wait_for_own_turn(for_closing)
        self.watching.close()

    def look_at_settings(self) -> None:
        self._chores_at, self._problem = time.monotonic() + _CHORES_EVERY, None
        with self._showing_problems():
            self.watching.do_chores()
            self._providers, self._default, self.settings_seen = [], None, None
            settings = self._settings()
            self._providers = survey(settings)
            self.settings_seen = settings, self._providers
            with suppress(T3pollError):  # The picker shows that there is none.
                self._default = default_provider(settings)

    def tick(self) -> None:
        with self._showing_problems():
            self._follow_turns()
            if time.monotonic() >= self._chores_at:
                self.look_at_settings()
        self.watching.advance(is_in_turn=bool(self._turn), ask=lambda url: self.ask(_OPENING.format(url=url)))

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

    def _note_answer(self, approval: events.Approval, answer: Answer) -> None:
        allowance = allowance_for(approval) if answer is Answer.FOR_THIS_CHAT else None
        self.transcript.add(Answered(tool_id=approval.tool_id, allowance=allowance))

    def _wait_for_own_turn(self, reworded: Callable[[JournalEntry], JournalEntry]) -> None:
        """Stop it, and wait until its CLI has gone."""
        if self._turn and isinstance(self.transcript.opener, Prompt):
            self._turn.stop()
            while self.transcript.opener:
                self.transcript.add(*map(reworded, self._turn.take()))
                time.sleep(0.02)

    def _follow_turns(self) -> None:
        self._take_from_turn()
        self.watching.refresh()
        while not self._turn and (wake := self.watching.next_wake()):
            self.transcript.add(wake)
            self._turn = WakeTurn(wake.command_id, already_taken=0, log=self._log)
            self._take_from_turn()
        if not self._turn:  # So that a watch's end shows after its last wake.
            self.watching.note_changes()

    def _take_from_turn(self) -> None:
        # In this order, so that a question is in the journal before it can be answered.
        questions, entries = (self._turn.questions(), self._turn.take()) if self._turn else ([], [])
        self.transcript.add(*entries)
        if not questions:
            self.question = None
        elif not self.question or self.question.approval != questions[0]:
            self.question = Card(questions[0], "waiting", self.workspace)
        if entries and not self.transcript.opener:
            self._turn = self.question = None
            # A route that was stored during the turn holds the tool rules that the turn began with.
            self.watching.route_again()
            self._chores_at = 0.0

    @contextmanager
    def _showing_problems(self) -> Iterator[None]:
        try:
            with explained():
                yield
        except T3pollError as error:
            self._problem = str(error)
