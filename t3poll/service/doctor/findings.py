"""What a check reports."""

import re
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


def failure(
    check: str,
    error: T3pollError | str,
    *,
    status: Health = Health.FAULT,
    mend: str = "Mend that, and run `t3poll doctor` again.",
) -> Finding:
    """An error's last sentence is its mend, if it has more than one."""
    if parts := re.fullmatch(r"(.+\.) ([A-Z].+)", str(error), re.DOTALL):
        return Finding(check, status, parts[1], parts[2])
    return Finding(check, status, str(error), mend)


def guarded(check: str, run: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """A check that cannot finish is a fault, and stops no other."""
    try:
        with explained():
            yield from run()
    except T3pollError as error:
        yield failure(check, error)
