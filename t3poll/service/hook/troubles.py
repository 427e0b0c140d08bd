"""What the hook could not watch, and why. It has nobody to tell, so `doctor` reads this."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from t3poll.support import clock
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.text import one_line

MOST = 10
KEPT_FOR = 7 * 86400


class Trouble(NamedTuple):
    at: float
    subject: str  # A pull request's URL, or words for a push that was not traced to one.
    cause: str
    mend: str


def recent() -> list[Trouble]:
    with suppress(OSError, ValueError, TypeError):
        stored = [Trouble(**each) for each in json.loads(_path().read_bytes())]
        return [trouble for trouble in stored if clock.now() - trouble.at < KEPT_FOR]
    return []


def record(subject: str, error: T3pollError) -> None:
    new = Trouble(clock.now(), subject, one_line(error.cause), one_line(error.mend))
    _save([new, *(trouble for trouble in recent() if trouble.subject != subject)][:MOST])


def forget(subject: str) -> None:
    before = recent()
    if (kept := [trouble for trouble in before if trouble.subject != subject]) != before:
        _save(kept)


def _save(troubles: list[Trouble]) -> None:
    with suppress(OSError):  # `doctor` also finds a state folder that cannot be written.
        write_private(_path(), json.dumps([trouble._asdict() for trouble in troubles]))


def _path() -> Path:
    return state_home() / "hook" / "troubles.json"
