"""GitHub's cached pages and the rate budget, in a file that can be lost without losing news."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from t3poll.ledger.database import Database
from t3poll.support import clock
from t3poll.support.environment import state_home

UNUSED_LIMIT = 24 * 3600
_TOUCH_EVERY = 3600

# A new shape takes a new file name; there is nothing here to migrate.
_SCHEMA = """
    CREATE TABLE entries (key TEXT PRIMARY KEY, used_at REAL, about TEXT, body TEXT);
    CREATE INDEX entries_by_use ON entries (used_at);
    CREATE TABLE budgets (account TEXT PRIMARY KEY, used_at REAL, record TEXT)
"""


class Cache:
    def __init__(self) -> None:
        self.database = Database(state_home() / "cache.sqlite", (_SCHEMA,), disposable=True)

    def cached(self, key: str) -> tuple[str, str] | None:
        with self.database.read() as db:
            row = db.execute("SELECT used_at, about, body FROM entries WHERE key = ?", (key,)).fetchone()
        if row and abs(clock.now() - row["used_at"]) > _TOUCH_EVERY:
            with self.database.write() as db:
                db.execute("UPDATE entries SET used_at = ? WHERE key = ?", (clock.now(), key))
        return (row["about"], row["body"]) if row else None

    def remember(self, key: str, about: str, body: str) -> None:
        with self.database.write() as db:
            db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (key, clock.now(), about, body))

    @contextmanager
    def budget(self, account: str) -> Iterator[dict[str, Any]]:
        with self.database.write() as db:
            row = db.execute("SELECT record FROM budgets WHERE account = ?", (account,)).fetchone()
            record = json.loads(row["record"]) if row else {}
            yield record
            db.execute("REPLACE INTO budgets VALUES (?, ?, ?)", (account, clock.now(), json.dumps(record)))

    def prune(self) -> None:
        with self.database.write() as db:
            for table in ("entries", "budgets"):
                db.execute(f"DELETE FROM {table} WHERE used_at < ?", (clock.now() - UNUSED_LIMIT,))
