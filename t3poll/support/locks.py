"""Locks that the operating system holds, so that death releases them.

They are SQLite's: it has them on every platform, and `list`, which must look at one, has loaded it anyway.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from t3poll.support.files import private_file
from t3poll.support.system import system


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._holder: sqlite3.Connection | None = None

    def acquire(self, seconds: float) -> bool:
        connection = sqlite3.connect(private_file(self.path), timeout=seconds, check_same_thread=False)
        try:
            connection.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            connection.close()
            return False
        self._holder = connection
        return True

    def release(self) -> None:
        if self._holder:
            self._holder.close()
            self._holder = None

    def is_held(self) -> bool:
        if not self.path.exists():
            return False
        with closing(sqlite3.connect(self.path, timeout=system.LOOK_PATIENCE)) as connection:
            try:
                connection.execute("SELECT 1 FROM sqlite_master")
            except sqlite3.OperationalError:
                return True
        return False


@contextmanager
def locked(path: Path, *, patience: float = 0.2) -> Iterator[bool]:
    """Whether this process now holds the lock. Some patience is due, as a look holds it for an instant."""
    lock = Lock(path)
    try:
        yield lock.acquire(patience)
    finally:
        lock.release()
