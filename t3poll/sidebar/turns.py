"""The two kinds of turn that a chat shows: its own, and a wake, which runs in a process of its own.

`take` gives what has happened since the last call. A turn's last entry is its one `done` or `error`.
"""

import json
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

import psutil

from t3poll.agents import events, traces
from t3poll.destinations.agent import turns
from t3poll.destinations.agent.delivery import is_active
from t3poll.service.chat import Conversation
from t3poll.sidebar.transcript import JournalEntry
from t3poll.support.locks import Lock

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
                for event in stream:
                    if not isinstance(event, events.Done | events.Error):
                        self._entries.append(json.loads(redact(json.dumps(events.as_json(event)))))
        except Exception as error:  # Or the chat would wait for this turn for ever.
            log(redact(traceback.format_exc()))
            event = events.Error(redact(f"t3poll could not follow the turn: {error}"))
        # Only now, when the session is free for the next turn.
        self._entries.append(events.as_json(event))


class WakeTurn:
    def __init__(self, command_id: str, *, already_taken: int, log: Log) -> None:
        self._command_id = command_id
        self._to_skip = already_taken
        self._offset = 0
        self._ending: JournalEntry | None = None
        self._log = log

    def take(self) -> list[JournalEntry]:
        # Before the read, so that the last events of a turn that ends just now are not missed.
        is_running = (record := turns.read(self._command_id)) and is_active(record)
        written, self._offset = turns.events(self._command_id, self._offset)
        if written and written[-1]["type"] in ("done", "error"):
            self._ending = written.pop()
        entries, self._to_skip = written[self._to_skip :], max(0, self._to_skip - len(written))
        return entries if is_running else [*entries, *self._last_entries()]

    def stop(self) -> None:
        record = turns.read(self._command_id)
        if not (record and record.cli and traces.runs(record.cli, since=record.sent_at)):
            return
        with suppress(psutil.Error):
            cli = psutil.Process(record.cli)
            # The wake's process ends the whole tree and records why. Windows would just kill it.
            is_followed = sys.platform != "win32" and Lock(turns.lock_of(self._command_id)).is_held()
            follower = cli.parent() if is_followed else None
            (follower if follower and self._command_id in follower.cmdline() else cli).terminate()

    def _last_entries(self) -> list[JournalEntry]:
        with suppress(FileNotFoundError):
            debug_log = turns.folder(self._command_id) / "debug.log"
            for line in debug_log.read_text(encoding="utf-8", errors="replace").splitlines():
                self._log(line)
        if self._ending:
            return [self._ending]
        outcome = turns.outcome(self._command_id)
        if outcome and outcome["state"] != turns.TurnState.DELIVERED:
            return [events.as_json(events.Error(outcome["summary"]))]
        why = outcome["summary"] if outcome else "The answer to this wake is no longer kept."
        return [{"type": "note", "text": why}, events.as_json(events.Done())]
