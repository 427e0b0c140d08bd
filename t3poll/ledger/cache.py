"""GitHub's cached pages and the rate budget, in a file that can be lost without losing news."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from t3poll.ledger.database import Connection, Database
from t3poll.support import clock
from t3poll.support.environment import state_home

UNUSED_LIMIT = 24 * 3600
_TOUCH_EVERY = 3600

_BEGIN_AGAIN = """
    DROP TABLE IF EXISTS entries;
    DROP TABLE IF EXISTS budgets;
    CREATE TABLE entries (key TEXT PRIMARY KEY, used_at REAL, about TEXT, body TEXT, checksum INTEGER);
    CREATE INDEX entries_by_use ON entries (used_at)
"""
# Raise it when the shape of anything that is cached changes. Nothing here is worth migrating.
_FORMAT = 3


class _Entry(NamedTuple):
    used_at: float
    about: str
    body: str


class Cache:
    """A damaged entry reads as absent, so it is fetched again and overwritten."""

    def __init__(self) -> None:
        self.database = Database(state_home() / "cache.sqlite", [[_BEGIN_AGAIN]] * _FORMAT, disposable=True)

    def cached(self, key: str) -> tuple[str, str] | None:
        with self.database.read() as db:
            entry = _load(db, key)
        if entry and abs(clock.now() - entry.used_at) > _TOUCH_EVERY:
            with self.database.write() as db:
                db.execute("UPDATE entries SET used_at = ? WHERE key = ?", (clock.now(), key))
        return (entry.about, entry.body) if entry else None

    def remember(self, key: str, about: str, body: str) -> None:
        with self.database.write() as db:
            _save(db, key, about, body)

    @contextmanager
    def budget(self, account: str) -> Iterator[dict[str, Any]]:
        with self.database.write() as db:
            record = _load_budget(db, account)
            yield record
            _save(db, _budget_key(account), "", json.dumps(record))

    def peek_budget(self, account: str) -> dict[str, Any]:
        """Makes, migrates and removes nothing."""
        if self.database.path.exists():
            with suppress(sqlite3.Error), closing(sqlite3.connect(self.database.path)) as db:
                return _load_budget(db, account)
        return {}

    def prune(self) -> None:
        with self.database.write() as db:
            db.execute("DELETE FROM entries WHERE used_at < ?", (clock.now() - UNUSED_LIMIT,))


def _load(db: Connection, key: str) -> _Entry | None:
    # As bytes, since damaged text may not even decode.
    columns = "CAST(coalesce(used_at, 0) AS REAL), CAST(about AS BLOB), CAST(body AS BLOB), checksum + 0"
    match tuple(db.execute(f"SELECT {columns} FROM entries WHERE key = ?", (key,)).fetchone() or ()):
        case used_at, bytes(about), bytes(body), checksum if checksum == _checksum(key, about, body):
            return _Entry(used_at, about.decode(), body.decode())
    return None


def _save(db: Connection, key: str, about: str, body: str) -> None:
    checksum = _checksum(key, about.encode(), body.encode())
    db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", (key, clock.now(), about, body, checksum))


def _checksum(key: str, about: bytes, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(b"%b\0%b\0" % (key.encode(), about)))


def _load_budget(db: Connection, account: str) -> dict[str, Any]:
    entry = _load(db, _budget_key(account))
    return dict(json.loads(entry.body)) if entry else {}


def _budget_key(account: str) -> str:
    return f"budget of {account}"
