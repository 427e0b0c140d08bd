"""The one kind of failure that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class T3pollError(Exception):
    """Its message is one line that names the cause and the mend. It never holds a token."""


@contextmanager
def explained() -> Iterator[None]:
    """Report a full disk or a forbidden folder like any other failure."""
    try:
        yield
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise T3pollError(f"{error.strerror or error}{place}.") from error
