"""One SQLite file, shared by this process's threads and with other processes."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from t3poll.ledger.migrations import MIGRATIONS, Migration, Step
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_file

Connection = sqlite3.Connection
BUSY_SECONDS = 10
_CACHE_KIB = 256  # The system keeps the rest of the file in memory anyway.


class Unusable(T3pollError):
    """The file is locked, full, damaged or not ours, so nothing can be recorded in it."""


class NewerLedger(Unusable):
    pass


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def remove_database(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def file_identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


class Database:
    def __init__(self, path: Path, migrations: Sequence[Migration], *, disposable: bool = False) -> None:
        """A `disposable` database is begun again when it is damaged. No other is ever overwritten."""
        self.path = path
        self._migrations = migrations
        self._disposable = disposable
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._identity: int | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = False) -> Iterator[Connection]:
        """A crash never loses a commit. A power cut can lose the latest ones, back to a `durable` one."""
        with self._transaction("BEGIN IMMEDIATE", durable=durable) as connection:
            yield connection

    def others_version(self) -> int:
        """Changes when another process commits."""
        with self._lock, self._explained():
            return int(self._open().execute("PRAGMA data_version").fetchone()[0])

    def was_removed(self) -> bool:
        return self._connection is not None and file_identity(self.path) != self._identity

    def is_older(self) -> bool:
        """Looks without opening it, which would migrate it. Any other fault is left for that to explain."""
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path)) as connection:
            return bool(0 < connection.execute("PRAGMA user_version").fetchone()[0] < len(self._migrations))
        return False

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _transaction(self, begin: str, *, durable: bool = False) -> Iterator[Connection]:
        with self._lock, self._explained():
            connection = self._open()
            try:
                if durable:
                    connection.execute("PRAGMA synchronous = FULL")
                connection.execute(begin)
                # Each time, because a newer t3poll can migrate it under a running consumer.
                self._checked_version(connection)
                yield connection
                connection.commit()
            finally:
                connection.rollback()
                if durable:
                    connection.execute("PRAGMA synchronous = NORMAL")

    def _open(self) -> Connection:
        if self._connection is None:
            try:
                self._connection = self._connect()
            except sqlite3.Error as error:
                if not (self._disposable and is_damage(error)):
                    raise
                remove_database(self.path)
                self._connection = self._connect()
            self._identity = file_identity(self.path)
        return self._connection

    def _connect(self) -> Connection:
        connection = sqlite3.connect(
            private_file(self.path), timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.row_factory = sqlite3.Row
            connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            if self._checked_version(connection) < len(self._migrations):
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _checked_version(self, connection: Connection) -> int:
        version = int(connection.execute("PRAGMA user_version").fetchone()[0])
        if version > len(self._migrations):
            raise NewerLedger(
                f"{self.path} was written by a newer t3poll (format {version}; this one reads up to "
                f"{len(self._migrations)}).",
                "Upgrade t3poll, and restart any MCP server that is still open.",
            )
        return version

    def _migrate(self, connection: Connection) -> None:
        foreign = "SELECT 1 FROM sqlite_master, pragma_user_version WHERE user_version <= 0"
        if connection.execute(foreign).fetchone():
            raise Unusable(f"{self.path} is some other database.", "Move it away, or set T3POLL_HOME.")
        _switch_to_wal(connection)
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have got here first.
            for migration in self._migrations[self._checked_version(connection) :]:
                for step in migration:
                    _run(step, connection)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if is_damage(error) and self._disposable:
                self.close()
                remove_database(self.path)
                mend = "It was only a cache and has been removed. Try again."
            elif is_damage(error):
                mend = "It was left as it is. Restore it, or move it away and register the watches again."
            elif not isinstance(error, sqlite3.OperationalError):
                raise
            elif _is_busy(error):
                mend = "Close the program that holds it, and try again."
            else:
                mend = "Check the free space and the permissions there."
            state = "is damaged" if is_damage(error) else "cannot be used"
            raise Unusable(f"{self.path} {state}: {error}.", mend) from error


def _run(step: Step, connection: Connection) -> None:
    if isinstance(step, str):
        for statement in step.split(";"):  # `executescript` would commit.
            connection.execute(statement)
    else:
        step(connection)


def _switch_to_wal(connection: Connection) -> None:
    # SQLite's busy timeout does not cover this switch, which all first-time clients try at once.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def open_ledger() -> Database:
    return Database(state_home() / "ledger.sqlite", MIGRATIONS)
