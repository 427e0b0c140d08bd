"""The one kind of failure that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class T3pollError(Exception):
    """What went wrong and what to do about it, each in whole sentences. It never holds a token."""

    def __init__(self, cause: str, mend: str = "") -> None:
        super().__init__(f"{cause} {mend}" if mend else cause)
        self.cause = cause
        self.mend = mend


@contextmanager
def explained() -> Iterator[None]:
    """Report a full disk or a forbidden folder like any other failure."""
    try:
        yield
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise T3pollError(f"{error.strerror or error}{place}.") from error
