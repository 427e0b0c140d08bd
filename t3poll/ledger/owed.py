"""What the consumer owes, and the housekeeping that keeps that true and the ledger small."""

from sqlite3 import Connection

from t3poll.ledger import history, unsent, watches
from t3poll.ledger.database import Database
from t3poll.ledger.history import Kind
from t3poll.support.text import counted

LAPSE_AFTER = 24 * 3600
PRUNE_AFTER = 7 * 24 * 3600
TERMINAL = "terminal"  # Whoever waits there delivers to it.

_POLLS = "SELECT id, due FROM watches WHERE ended_at IS NULL"
_DELIVERIES = f"SELECT key, due FROM destinations WHERE due IS NOT NULL AND kind != '{TERMINAL}'"
_LAPSED = f"SELECT id FROM watches WHERE id IN (SELECT watch FROM news) AND +ended_at < :now - {LAPSE_AFTER}"
_PRUNED = f"FROM watches WHERE ended_at < :now - {PRUNE_AFTER}"
_AHEAD = """SELECT 1 FROM watches WHERE ended_at IS NULL AND tried_at > :now + 1
    UNION ALL SELECT 1 FROM destinations WHERE due IS NOT NULL AND tried_at > :now + 1"""


def polls(db: Connection, watch_id: str | None = None) -> dict[str, float]:
    return dict(db.execute(f"{_POLLS} AND id = ?", (watch_id,)) if watch_id else db.execute(_POLLS))


def deliveries(db: Connection, key: str | None = None) -> dict[str, float]:
    return dict(db.execute(f"{_DELIVERIES} AND key = ?", (key,)) if key else db.execute(_DELIVERIES))


def anything(db: Connection) -> bool:
    return bool(db.execute(f"SELECT EXISTS ({_POLLS}) OR EXISTS ({_DELIVERIES})").fetchone()[0])


def tidy_if_needed(ledger: Database, now: float) -> None:
    with ledger.read() as db:
        query = f"SELECT EXISTS ({_LAPSED}) OR EXISTS (SELECT 1 {_PRUNED}) OR EXISTS ({_AHEAD})"
        needed = db.execute(query, {"now": now}).fetchone()[0]
    if needed:
        with ledger.write() as db:
            _tidy(db, now)


def _tidy(db: Connection, now: float) -> None:
    for (watch_id,) in db.execute(_LAPSED, {"now": now}).fetchall():
        count = unsent.discard(db, watches.reload(db, watch_id))
        watches.update(db, watch_id, lapsed=count)
        history.add_one(db, watch_id, now, Kind.WATCH, lapse_notice(count))
    db.execute(f"DELETE {_PRUNED}", {"now": now})
    db.execute("DELETE FROM destinations WHERE key NOT IN (SELECT destination FROM watches)")
    _follow_clock_back(db, now)


def lapse_notice(count: int) -> str:
    return f"{counted(count, 'item')} of news lapsed, still unsent 24 hours after the watch ended."


def _follow_clock_back(db: Connection, now: float) -> None:
    """Work that was last tried in the future would otherwise wait for the clock to catch up."""
    times = ("sweep_at", "look_at", "remind_at", "busy_until", "unreadable_since", "last_poll", "nudged_at")
    shifted = ", ".join(f"{name} = {name} - (tried_at - :now)" for name in times)
    db.execute(
        f"UPDATE watches SET {shifted}, clock_offset = clock_offset + tried_at - :now, "
        "due = :now, tick_at = :now, tried_at = :now WHERE ended_at IS NULL AND tried_at > :now + 1",
        {"now": now},
    )
    db.execute(
        "UPDATE destinations SET due = :now, tried_at = :now WHERE due IS NOT NULL AND tried_at > :now + 1",
        {"now": now},
    )
