"""A turn that waits for an answer outlasts its window for a while, so that a reload does not cost it.

The old window's process goes on running the turn, and the new one follows it through files.
"""

import json
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from t3poll.agents import events
from t3poll.service.chat import Answer
from t3poll.sidebar import journal
from t3poll.sidebar.journal import JournalEntry
from t3poll.sidebar.turns import OwnTurn
from t3poll.support.files import read_private, remove, write_private
from t3poll.support.locks import Lock

GRACE = 60.0
CLOSED = "The turn was stopped, because its window closed or let go of the chat. Send a message to go on."
_CUT_OFF = "t3poll was cut off during this turn. Send a message to go on."
_TICK = 0.04


class _Mailbox:
    """Messages from one process to another, a file each."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = count()

    def put(self, message: object) -> None:
        name = f"{time.monotonic_ns():020}-{next(self._numbers):09}.json"
        write_private(self._folder / name, json.dumps(message))

    def take(self) -> Iterator[Any]:
        for path in sorted(self._folder.glob("[0-9]*.json")):
            message = json.loads(read_private(path))
            path.unlink()
            yield message


class Handover:
    """The place where the two processes meet."""

    def __init__(self, folder: Path, has_window: Callable[[], bool]) -> None:
        self.running = Lock(folder.with_suffix(".lock"))
        self.entries = _Mailbox(folder / "entries")
        self.orders = _Mailbox(folder / "orders")
        self.questions = folder / "questions.json"
        self._folder = folder
        self._has_window = has_window

    def carry_on(self, turn: OwnTurn) -> bool:
        """Whether the turn now goes on, in a thread that the process must wait for."""
        with suppress(OSError):
            if self.running.acquire(1):
                shutil.rmtree(self._folder, ignore_errors=True)
                threading.Thread(target=self._relay, args=(turn,)).start()
                return True
        return False

    def _relay(self, turn: OwnTurn) -> None:
        told: list[events.Approval] = []
        seen_at, is_over, is_deserted = time.monotonic(), False, False
        try:
            while not is_over:
                self._obey(turn)
                if self._has_window():
                    seen_at = time.monotonic()
                # A window that returns after the stop is still told why.
                if is_deserted := is_deserted or time.monotonic() > seen_at + GRACE:
                    turn.stop()
                questions, entries = turn.questions(), turn.take()
                if entries:
                    is_over = isinstance(entries[-1], events.Done | events.Error)
                    self.entries.put([journal.stored(for_closing(e) if is_deserted else e) for e in entries])
                if questions != told:
                    write_private(self.questions, json.dumps(list(map(events.as_json, told := questions))))
                time.sleep(_TICK)
        finally:
            turn.stop()
            turn.take()  # Which passes the stop on.
            remove(self.questions)
            self.running.release()

    def _obey(self, turn: OwnTurn) -> None:
        for order in self.orders.take():
            match order:
                case [approval_id, answer]:
                    turn.answer(approval_id, Answer[answer])
                case _:
                    turn.stop()


class AdoptedTurn:
    """The turn that an earlier window left unfinished, whether or not anything still runs it."""

    def __init__(self, handover: Handover) -> None:
        self._handover = handover
        self._answered: set[str] = set()
        self._is_stopping = False

    def take(self) -> list[JournalEntry]:
        is_running = self._handover.running.is_held()  # Before the read, or its last entries could be missed.
        taken = [journal.opened(entry) for batch in self._handover.entries.take() for entry in batch]
        if is_running or (taken and isinstance(taken[-1], events.Done | events.Error)):
            return taken
        remove(self._handover.questions)
        return [*taken, events.Error(_CUT_OFF)]

    def questions(self) -> list[events.Approval]:
        try:
            asked = map(events.from_json, json.loads(read_private(self._handover.questions)))
        except FileNotFoundError:
            return []
        return [
            each
            for each in asked
            if isinstance(each, events.Approval) and each.id not in self._answered and not self._is_stopping
        ]

    def answer(self, approval_id: str, answer: Answer) -> None:
        self._handover.orders.put([approval_id, answer.name])
        self._answered.add(approval_id)

    def stop(self) -> None:
        self._handover.orders.put("stop")
        self._is_stopping = True


def for_closing(entry: JournalEntry) -> JournalEntry:
    """Says why a turn was stopped that the user did not stop."""
    is_stop = isinstance(entry, events.Error) and entry.cause == "cancelled"
    return events.Error(CLOSED, "cancelled") if is_stop else entry
