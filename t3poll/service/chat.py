"""A chat's turns in one session, kept apart from its wakes and from any CLI that has it open."""

import hashlib
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from enum import Enum, auto
from pathlib import Path

from t3poll.agents import events
from t3poll.agents.launch import Launch
from t3poll.agents.registry import session_type
from t3poll.agents.runner import Turn
from t3poll.agents.running import end_turn_of
from t3poll.agents.session import Session
from t3poll.destinations.agent import turns
from t3poll.destinations.agent.delivery import is_active
from t3poll.support.errors import T3pollError
from t3poll.support.locks import Lock, locked

_GONE = "That session is gone, so start a new chat."
CLEAR = "/clear"  # For a front end to handle: a CLI would move to a session that t3poll does not know.


class Answer(Enum):
    ONCE = auto()
    FOR_THIS_CHAT = auto()  # For whatever has the same `Approval.scope`. The CLI and wakes never learn of it.
    NO = auto()


def allowance_for(approval: events.Approval) -> str:
    """Its scope in a form that may be stored, since a command can hold a secret."""
    return hashlib.sha256(ascii(approval.scope).encode()).hexdigest()


class Conversation:
    def __init__(self, launch: Launch, folder: Path, session: str | None = None) -> None:
        self.launch = launch
        self.folder = folder
        self.session = session
        self.is_gone = False  # The last turn found that the CLI no longer has the session.
        self.allowances: set[str] = set()
        self.allowed_once: events.Approval | None = None  # A call that the agent is to make again.
        self._turn: Turn | None = None
        self._unanswered: set[str] = set()
        if session is not None:
            launch.adapter.check_session(session)
            # From any other folder Claude's tools run in the wrong place.
            self.folder = self._session(session).folder() or folder

    def cancel(self) -> None:
        if self._turn:
            self._turn.cancel()

    def answer(self, approval: events.Approval, answer: Answer) -> None:
        """From any thread."""
        if answer is Answer.FOR_THIS_CHAT:
            self.allowances.add(allowance_for(approval))
        if self._turn:
            self._turn.answer(approval.id, allow=answer is not Answer.NO)
        self._note_unanswered(self._unanswered - {approval.id})

    def ask(
        self,
        prompt: str,
        *,
        accept_edits: bool,
        attended: bool = False,  # Whether each Approval will get an `answer`. Otherwise it is denied.
        on_debug: Callable[[str, str], None] = lambda *_: None,
    ) -> Generator[events.Event, None, None]:
        started: list[int] = []

        def on_start(pid: int) -> None:
            started.append(pid)
            if self.session:
                self._session(self.session).note_chat_cli(pid)

        self._turn = turn = Turn(
            self.launch,
            prompt,
            folder=self.folder,
            mode=self.launch.chat_mode(accept_edits),
            session=self.session,
            attended=attended,
            on_start=on_start,
            on_debug=on_debug,
        )
        with ExitStack() as stack:
            try:
                if self.session:
                    self._claim(self._session(self.session), stack)
            except T3pollError as error:
                yield events.Error(str(error))
                return
            is_named = False
            for event in stack.enter_context(closing(turn.events())):
                match event:
                    case events.SessionNamed():
                        session = self._session(event.session_id)
                        if not self.session:
                            stack.enter_context(locked(session.chat_lock))
                            session.note_chat_cli(started[0])
                        session.remember_chat(turn.adapter.mode, self.folder)
                        self.session, is_named = event.session_id, True
                        self._note_unanswered(set())
                    case events.Approval() if self._is_allowed(event):
                        turn.answer(event.id, allow=True)
                        continue
                    case events.Approval() if attended:
                        self._note_unanswered(self._unanswered | {event.id})
                    case events.Error(cause="failed") if self.session and not is_named:
                        self.is_gone = (
                            turn.adapter.session_is_gone or not self._session(self.session).exists()
                        )
                        if self.is_gone:
                            event = events.Error(f"{event.message.rstrip('.')}. {_GONE}")
                yield event

    def _note_unanswered(self, approval_ids: set[str]) -> None:
        """So that a watch can tell its owner why its wakes wait."""
        self._unanswered = approval_ids
        if self.session:
            self._session(self.session).note_chat_asking(bool(approval_ids))

    def _is_allowed(self, approval: events.Approval) -> bool:
        if (once := self.allowed_once) and (once.scope, once.diff) == (approval.scope, approval.diff):
            self.allowed_once = None
            return True
        return allowance_for(approval) in self.allowances

    def _session(self, session_id: str) -> Session:
        return session_type(self.launch.provider)(session_id, self.launch)

    def _claim(self, session: Session, stack: ExitStack) -> None:
        if not Lock(session.chat_lock).is_held() and (orphan := session.chat_cli()):
            end_turn_of(orphan)
        # A wake takes its own lock and then looks at this one, so the two never both go ahead.
        is_free = not session.presence() and stack.enter_context(locked(session.chat_lock))
        if (wake := turns.latest(session.name)) and is_active(wake):
            raise T3pollError("The agent is working on a wake in this session.", "Try again when it is done.")
        if not is_free:
            raise T3pollError(
                f"This {self.launch.adapter.title} session is open elsewhere.", "Close it there first."
            )
