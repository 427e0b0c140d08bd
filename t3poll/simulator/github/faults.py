"""The ways in which the simulated GitHub lags or fails, and the past that a lagging answer shows."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Generic, TypeVar

POLL_SECONDS = 5  # Longer than a poll takes, and shorter than the gap between two.

State = TypeVar("State")


@dataclass(kw_only=True)
class Faults:
    outage: str | None = None  # Requests whose path holds it get 503.
    largest_batch: float = math.inf  # A GraphQL query for more nodes times out.
    stale_share: float = 0.0
    stale_steps: int = 1  # How many steps behind an answer can be. Set it before those steps.
    stale_seconds: float = math.inf  # How long after a step an answer can still lack it.
    empty_runs_share: float = 0.0
    random: Random = field(default_factory=lambda: Random(0))

    def strikes(self, share: float) -> bool:
        return share > 0 and self.random.random() < share


class History(Generic[State]):
    """What a pull request or a repository was before each of its last steps."""

    def __init__(self, faults: Faults, clock: Callable[[], float]) -> None:
        self._faults = faults
        self._clock = clock
        self._past: deque[tuple[float, State]] = deque()
        self._replayed: State | None = None
        self._replay_ends = math.inf
        self._answered: set[str] = set()

    def keep(self, state: State) -> None:
        self._past.append((self._clock(), state))
        while len(self._past) > self._faults.stale_steps:
            self._past.popleft()

    def replay_for_one_poll(self) -> None:
        self._replayed = self._past[-1][1] if self._past else None
        self._replay_ends, self._answered = math.inf, set()

    def begin_poll(self) -> None:
        self._replay_ends = min(self._replay_ends, self._clock() + POLL_SECONDS)

    def lagging(self, resource: str) -> State | None:
        """The older state that the next answer about this resource shows, if it lags."""
        now = self._clock()
        self.begin_poll()
        if self._replayed is not None and now < self._replay_ends and resource not in self._answered:
            self._answered.add(resource)
            return self._replayed
        if not self._faults.strikes(self._faults.stale_share):
            return None
        recent = [state for ended, state in self._past if now - ended <= self._faults.stale_seconds]
        return self._faults.random.choice(recent) if recent else None
