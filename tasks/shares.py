"""Sharing the workers, so that no one server or token can hold them all."""

from collections import deque
from typing import Any

from t3poll.ledger.owed import Counterpart

# How many workers each may hold, for every one that is left free. So a token gets half of what the others
# leave, and a server three quarters, since several tokens can share it.
_FOR_A_TOKEN = 1
_FOR_A_SERVER = 3


class Shares:
    """Its caller holds the agenda's lock."""

    def __init__(self) -> None:
        self._working: dict[str, Counterpart] = {}
        self._waiting: dict[Counterpart, deque[Any]] = {}

    def add(self, task: Any, counterpart: Counterpart) -> None:
        self._waiting.setdefault(counterpart, deque()).append(task)

    def take(self, workers: int) -> Any:
        """The next task that is within its share."""
        free = workers - len(self._working)
        counterpart = next((each for each in self._waiting if self._has_room(each, free)), None)
        if counterpart is None:
            return None
        tasks = self._waiting.pop(counterpart)
        task = tasks.popleft()
        if tasks:
            self._waiting[counterpart] = tasks  # Behind the others, so that they take turns.
        self._working[task.id] = counterpart
        return task

    def release(self, task: Any) -> None:
        del self._working[task.id]

    def _has_room(self, counterpart: Counterpart, free: int) -> bool:
        on_server = [each for each in self._working.values() if each.server == counterpart.server]
        return len(on_server) < _FOR_A_SERVER * free and on_server.count(counterpart) < _FOR_A_TOKEN * free
