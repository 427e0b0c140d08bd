"""The queue file. It holds at most one task for each id, and can be lost at any time.

Huey can neither find a task by its argument nor move one in a transaction, so this reads its tables and its
JSON directly. tests/tasks/test_huey_contract.py holds all that `tasks` assumes beyond Huey's manual.
"""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from huey.storage import SqliteStorage

from t3poll.ledger.database import file_identity, is_damage, remove_database
from t3poll.support import clock
from t3poll.support.files import private_file

_ARGUMENT = "json_extract(CAST(data AS TEXT), '$.value.args[0]')"
_WHILE_RUNNING = 60


def naive_utc(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC).replace(tzinfo=None)


def epoch(moment: datetime) -> float:
    # Huey would apply the local zone, which differs between clients and runs backwards once a year.
    return moment.replace(tzinfo=UTC).timestamp()


class QueueStorage(SqliteStorage):
    schedule_enqueues = True  # Has Huey call `enqueue_scheduled`, which it does from 3.6.1.

    def __init__(self, name: str, path: Path) -> None:
        super().__init__(name, filename=str(path), cache_mb=1, fsync=False, create_tables=False)
        self.path = path
        self.lock = threading.RLock()
        self._identity: int | None = None

    def _create_connection(self) -> sqlite3.Connection:
        """Private to Huey, and its only step before the file is opened, at first and after each `close`."""
        try:
            # Huey would leave a damaged file open, and Windows removes no open file.
            with closing(sqlite3.connect(private_file(self.path))) as probe:
                probe.execute("SELECT 1 FROM sqlite_master")
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            remove_database(self.path)
        self._identity = file_identity(private_file(self.path))
        connection: sqlite3.Connection = super()._create_connection()
        indexes = [
            f"CREATE INDEX IF NOT EXISTS {t}_argument ON {t} ({_ARGUMENT})" for t in ("task", "schedule")
        ]
        connection.executescript(";".join([*self.ddl, *indexes]))
        return connection

    @contextmanager
    def db(self, commit: bool = False, close: bool = False) -> Iterator[sqlite3.Cursor]:
        try:
            with super().db(commit, close) as cursor:
                yield cursor
        except sqlite3.DatabaseError as error:
            # Emptied in place, it has no tables; the next connection makes them.
            self.close()
            if is_damage(error):
                remove_database(self.path)
            raise

    def reopen_if_removed(self) -> None:
        if file_identity(self.path) != self._identity:
            self.close()

    def add_to_schedule(self, data: bytes, ts: datetime, priority: float | None = None) -> None:
        with self.db(commit=True) as cursor:
            self._schedule(cursor, data, epoch(ts))

    def enqueue_scheduled(self, ts: datetime) -> list[bytes]:
        """In one transaction, so that a task is never in neither table."""
        due = "FROM schedule WHERE queue = ? AND timestamp <= ?"
        values = (self.name, epoch(ts))
        priority = "coalesce(json_extract(CAST(data AS TEXT), '$.value.priority'), 0)"
        with self.db(commit=True) as cursor:
            cursor.execute(
                f"INSERT INTO task (queue, data, priority) SELECT queue, data, {priority} {due} "
                f"ORDER BY timestamp, {_ARGUMENT}",
                values,
            )
            cursor.execute(f"DELETE {due}", values)
        return []  # Huey would only signal each.

    def take(self) -> bytes | None:
        """The next task. It stands in the schedule while it runs, until its next run replaces it."""
        first = "SELECT id, data FROM task WHERE queue = ? ORDER BY priority DESC, id LIMIT 1"
        with self.lock:
            if not (rows := self.sql(first, (self.name,), results=True)):
                return None
            with self.db(commit=True) as cursor:
                cursor.execute("DELETE FROM task WHERE id = ?", (rows[0][0],))
                self._schedule(cursor, rows[0][1], clock.now() + _WHILE_RUNNING)
        return bytes(rows[0][1])

    def replace(self, tasks: Iterable[tuple[str, bytes | None, float]]) -> None:
        """For each id, its one task and when that is due, or None."""
        with self.db(commit=True) as cursor:
            for argument, data, due in tasks:
                for table in ("task", "schedule"):
                    cursor.execute(f"DELETE FROM {table} WHERE {_ARGUMENT} IS ?", (argument,))
                if data:
                    self._schedule(cursor, data, due)

    def contents(self) -> list[tuple[str, float | None]]:
        """Each task's id and time. A task in the queue has no time."""
        query = f"SELECT {_ARGUMENT}, timestamp FROM schedule UNION ALL SELECT {_ARGUMENT}, NULL FROM task"
        return list(self.sql(query, results=True))

    def next_due(self) -> float | None:
        rows: list[Any] = self.sql(
            "SELECT min(timestamp) FROM schedule WHERE queue = ?", (self.name,), results=True
        )
        return rows[0][0] and float(rows[0][0])

    def _schedule(self, cursor: sqlite3.Cursor, data: bytes, due: float) -> None:
        cursor.execute(
            "INSERT INTO schedule (queue, data, timestamp) VALUES (?, ?, ?)", (self.name, data, due)
        )
