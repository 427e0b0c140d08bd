"""How many resumed turns may run at once: `max_turns` in all, and one in a folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from t3poll.agents import state_files
from t3poll.support.errors import T3pollError
from t3poll.support.locks import Lock, locked

_SHARED = "Another wake's turn is running in the same folder."
_FULL = "As many turns are running as max_turns allows."


def why_none(folder: Path) -> str | None:
    if Lock(_lock_of(folder)).is_held():
        return _SHARED
    return _FULL if all(Lock(place).is_held() for place in _places()) else None


@contextmanager
def taken(folder: Path) -> Iterator[None]:
    """Several wakes can pass `why_none` together, so this decides."""
    with ExitStack() as stack:
        if not stack.enter_context(locked(_lock_of(folder))):
            raise T3pollError(_SHARED)
        if not any(stack.enter_context(locked(place, patience=0.05)) for place in _places()):
            raise T3pollError(_FULL)
        yield


def _lock_of(folder: Path) -> Path:
    return state_files.session_file("room", str(folder.resolve()))


def _places() -> Iterator[Path]:
    yield state_files.home() / "room" / "0"
    from t3poll.config import Settings  # A turn that runs alone is spared loading pydantic.

    most = Settings.model_construct().max_turns
    with suppress(T3pollError):  # `doctor` reports a broken file, which is no reason to hold every wake.
        most = Settings.load().max_turns
    yield from (state_files.home() / "room" / str(number) for number in range(1, most))
