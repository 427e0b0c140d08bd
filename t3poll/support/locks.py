"""Locks that the operating system holds, so that death releases them.

They are SQLite's. `list` must look at one, and importing filelock would double its running time.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from t3poll.support.files import private_file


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
        with closing(sqlite3.connect(self.path, timeout=0)) as connection:
            try:
                connection.execute("SELECT 1 FROM sqlite_master")
            except sqlite3.OperationalError:
                return True
        return False
