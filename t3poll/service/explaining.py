"""`log` and `queue`: what t3poll did, and what it is about to do."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

from t3poll.destinations.registry import turn_of
from t3poll.ledger import history
from t3poll.ledger.database import open_ledger
from t3poll.service.selecting import select_watches
from t3poll.support import clock
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_folder
from t3poll.support.processes import bare_environment, module_command, run_program


def log(target: str | None, folder: Path, most: int) -> dict[str, Any]:
    with closing(open_ledger()) as ledger:
        ids = None if target is None else [watch.id for watch in select_watches(ledger, target, folder)]
        with ledger.read() as db:
            rows = history.latest(db, ids, most + 1)
    entries = []
    for row in rows[-most:]:
        entry: dict[str, Any] = {"at": clock.iso(row.at), "watch": row.watch_id, "pr": row.url}
        entry |= {"kind": row.kind, "text": row.text}
        if row.command_id:
            entry["commandId"] = row.command_id
            if turn := turn_of(row.command_id):
                entry["turn"] = turn
        entries.append(entry)
    return {"entries": entries, "earlier": len(rows) > most}


def queue() -> dict[str, Any]:
    command, folder = module_command("tasks", "queue"), private_folder(state_home())
    answer = run_program(command, seconds=60, folder=folder, environment=bare_environment())
    if answer.returncode:
        raise T3pollError(f"The queue cannot be read: {answer.stderr.strip().rpartition(chr(10))[2]}")
    return dict(json.loads(answer.stdout))
