"""Where t3poll keeps what it knows of agents' sessions. `list` loads this, so it imports little."""

from contextlib import suppress
from pathlib import Path

from t3poll.support import clock
from t3poll.support.environment import state_home

KEPT_SECONDS = 7 * 24 * 3600


def home() -> Path:
    return state_home() / "agents"


def session_file(kind: str, name: str) -> Path:
    import hashlib  # It loads OpenSSL, which nothing else here needs.

    return home() / kind / hashlib.sha256(name.encode()).hexdigest()[:32]


def has_old_turns() -> bool:
    return any(age > KEPT_SECONDS for age, _ in by_age(home() / "turns"))


def by_age(parent: Path) -> list[tuple[float, Path]]:
    """The entries of `parent`, youngest first, with the seconds since each changed."""
    found = []
    for path in parent.glob("*"):
        with suppress(FileNotFoundError):
            found.append((clock.now() - path.stat().st_mtime, path))
    return sorted(found)
