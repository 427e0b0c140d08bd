"""News that no destination has accepted yet."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

from t3poll.ledger import history
from t3poll.ledger.history import Kind
from t3poll.ledger.watches import Watch
from t3poll.news.items import Label, News


def _news(row: Row) -> News:
    flags: dict[str, Any] = {name: bool(row[name]) for name in ("wakes", "fleeting", "automatic")}
    label = Label[row["label"].upper()]
    return News(label=label, text=row["text"], subject=row["subject"], url=row["url"], **flags)


def of_watch(db: Connection, watch_id: str, *, frozen: bool = False) -> list[News]:
    query = "SELECT * FROM news WHERE watch = ? AND frozen = ? ORDER BY id"
    return [_news(row) for row in db.execute(query, (watch_id, frozen))]


class Counts(NamedTuple):
    waking: int
    riding: int
    frozen: int


def counts(db: Connection, watch_id: str) -> Counts:
    columns = "total(wakes AND NOT frozen), total(NOT wakes AND NOT frozen), total(frozen)"
    return Counts(
        *map(int, db.execute(f"SELECT {columns} FROM news WHERE watch = ?", (watch_id,)).fetchone())
    )


def would_wake(db: Connection, watch_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM news WHERE watch = ? AND wakes", (watch_id,)).fetchone())


def add(db: Connection, watch: Watch, news: Sequence[News], now: float) -> None:
    for item in news:
        # An edit of something still unsent adds nothing, unless it may wake and that may not.
        same = "FROM news WHERE watch = :watch AND subject = :subject AND NOT frozen"
        values = asdict(item) | {"watch": watch.id, "label": item.label.name.lower()}
        db.execute(f"DELETE {same} AND wakes < :wakes", values)
        db.execute(
            "INSERT INTO news (watch, label, text, subject, url, wakes, fleeting, automatic) "
            "SELECT :watch, :label, :text, :subject, :url, :wakes, :fleeting, :automatic "
            f"WHERE NOT EXISTS (SELECT 1 {same})",
            values,
        )
    history.add_all(db, watch.id, now, Kind.NEWS, [_logged(item) for item in news])
    if any(item.wakes for item in news):
        try_now(db, watch, now)


def try_now(db: Connection, watch: Watch, now: float) -> None:
    """A backoff stands. A hold is looked at again, since this watch's news may be the one that can go."""
    db.execute(
        "UPDATE destinations SET due = :now, tried_at = :now "
        "WHERE key = :key AND (due IS NULL OR failures = 0)",
        {"now": now, "key": watch.destination},
    )


def _logged(news: News) -> str:
    if not news.rule:
        return news.text if news.wakes else f"{news.text} It rides along with the next wake."
    return f"{news.text} It {'wakes' if news.wakes else 'rides along with the next wake'}: {news.rule}."


def reword(db: Connection, watch_id: str, news: Sequence[News]) -> None:
    db.executemany(
        "UPDATE news SET text = ? WHERE watch = ? AND subject = ? AND NOT frozen",
        [(item.text, watch_id, item.subject) for item in news],
    )


def withdraw(db: Connection, watch_id: str, still_true: Collection[str], now: float) -> None:
    """Drop fleeting news that is no longer true. If it is frozen, that waits for a rejection."""
    rows = db.execute("SELECT id, subject FROM news WHERE watch = ? AND fleeting", (watch_id,)).fetchall()
    db.executemany(
        "UPDATE news SET outdated = ? WHERE id = ?",
        [(row["subject"] not in still_true, row["id"]) for row in rows],
    )
    withdraw_outdated(db, watch_id, now)


def withdraw_outdated(db: Connection, watch_id: str, now: float) -> None:
    gone = "FROM news WHERE watch = ? AND outdated AND NOT frozen"
    texts = [row[0] for row in db.execute(f"SELECT text {gone}", (watch_id,))]
    db.execute(f"DELETE {gone}", (watch_id,))
    history.add_all(
        db,
        watch_id,
        now,
        Kind.SILENT,
        [f"{text} Dropped: no longer so when it could be sent." for text in texts],
    )


def withdraw_ending(db: Connection, watch_id: str) -> None:
    db.execute("DELETE FROM news WHERE watch = ? AND subject = 'end' AND NOT frozen", (watch_id,))


def discard(db: Connection, watch: Watch) -> int:
    """Drop all of a watch's news. A frozen command goes too, unless another watch has news in it."""
    count = db.execute("DELETE FROM news WHERE watch = ?", (watch.id,)).rowcount
    remaining = "SELECT 1 FROM news JOIN watches ON watches.id = watch WHERE destination = key"
    for assignments, still_owed in (
        ("command = NULL", "frozen"),
        ("due = NULL, waiting = NULL, stuck_since = NULL, failures = 0", "wakes"),
    ):
        db.execute(
            f"UPDATE destinations SET {assignments} "
            f"WHERE key = ? AND NOT EXISTS ({remaining} AND {still_owed})",
            (watch.destination,),
        )
    return count
