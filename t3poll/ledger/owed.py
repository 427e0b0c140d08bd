"""What the consumer owes, and the housekeeping that keeps that true and the ledger small."""

from sqlite3 import Connection
from typing import NamedTuple

from t3poll.ledger.database import Database
from t3poll.ledger.limits import LAPSE_AFTER, PRUNE_AFTER

# Of the tasks' keys, beside those of watches and destinations.
FOLLOW_UP = "follow-up "
NOTIFICATIONS = "notifications"

_POLLS = "SELECT id, due FROM watches WHERE ended_at IS NULL"
_DELIVERIES = "SELECT key, due FROM destinations WHERE due IS NOT NULL AND served_by_consumer"
_FOLLOW_UPS = (
    f"SELECT '{FOLLOW_UP}' || id, follow_at FROM watches WHERE ended_at IS NULL AND follow_at NOT NULL"
)
_NOTIFICATIONS = (
    f"SELECT '{NOTIFICATIONS}', notify_at FROM watches WHERE notify_at NOT NULL ORDER BY 2 LIMIT 1"
)

_LAPSED = f"SELECT id FROM watches WHERE id IN (SELECT watch FROM news) AND +ended_at < :now - {LAPSE_AFTER}"
_OLD = f"SELECT id FROM watches WHERE ended_at < :now - {PRUNE_AFTER}"
_POLLED_AHEAD = "SELECT id FROM watches WHERE ended_at IS NULL AND tried_at > :now + 1"
_SENT_AHEAD = "SELECT key FROM destinations WHERE due IS NOT NULL AND tried_at > :now + 1"


def polls(db: Connection, watch_id: str | None = None) -> dict[str, float]:
    return dict(db.execute(f"{_POLLS} AND id = ?", (watch_id,)) if watch_id else db.execute(_POLLS))


def deliveries(db: Connection, key: str | None = None) -> dict[str, float]:
    return dict(db.execute(f"{_DELIVERIES} AND key = ?", (key,)) if key else db.execute(_DELIVERIES))


def follow_ups(db: Connection, key: str | None = None) -> dict[str, float]:
    if key:
        return dict(db.execute(f"{_FOLLOW_UPS} AND id = ?", (key.partition(FOLLOW_UP)[2],)))
    return dict(db.execute(_FOLLOW_UPS))


def notifications(db: Connection, key: str | None = None) -> dict[str, float]:
    """One task sends them all in turn, so that a notifier which hangs keeps only one worker."""
    return dict(db.execute(_NOTIFICATIONS)) if key in (None, NOTIFICATIONS) else {}


class Counterpart(NamedTuple):
    """Whose answers a piece of work waits for."""

    server: str
    access: str = ""


def counterpart(db: Connection, key: str) -> Counterpart:
    """Destinations on one server have the same route. A follow-up waits for its watch's."""
    of_poll = "SELECT host, access FROM watches WHERE id = :key"
    followed = "SELECT destination FROM watches WHERE id = :watch"
    of_delivery = f"SELECT kind || route, '' FROM destinations WHERE key IN (:key, ({followed}))"
    values = {"key": key, "watch": key.partition(FOLLOW_UP)[2]}
    row = db.execute(f"{of_poll} UNION ALL {of_delivery}", values).fetchone()
    return Counterpart(*row) if row else Counterpart(key)


def anything(db: Connection) -> bool:
    return _any_row(db, (_POLLS, _DELIVERIES), {})


def any_needs_a_token(db: Connection) -> bool:
    return _any_row(db, (f"{_POLLS} AND needs_token",), {})


def tidy_if_needed(ledger: Database, now: float) -> None:
    with ledger.read() as db:
        needed = _any_row(db, (_LAPSED, _OLD, _POLLED_AHEAD, _SENT_AHEAD), {"now": now})
    if needed:
        with ledger.write() as db:
            _tidy(db, now)


def _any_row(db: Connection, queries: tuple[str, ...], values: dict[str, float]) -> bool:
    exists = " OR ".join(f"EXISTS ({query})" for query in queries)
    return bool(db.execute(f"SELECT {exists}", values).fetchone()[0])


def _tidy(db: Connection, now: float) -> None:
    from t3poll.ledger import transitions, watches  # Their records would take a tenth of `list`'s time.

    for query, transition in ((_LAPSED, transitions.lapse), (_POLLED_AHEAD, transitions.follow_clock_back)):
        for (watch_id,) in db.execute(query, {"now": now}).fetchall():
            transition(db, watches.reload(db, watch_id), now)
    db.execute(
        f"UPDATE destinations SET due = :now, tried_at = :now WHERE key IN ({_SENT_AHEAD})", {"now": now}
    )
    db.execute(f"DELETE FROM watches WHERE id IN ({_OLD})", {"now": now})
    db.execute("DELETE FROM destinations WHERE key NOT IN (SELECT destination FROM watches)")
