"""Why each wake was sent and each change was not. It is bounded, and holds no comment text."""

from collections.abc import Sequence
from enum import StrEnum
from sqlite3 import Connection
from typing import NamedTuple

MOST_PER_WATCH = 500
MOST_AT_ONCE = 40


class Kind(StrEnum):
    WATCH = "watch"
    NEWS = "news"
    SILENT = "silent"
    HELD = "held"
    WAKE = "wake"
    ERROR = "error"
    YOURS = "yours"


class Entry(NamedTuple):
    id: int
    watch_id: str
    url: str
    at: float
    kind: Kind
    text: str
    command_id: str | None


class Wake(NamedTuple):
    """A message that a destination accepted."""

    entry_id: int
    command_id: str
    message: str


def add(
    db: Connection,
    watch_id: str,
    now: float,
    kind: Kind,
    text: str,
    *,
    command_id: str | None = None,
    message: str | None = None,
) -> None:
    db.execute(
        "INSERT INTO history (watch, at, kind, text, command_id, message) VALUES (?, ?, ?, ?, ?, ?)",
        (watch_id, now, kind, text, command_id, message),
    )
    oldest_kept = "SELECT id FROM history WHERE watch = :watch ORDER BY id DESC LIMIT 1 OFFSET :most - 1"
    db.execute(
        f"DELETE FROM history WHERE watch = :watch AND id < ({oldest_kept})",
        {"watch": watch_id, "most": MOST_PER_WATCH},
    )


def add_all(db: Connection, watch_id: str, now: float, kind: Kind, texts: Sequence[str]) -> None:
    if len(texts) > MOST_AT_ONCE:
        texts = [*texts[:MOST_AT_ONCE], f"And {len(texts) - MOST_AT_ONCE} more."]
    for text in texts:
        add(db, watch_id, now, kind, text)


def latest(db: Connection, watch_ids: Sequence[str] | None, most: int) -> list[Entry]:
    """Oldest first."""
    condition = "1" if watch_ids is None else f"watch IN ({', '.join('?' * len(watch_ids))})"
    rows = db.execute(
        "SELECT history.id, watch, url, at, kind, text, command_id FROM history "
        f"JOIN watches ON watches.id = watch WHERE {condition} ORDER BY history.id DESC LIMIT ?",
        [*(watch_ids or ()), most],
    )
    return [Entry(*row)._replace(kind=Kind(row["kind"])) for row in reversed(rows.fetchall())]


def last_id(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM history").fetchone()[0])


def wakes_after(db: Connection, watch_id: str, entry_id: int) -> list[Wake]:
    query = "SELECT id, command_id, message FROM history WHERE watch = ? AND id > ? AND kind = ? ORDER BY id"
    return [Wake(*row) for row in db.execute(query, (watch_id, entry_id, Kind.WAKE))]
