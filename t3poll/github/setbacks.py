"""The parts of a pull request that are failing. Each backs off by itself, and the others are read on."""

import json
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from t3poll.github.client import Client
from t3poll.github.failures import BadToken, Outage, Unreadable
from t3poll.github.reference import PullRef
from t3poll.support import clock, retry
from t3poll.support.errors import T3pollError

Answer = TypeVar("Answer")


class _Setback(NamedTuple):
    failures: int
    at: float
    until: float
    needs_a_person: bool
    cause: str
    mend: str

    @property
    def error(self) -> T3pollError:
        return (Unreadable if self.needs_a_person else Outage)(self.cause, self.mend)


class Setbacks:
    """For the length of one read."""

    def __init__(self, client: Client, reference: PullRef) -> None:
        self._client = client
        self._key = f"{client.account} setbacks of {reference.url}"
        entry = client.stores.cached(self._key)
        self._before = {part: _Setback(*row) for part, row in json.loads(entry[1]).items()} if entry else {}
        self._now: dict[str, _Setback] = {}

    def was_failing(self, part: str) -> bool:
        return part in self._before

    def error(self, part: str) -> T3pollError | None:
        return self._now[part].error if part in self._now else None

    def attempt(self, part: str, ask: Callable[[], Answer]) -> Answer | None:
        """None if it fails, or may not be asked yet. What concerns the whole token is raised."""
        if part in self._now:
            return None
        before, now = self._before.get(part), clock.now()
        if before and self._client.polling and before.at <= now < before.until:
            self._now[part] = before
            return None
        try:
            return ask()
        except BadToken:
            raise
        except (Outage, Unreadable) as error:
            failures = before.failures + 1 if before else 1
            wait = retry.after_part_failure(failures, error.retry_after if isinstance(error, Outage) else 0)
            needs_a_person = isinstance(error, Unreadable)
            self._now[part] = _Setback(failures, now, now + wait, needs_a_person, error.cause, error.mend)
            return None

    def save(self) -> None:
        if self._now != self._before:
            self._client.stores.remember(self._key, "", json.dumps(self._now))
