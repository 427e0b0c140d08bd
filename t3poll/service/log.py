"""`log`: why each wake was sent and each change was not."""

from contextlib import closing
from pathlib import Path
from typing import NotRequired, TypedDict

from t3poll.destinations import registry
from t3poll.destinations.protocol import TurnView
from t3poll.ledger import history
from t3poll.ledger.database import open_ledger
from t3poll.service.targets import select_watches
from t3poll.support import clock


class LogEntry(TypedDict):
    at: str
    watch: str
    pr: str
    kind: str
    text: str
    commandId: NotRequired[str]
    turn: NotRequired[TurnView]


class LogResult(TypedDict):
    entries: list[LogEntry]
    earlier: bool


def log(target: str | None, folder: Path, most: int) -> LogResult:
    with closing(open_ledger()) as ledger:
        ids = None if target is None else [watch.id for watch in select_watches(ledger, target, folder)]
        with ledger.read() as db:
            entries = history.latest(db, ids, most + 1)
    return LogResult(entries=list(map(_shown, entries[-most:])), earlier=len(entries) > most)


def _shown(entry: history.Entry) -> LogEntry:
    shown = LogEntry(
        at=clock.iso(entry.at), watch=entry.watch_id, pr=entry.url, kind=entry.kind.value, text=entry.text
    )
    if entry.command_id:
        shown["commandId"] = entry.command_id
        if turn := registry.turn_of(entry.command_id):
            shown["turn"] = turn
    return shown
