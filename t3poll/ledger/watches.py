"""Watches: their record, and finding them. `transitions` changes them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

from t3poll.ledger.follow_ups import Errand, Need, Sighting
from t3poll.ledger.limits import WAKES_UNANSWERED
from t3poll.news.items import Options, Situation, Standing
from t3poll.support.stored import Format


class Ending(StrEnum):
    COMPLETED = "completed"
    EXPIRED = "expired"
    STOPPED = "stopped"


class Receipt(NamedTuple):
    """For a wake that a destination accepted."""

    command_id: str
    message_id: str
    accepted_at: float
    sequence: int | None


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """What can change next, as it was when the pull request was last judged."""

    versions: dict[str, str]  # Of the pull request itself, and of the lists that are worth a glance.
    requests: int  # That a glance at those lists takes.
    ci_outline: str  # Empty unless CI is running.


@dataclass(frozen=True, kw_only=True)
class Watch:
    """A row of `watches`, field for column."""

    id: str
    registration: str  # New each time the watch begins, so that no earlier work can touch it.
    destination: str
    url: str
    host: str
    node_id: str
    number: int
    access: str
    options: Options
    head: str
    standing: Standing | None = None
    sent_standing: Standing | None = None  # As the agent was last told.
    situation: Situation | None = None
    judged_at: float = 0.0  # When that was last found to be so.
    created_at: float
    expires_at: float
    ended_at: float | None = None
    ending: Ending | None = None
    lapsed: int = 0
    by_hook: bool = False  # Nobody asked for it, so it follows whichever session pushes.

    due: float = 0.0  # Follows from the rest: see `due`.
    tick_at: float = 0.0  # The regular poll.
    sweep_at: float = 0.0  # The full read.
    look_at: float | None = None  # The read that a rule needs.
    retry_at: float | None = None  # While polls fail, in place of those three.
    remind_at: float | None = None
    nudged_at: float = 0.0  # When a webhook last asked for a read.
    in_fleet: bool = False
    awaits_base: bool = False  # A failure here is one there too, so the base is read as well.
    busy_until: float = 0.0
    clock_offset: float = 0.0  # Added to the time that the rules see, so that it never runs backwards.
    tried_at: float
    last_poll: float
    version: str  # Of the reading that was judged last.
    fingerprint: dict[str, str] = field(default_factory=dict)  # In a fleet.
    outlook: Outlook | None = None  # Otherwise.

    failures: int = 0
    error: str | None = None
    needs_token: bool = False
    failing_since: float | None = None  # A wait for a rate limit begins it only once the watch has expired.
    unreadable_since: float | None = None  # For a reason that only a person can mend.
    outage_told: bool = False
    problem_told: bool = False

    automatic_wakes: int = 0
    recent_wakes: tuple[float, ...] = ()
    last_delivery: Receipt | None = None
    unanswered_wakes: int = 0  # Since a person last said a word.
    asked: bool = False  # By `wake`, and the next judgement answers it.
    unattended: bool = False  # `wake` allowed that for the next turn.

    follow_at: float | None = None
    errand: Errand | None = None  # None once its turn is seen to have ended well.
    last_turn: Mapping[str, object] | None = None  # As `list` shows it, once it can no longer change.
    agent_seen: Sighting | None = None
    needs_you: Need | None = None
    notified: tuple[str, ...] = ()  # The keys of needs that are not told again.
    notify_at: float | None = None
    notify_tries: int = 0

    @property
    def is_paused(self) -> bool:
        return self.unanswered_wakes >= WAKES_UNANSWERED and not self.ending


class _JsonColumn(NamedTuple):
    format: Format
    to_fields: Callable[[Any], dict[str, Any]]
    from_fields: Callable[[dict[str, Any]], object]


def _record_column(what: str, record: Callable[..., object]) -> _JsonColumn:
    def from_fields(fields: dict[str, Any]) -> object:
        return record(**{name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()})

    return _JsonColumn(Format(what), asdict, from_fields)


def _list_column(what: str, name: str) -> _JsonColumn:
    return _JsonColumn(Format(what), lambda items: {name: items}, lambda fields: tuple(fields[name]))


_JSON_COLUMNS = {
    "options": _record_column("a watch's options", Options),
    "standing": _record_column("where a merge stands", Standing),
    "sent_standing": _record_column("where a merge stands", Standing),
    "fingerprint": _JsonColumn(Format("a fingerprint"), dict, dict),
    "outlook": _record_column("what can change next", Outlook),
    "recent_wakes": _list_column("the times of wakes", "at"),
    "situation": _record_column("whose move it is", Situation),
    "errand": _record_column("what a wake was for", Errand),
    "last_turn": _JsonColumn(Format("how a turn ended"), lambda turn: {"turn": turn}, lambda f: f["turn"]),
    "agent_seen": _record_column("what an agent was doing", Sighting),
    "needs_you": _record_column("what a watch needs", Need),
    "notified": _list_column("what was notified", "keys"),
    "last_delivery": _JsonColumn(Format("a receipt"), Receipt._asdict, lambda fields: Receipt(**fields)),
}
_FLAGS = (
    "by_hook",
    "in_fleet",
    "awaits_base",
    "needs_token",
    "outage_told",
    "problem_told",
    "asked",
    "unattended",
)


def _watch(row: Row) -> Watch:
    fields = dict(zip(row.keys(), row, strict=True))
    for name, column in _JSON_COLUMNS.items():
        fields[name] = fields[name] and column.from_fields(column.format.opened(json.loads(fields[name])))
    for name in _FLAGS:
        fields[name] = bool(fields[name])
    fields["ending"] = fields["ending"] and Ending(fields["ending"])
    return Watch(**fields)


def _stored(name: str, value: object) -> object:
    if value is not None and (column := _JSON_COLUMNS.get(name)):
        return json.dumps(column.format.stamped(column.to_fields(value)))
    return value


def _select(db: Connection, condition: str, *values: object) -> list[Watch]:
    return [_watch(row) for row in db.execute(f"SELECT * FROM watches WHERE {condition}", values)]


def get(db: Connection, watch_id: str) -> Watch | None:
    return next(iter(_select(db, "id = ?", watch_id)), None)


def reload(db: Connection, watch_id: str) -> Watch:
    watch = get(db, watch_id)
    assert watch
    return watch


def find(db: Connection, *, destination: str, host: str, node_id: str, number: int) -> Watch | None:
    condition = "destination = ? AND host = ? AND node_id = ? AND number = ?"
    return next(iter(_select(db, condition, destination, host, node_id, number)), None)


def with_prefix(db: Connection, prefix: str) -> list[Watch]:
    return _select(db, "substr(id, 1, ?) = ?", len(prefix), prefix)


def with_url(db: Connection, url: str) -> list[Watch]:
    return _select(db, "url = ? COLLATE NOCASE ORDER BY created_at DESC", url)


def sent_to(db: Connection, destination: str) -> list[Watch]:
    return _select(db, "destination = ?", destination)


def count_live(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM watches WHERE ended_at IS NULL").fetchone()[0])


def live(db: Connection) -> list[Watch]:
    return _select(db, "ended_at IS NULL ORDER BY created_at DESC")


def live_at(db: Connection, numbers: list[int], heads: list[str]) -> list[Watch]:
    among = "IN (SELECT value FROM json_each(?))"
    return _select(
        db, f"ended_at IS NULL AND (number {among} OR head {among})", json.dumps(numbers), json.dumps(heads)
    )


def unfinished(db: Connection) -> list[Watch]:
    """Live, or ended with news still to send."""
    finishing = _select(db, "id IN (SELECT watch FROM news) AND ended_at IS NOT NULL ORDER BY ended_at DESC")
    return live(db) + finishing


def finished(db: Connection, most: int) -> list[Watch]:
    condition = "ended_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM news WHERE watch = watches.id)"
    return _select(db, f"{condition} ORDER BY ended_at DESC LIMIT ?", most)


def sharing_reads_with(db: Connection, watch: Watch) -> list[Watch]:
    condition = "ended_at IS NULL AND access = ? AND node_id = ? AND number = ?"
    return _select(db, condition, watch.access, watch.node_id, watch.number)


def needing_token(db: Connection) -> list[Watch]:
    return _select(db, "ended_at IS NULL AND needs_token")


def next_to_notify(db: Connection) -> Watch | None:
    return next(iter(_select(db, "notify_at IS NOT NULL ORDER BY notify_at LIMIT 1")), None)


def count_pulls(db: Connection, access: str, most: int) -> int:
    pulls = "SELECT DISTINCT node_id FROM watches WHERE ended_at IS NULL AND access = ? LIMIT ?"
    return int(db.execute(f"SELECT count(*) FROM ({pulls})", (access, most)).fetchone()[0])


def paces(db: Connection, access: str, now: float) -> list[tuple[int, bool]]:
    """For each pull request that is read with this access: its shortest interval, and whether it is busy."""
    columns = "min(json_extract(options, '$.interval')), max(busy_until) > ?"
    query = f"SELECT {columns} FROM watches WHERE ended_at IS NULL AND access = ? GROUP BY node_id"
    return [(interval, bool(busy)) for interval, busy in db.execute(query, (now, access))]


def pulls_at_tick(db: Connection, access: str, now: float) -> list[str]:
    query = "SELECT node_id FROM watches WHERE ended_at IS NULL AND access = ? AND tick_at <= ? AND due <= ?"
    return [row[0] for row in db.execute(f"{query} ORDER BY due, id", (access, now, now))]


def accesses_in_use(db: Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT access FROM watches WHERE ended_at IS NULL")}


def write_all(db: Connection, watch: Watch) -> None:
    """For `transitions` alone. A watch that had this id is overwritten, and its news is kept."""
    columns = {name: _stored(name, value) for name, value in vars(watch).items()}
    afresh = ", ".join(f"{name} = :{name}" for name in columns if name != "id")
    db.execute(
        f"INSERT INTO watches ({', '.join(columns)}) VALUES (:{', :'.join(columns)}) "
        f"ON CONFLICT (id) DO UPDATE SET {afresh}",
        columns,
    )


def write_changes(db: Connection, before: Watch, after: Watch) -> None:
    """For `transitions` alone."""
    old = vars(before)
    if columns := {name: _stored(name, value) for name, value in vars(after).items() if value != old[name]}:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        db.execute(f"UPDATE watches SET {assignments} WHERE id = ?", [*columns.values(), before.id])


def told(db: Connection, watch_id: str) -> str:
    """What the rules remember. Only they can read it."""
    return str(db.execute("SELECT state FROM told WHERE watch = ?", (watch_id,)).fetchone()[0])


def set_told(db: Connection, watch_id: str, state: str) -> None:
    changed = "DO UPDATE SET state = excluded.state WHERE state != excluded.state"
    db.execute(f"INSERT INTO told VALUES (?, ?) ON CONFLICT (watch) {changed}", (watch_id, state))


def forget_told(db: Connection, watch_id: str) -> None:
    db.execute("DELETE FROM told WHERE watch = ?", (watch_id,))
