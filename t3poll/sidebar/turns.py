"""The turns that a chat shows: its own, and a wake, which runs in a process of its own."""

import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Protocol

from t3poll.agents import events
from t3poll.agents.registry import session_type
from t3poll.service.chat import Answer, Conversation
from t3poll.service.following import FollowedWake
from t3poll.sidebar.journal import JournalEntry, Mode, Note

Log = Callable[[str], None]


class ChatTurn(Protocol):
    def take(self) -> list[JournalEntry]:
        """What has happened since the last call. A turn's last entry is its one Done or Error."""

    def questions(self) -> list[events.Approval]:
        """What the agent waits for. Unlike in the entries, no secret is hidden: that could hide a command."""

    def answer(self, approval_id: str, answer: Answer) -> None: ...

    def stop(self) -> None: ...


class OwnTurn:
    def __init__(self, conversation: Conversation, prompt: str, *, accept_edits: bool, log: Log) -> None:
        self._conversation = conversation
        self._entries: deque[JournalEntry] = deque()
        self._questions: dict[str, events.Approval] = {}
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, args=(prompt, accept_edits, log))
        self._thread.start()

    def take(self) -> list[JournalEntry]:
        if self._is_stopping:  # Each time, because a turn that has not begun cannot be cancelled yet.
            self._conversation.cancel()
        return [self._entries.popleft() for _ in range(len(self._entries))]

    def questions(self) -> list[events.Approval]:
        return [] if self._is_stopping else list(self._questions.values())

    def answer(self, approval_id: str, answer: Answer) -> None:
        if answered := self._questions.pop(approval_id, None):
            self._conversation.answer(answered, answer)

    def stop(self) -> None:
        self._is_stopping = True

    def _run(self, prompt: str, accept_edits: bool, log: Log) -> None:
        launch = self._conversation.launch
        stream = self._conversation.ask(
            prompt,
            accept_edits=accept_edits,
            attended=True,
            on_debug=lambda source, line: log(f"{source}: {line}"),
        )
        try:
            with closing(stream):
                for event in events.redacted(self._noting_questions(stream), launch.redact):
                    if not isinstance(event, events.Done | events.Error):
                        self._entries.append(event)
            if isinstance(event, events.Done) and (session := self._conversation.session):
                mode = session_type(launch.provider)(session, launch).mode()
                self._entries.append(Mode(mode=mode, permissions=launch.permissions(accept_edits)))
        except Exception as error:  # Or the chat would wait for this turn for ever.
            log(launch.redact(traceback.format_exc()))
            event = events.Error(launch.redact(f"t3poll could not follow the turn: {error}"))
        # Only now, when the session is free for the next turn.
        self._entries.append(event)

    def _noting_questions(self, stream: Iterable[events.Event]) -> Iterator[events.Event]:
        for event in stream:
            yield event  # First, so that an answer comes after its question in the journal.
            if isinstance(event, events.Approval):
                self._questions[event.id] = event
            elif isinstance(event, events.ToolEnd):
                for question in self.questions():
                    if question.tool_id == event.id:
                        self._questions.pop(question.id, None)


class WakeTurn:
    def __init__(self, command_id: str, *, already_taken: int, log: Log) -> None:
        self._wake = FollowedWake(command_id)
        self._to_skip = already_taken
        self._log = log

    def take(self) -> list[JournalEntry]:
        taken = [Note(entry) if isinstance(entry, str) else entry for entry in self._wake.take()]
        # Whatever was taken before, the turn's end was not.
        skipped = min(self._to_skip, len(taken) - self._wake.is_over)
        self._to_skip -= skipped
        for line in self._wake.debug_lines() if self._wake.is_over else ():
            self._log(line)
        return [*taken[skipped:]]

    def questions(self) -> list[events.Approval]:
        return []

    def answer(self, approval_id: str, answer: Answer) -> None:
        """A wake asks nothing."""

    def stop(self) -> None:
        self._wake.stop()
