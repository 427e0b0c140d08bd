"""The two kinds of turn that a chat shows: its own, and a wake, which runs in a process of its own.

`take` gives what has happened since the last call. A turn's last entry is its one Done or Error.
"""

import threading
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import closing

from t3poll.agents import events
from t3poll.service.chat import Conversation
from t3poll.service.following import FollowedWake
from t3poll.sidebar.journal import JournalEntry, Note

Log = Callable[[str], None]


class OwnTurn:
    def __init__(self, conversation: Conversation, prompt: str, *, accept_edits: bool, log: Log) -> None:
        self._conversation = conversation
        self._entries: deque[JournalEntry] = deque()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, args=(prompt, accept_edits, log))
        self._thread.start()

    def take(self) -> list[JournalEntry]:
        if self._is_stopping:  # Each time, because a turn that has not begun cannot be cancelled yet.
            self._conversation.cancel()
        return [self._entries.popleft() for _ in range(len(self._entries))]

    def stop(self) -> None:
        self._is_stopping = True

    def end(self) -> list[JournalEntry]:
        """Stop it, and wait until its CLI has gone."""
        while self._thread.is_alive():
            self._conversation.cancel()
            self._thread.join(0.05)
        return self.take()

    def _run(self, prompt: str, accept_edits: bool, log: Log) -> None:
        redact = self._conversation.launch.redact
        stream = self._conversation.ask(
            prompt, accept_edits=accept_edits, on_debug=lambda source, line: log(f"{source}: {line}")
        )
        try:
            with closing(stream):
                for event in events.redacted(stream, redact):
                    if not isinstance(event, events.Done | events.Error):
                        self._entries.append(event)
        except Exception as error:  # Or the chat would wait for this turn for ever.
            log(redact(traceback.format_exc()))
            event = events.Error(redact(f"t3poll could not follow the turn: {error}"))
        # Only now, when the session is free for the next turn.
        self._entries.append(event)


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

    def stop(self) -> None:
        self._wake.stop()
