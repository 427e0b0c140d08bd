"""What a check reports."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from t3poll.support.errors import T3pollError, explained


class Health(StrEnum):
    OK = "ok"
    UNUSED = "unused"
    WARNING = "warning"  # It passes by itself, or may be meant.
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    check: str
    status: Health
    summary: str
    mend: str | None = None


def failure(check: str, error: T3pollError, *, status: Health = Health.FAULT) -> Finding:
    return Finding(check, status, error.cause, error.mend or "Mend that, and run `t3poll doctor` again.")


def guarded(check: str, run: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """A check that cannot finish is a fault, and stops no other."""
    try:
        with explained():
            yield from run()
    except T3pollError as error:
        yield failure(check, error)
