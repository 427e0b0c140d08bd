"""The record of each wake that went to an agent's session. `list` loads this, so it imports little.

A turn is a folder named for its command: `turn.json`, the agent's events in `events.jsonl`, the CLI's
stderr and unparsed lines in `debug.log`, and a lock. Only the lock's holder changes those.
"""

import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from t3poll.agents.state_files import KEPT_SECONDS, by_age, home, session_file
from t3poll.destinations.agent.route import SessionRoute
from t3poll.destinations.protocol import DeniedCall, TurnView
from t3poll.support import clock
from t3poll.support.files import private_file, read_private, write_private
from t3poll.support.locks import Lock
from t3poll.support.stored import Format
from t3poll.support.text import counted, one_line

KEPT_TURNS = 1000
CUT_OFF = "The process that followed it was killed."

_TURN = Format("the record of a turn")
_EVENT = Format("the events of a turn")


class TurnState(StrEnum):
    STARTING = "starting"  # Nothing has left t3poll.
    SENDING = "sending"  # The message may have arrived.
    REFUSED = "refused"  # It is known to be absent.
    DELIVERED = "delivered"  # An open session has it, and shows the turn itself.
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"  # It arrived, and the turn ended badly.


@dataclass(frozen=True, kw_only=True)
class TurnRecord:
    command_id: str
    name: str  # PROVIDER:SESSION.
    route: SessionRoute
    text: str
    marker: str  # A line of `text` that no other message has.
    started_at: float
    state: TurnState = TurnState.STARTING
    posted_to: int | None = None  # The process that had the session open.
    sent_at: float | None = None
    missed_at: float | None = None  # When it was first found neither arrived nor on its way.
    was_missed: bool = False  # An open session was handed it, and may have run it unseen.
    misses: int = 0  # How many of the tries before it were.
    cli: int | None = None  # The process of a resumed turn, which began at `sent_at`.
    mode: str | None = None
    unattended: bool = False
    was_granted: bool = False  # By `wake`, which may also take a session out of planning.
    cause: str = "failed"  # Of its error, as an `Error` event has it.
    ended_at: float | None = None
    error: str | None = None
    denied: Sequence[DeniedCall] = ()
    usage: Mapping[str, object] | None = None
    cost: Mapping[str, object] | None = None

    def posted(self, pid: int) -> Self:
        return replace(self, state=TurnState.SENDING, posted_to=pid, sent_at=clock.now())

    def resumed(self, cli: int, mode: str) -> Self:
        return replace(self, state=TurnState.SENDING, cli=cli, sent_at=clock.now(), mode=mode)

    def running(self) -> Self:
        return replace(self, state=TurnState.RUNNING)

    def finished(self, usage: Mapping[str, object] | None, cost: Mapping[str, object] | None) -> Self:
        return replace(self, state=TurnState.FINISHED, ended_at=clock.now(), cli=None, usage=usage, cost=cost)

    def stopped_by(self, error: str) -> Self:
        """A message that was being sent stays in doubt."""
        after = {TurnState.STARTING: TurnState.REFUSED, TurnState.RUNNING: TurnState.FAILED}
        return replace(self, state=after.get(self.state, self.state), error=error)


def folder(command_id: str) -> Path:
    return home() / "turns" / quote(command_id, safe="").replace(".", "%2E")


def save(turn: TurnRecord) -> TurnRecord:
    fields = _TURN.stamped(asdict(turn) | {"route": turn.route.stored()})
    write_private(folder(turn.command_id) / "turn.json", json.dumps(fields))
    return turn


def read(command_id: str) -> TurnRecord | None:
    try:
        fields = _TURN.opened(json.loads(read_private(folder(command_id) / "turn.json")))
    except FileNotFoundError:
        return None
    fields.update(state=TurnState(fields["state"]), route=SessionRoute.opened(fields["route"]))
    return TurnRecord(**fields)


def latest(name: str) -> TurnRecord | None:
    """The newest turn of the session PROVIDER:SESSION."""
    try:
        return read(read_private(session_file("latest", name)))
    except FileNotFoundError:
        return None


def make_latest(turn: TurnRecord) -> None:
    write_private(session_file("latest", turn.name), turn.command_id)


def mark_reported(turn: TurnRecord) -> None:
    """The delivery has been told whether the wake arrived."""
    private_file(folder(turn.command_id) / "reported")


def was_reported(turn: TurnRecord) -> bool:
    return (folder(turn.command_id) / "reported").exists()


def mark_stopped(turn: TurnRecord) -> None:
    """Its CLI is about to be ended on purpose. A signal could not say so on Windows."""
    private_file(folder(turn.command_id) / "stopped")


def was_stopped(turn: TurnRecord) -> bool:
    return (folder(turn.command_id) / "stopped").exists()


def lock_of(command_id: str) -> Path:
    return folder(command_id) / "lock"


def event_line(event: Mapping[str, object]) -> str:
    return json.dumps(_EVENT.stamped(event))


def events(command_id: str, offset: int = 0) -> tuple[list[dict[str, Any]], int]:
    """The events written since `offset`, and the offset from which to go on."""
    try:
        with (folder(command_id) / "events.jsonl").open("rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    whole = data[: data.rfind(b"\n") + 1]
    return [_EVENT.opened(json.loads(line)) for line in whole.splitlines()], offset + len(whole)


def outcome(command_id: str) -> TurnView | None:
    """How the turn stands or ended. None if this command never went to an agent, or was pruned."""
    # Before the read, so that a turn which ends just now is not taken for killed.
    working = Lock(lock_of(command_id)).is_held()
    if not (turn := read(command_id)):
        return None
    if turn.state == TurnState.SENDING and was_reported(turn):  # It arrived, and the model has yet to speak.
        turn = replace(turn, state=TurnState.RUNNING)
    if turn.state == TurnState.RUNNING and not working:
        turn = replace(turn, state=TurnState.FAILED, error=CUT_OFF)
    debug_log = folder(command_id) / "debug.log"
    return {
        "state": str(turn.state),
        "summary": _summary(turn),
        "session": turn.name,
        "mode": turn.mode,
        "started_at": clock.iso(turn.started_at),
        "ended_at": clock.iso(turn.ended_at) if turn.ended_at else None,
        "error": turn.error,
        "denied": list(turn.denied),
        "usage": turn.usage,
        "cost": turn.cost,
        "debug_log": str(debug_log) if debug_log.exists() else None,
    }


def _summary(turn: TurnRecord) -> str:
    sentence = {
        TurnState.STARTING: "The wake is about to be sent",
        TurnState.SENDING: "The wake was sent, and is not yet in the session",
        TurnState.REFUSED: "The wake did not reach the session, and its news is kept",
        TurnState.DELIVERED: "The open session took the wake, and shows the turn itself",
        TurnState.RUNNING: "The turn is running",
        TurnState.FINISHED: "The turn finished",
        TurnState.FAILED: "The turn failed",
    }[turn.state]
    if turn.denied:
        tools = ", ".join(dict.fromkeys(call["tool"] for call in turn.denied))
        sentence += f", with {counted(len(turn.denied), 'tool call')} denied ({one_line(tools, 100)})"
    return f"{sentence}: {turn.error.rstrip('.')}." if turn.error else f"{sentence}."


def prune(live_names: Collection[str]) -> None:
    """A live session's newest turn always stays: it is what keeps a frozen command from going twice."""
    needed = {folder(turn.command_id) for name in live_names if (turn := latest(name))}
    needed |= {session_file("latest", name) for name in live_names}
    for kind in ("turns", "latest", "running", "room"):
        for rank, (age, path) in enumerate(by_age(home() / kind)):
            if (rank >= KEPT_TURNS or age > KEPT_SECONDS) and path not in needed:
                if not path.is_dir():
                    if kind != "room" or not Lock(path).is_held():
                        path.unlink(missing_ok=True)
                elif not Lock(path / "lock").is_held():
                    shutil.rmtree(path, ignore_errors=True)
