"""The one kind of failure that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class T3pollError(Exception):
    """What went wrong and what to do about it, each in whole sentences. It never holds a token."""

    def __init__(self, cause: str, mend: str = "") -> None:
        super().__init__(f"{cause} {mend}" if mend else cause)
        self.cause = cause
        self.mend = mend


def system_failure(error: OSError) -> T3pollError:
    place = f" ({error.filename})" if error.filename else ""
    return T3pollError(f"{error.strerror or error}{place}.")


@contextmanager
def explained() -> Iterator[None]:
    """Report a full disk or a forbidden folder like any other failure."""
    try:
        yield
    except OSError as error:
        raise system_failure(error) from error
