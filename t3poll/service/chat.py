"""A chat's turns in one session, kept apart from its wakes and from any CLI that has it open."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path

from t3poll.agents import events
from t3poll.agents.launch import Launch
from t3poll.agents.registry import session_type
from t3poll.agents.runner import Turn
from t3poll.agents.session import Session
from t3poll.destinations.agent import turns
from t3poll.destinations.agent.delivery import is_active
from t3poll.support.errors import T3pollError
from t3poll.support.locks import locked


class Conversation:
    def __init__(self, launch: Launch, folder: Path, session: str | None = None) -> None:
        self.launch = launch
        self.folder = folder
        self.session = session
        self._turn: Turn | None = None
        if session is not None:
            launch.adapter.check_session(session)
            # From any other folder Claude's tools run in the wrong place, and OpenCode hangs.
            self.folder = self._session(session).folder() or folder

    def cancel(self) -> None:
        if self._turn:
            self._turn.cancel()

    def ask(
        self, prompt: str, *, accept_edits: bool, on_debug: Callable[[str, str], None] = lambda *_: None
    ) -> Generator[events.Event, None, None]:
        mode = self.launch.chat_mode(accept_edits)
        started: list[int] = []

        def on_start(pid: int) -> None:
            started.append(pid)
            if self.session:
                self._session(self.session).note_chat_cli(pid)

        self._turn = Turn(
            self.launch,
            prompt,
            folder=self.folder,
            mode=mode,
            session=self.session,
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
            for event in stack.enter_context(closing(self._turn.events())):
                if isinstance(event, events.SessionNamed):
                    session = self._session(event.session_id)
                    if not self.session:
                        stack.enter_context(locked(session.chat_lock))
                        session.note_chat_cli(started[0])
                    session.remember_chat(mode)
                    self.session = event.session_id
                yield event

    def _session(self, session_id: str) -> Session:
        return session_type(self.launch.provider)(session_id, self.launch)

    def _claim(self, session: Session, stack: ExitStack) -> None:
        # A wake takes its own lock and then looks at this one, so the two never both go ahead.
        is_free = not session.presence() and stack.enter_context(locked(session.chat_lock))
        if (wake := turns.latest(session.name)) and is_active(wake):
            raise T3pollError("The agent is working on a wake in this session.", "Try again when it is done.")
        if not is_free:
            raise T3pollError(
                f"This {self.launch.adapter.title} session is open elsewhere.", "Close it there first."
            )
