"""What results show of watches, in one query. `list` has no time to build hundreds of records."""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from t3poll.ledger.limits import WAKES_UNANSWERED


class Summary(NamedTuple):
    id: str
    url: str
    ending: str | None
    last_poll: float
    expires_at: float
    error: str | None
    lapsed: int
    by_hook: int
    is_paused: int
    kind: str
    name: str
    destination_title: str
    waiting: str | None
    waking: int  # Unsent news, as `unsent.counts` has it.
    riding: int
    frozen: int
    title: str | None  # These four are None until it has been judged.
    ci: str | None
    review: str | None
    waits_for: str | None
    # The fields of stored records.
    options: dict[str, Any]
    receipt: dict[str, Any] | None
    need: dict[str, Any] | None
    last_turn: dict[str, Any] | None


_PLAIN = f"""
    watches.id, url, ending, last_poll, expires_at, error, lapsed, by_hook,
    unanswered_wakes >= {WAKES_UNANSWERED} AND ending IS NULL,
    kind, name, title, waiting, coalesce(waking, 0), coalesce(riding, 0), coalesce(frozen, 0),
    json_extract(situation, '$.title'), json_extract(situation, '$.ci'),
    json_extract(situation, '$.review'),
    CASE WHEN ending NOT NULL THEN NULL WHEN needs_you NOT NULL THEN 'you'
        WHEN waking OR frozen OR asked OR errand NOT NULL THEN 'agent'
        ELSE json_extract(situation, '$.waits_for') END
"""
_RECORDS = ", ".join(
    f"coalesce({name}, 'null')" for name in ("options", "last_delivery", "needs_you", "last_turn")
)
_QUERY = f"""
    SELECT printf('[%s,%s,%s,%s]', {_RECORDS}), {_PLAIN}
    FROM watches JOIN destinations ON key = destination LEFT JOIN (
        SELECT watch, sum(wakes AND NOT frozen) AS waking, sum(NOT wakes AND NOT frozen) AS riding,
            sum(frozen) AS frozen
        FROM news GROUP BY watch
    ) ON watch = watches.id
"""
_UNFINISHED = "(ended_at IS NULL OR watch NOT NULL)"


def _select(db: Connection, rest: str, values: Sequence[object] = ()) -> list[Summary]:
    rows = db.execute(f"{_QUERY} {rest}", values).fetchall()
    records = json.loads(f"[{','.join(row[0] for row in rows)}]")
    return [Summary(*row[1:], *its) for row, its in zip(rows, records, strict=True)]


def of_watch(db: Connection, watch_id: str) -> Summary:
    return _select(db, "WHERE watches.id = ?", [watch_id])[0]


def unfinished(db: Connection) -> list[Summary]:
    """Those that need their owner, the other live ones, and those that have ended with news still to send."""
    return _select(db, f"WHERE {_UNFINISHED} ORDER BY needs_you IS NULL, ended_at NOT NULL, created_at DESC")


def finished(db: Connection, most: int) -> list[Summary]:
    return _select(db, f"WHERE NOT {_UNFINISHED} ORDER BY ended_at DESC LIMIT ?", [most])


def riders(db: Connection, watch_id: str, most: int) -> list[str]:
    query = "SELECT text FROM news WHERE watch = ? AND NOT wakes AND NOT frozen ORDER BY id DESC LIMIT ?"
    return [row[0] for row in db.execute(query, (watch_id, most))]


def count_finished(db: Connection) -> int:
    query = "SELECT count(*) FROM watches WHERE ended_at NOT NULL AND id NOT IN (SELECT watch FROM news)"
    return int(db.execute(query).fetchone()[0])
