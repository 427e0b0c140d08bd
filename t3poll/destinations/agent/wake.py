"""The detached process of one wake. It posts to an open session, or resumes a closed one.

Each step is recorded before it is taken. Unless the turn shows that it arrived, `delivery` finds out.
"""

import os
import signal
import sys
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

from t3poll.agents import events
from t3poll.agents.runner import STOPPED, Turn
from t3poll.agents.session import Session
from t3poll.destinations.agent import room, turns
from t3poll.destinations.agent.delivery import SECRETS, obstacle_to_resume, session_at
from t3poll.destinations.agent.turns import TurnRecord, TurnState
from t3poll.destinations.protocol import DeniedCall
from t3poll.support import clock, processes
from t3poll.support.errors import T3pollError, explained
from t3poll.support.files import private_file
from t3poll.support.locks import locked

EVENTS_LIMIT = 2_000_000
DEBUG_LIMIT = 200_000
_DENIED_LIMIT = 50


class _Log:
    """A file that stops growing at its limit."""

    def __init__(self, path: Path, limit: int) -> None:
        self._path = private_file(path)
        self._room = limit - path.stat().st_size

    def add(self, line: str, *, always: bool = False) -> None:
        data = f"{line}\n".encode()
        self._room -= len(data)
        if self._room >= 0 or always:
            try:
                with self._path.open("ab") as file:
                    file.write(data)
            except OSError:
                self._room = -1  # A full disk is no reason to cut the agent off.


class Wake:
    def __init__(self, turn: TurnRecord) -> None:
        self._turn = turn

    def _save(self, turn: TurnRecord) -> None:
        self._turn = turns.save(turn)

    def deliver(self) -> None:
        try:
            with explained():
                self._deliver(session_at(self._turn.route, os.environ.get(SECRETS, "").split()))
        except T3pollError as error:
            self._save(self._turn.stopped_by(str(error)))

    def _deliver(self, session: Session) -> None:
        opened, folder = session.presence(), Path(self._turn.route.folder)
        if self._turn.state == TurnState.SENDING:
            if not opened:
                session.withdraw(self._turn.marker)
            return
        obstacle = opened.wait if opened else obstacle_to_resume(session, folder)
        if problem := self._turn.route.held or obstacle:
            raise T3pollError(problem)
        if opened:
            self._save(self._turn.posted(opened.pid))
            session.post(self._turn.text, opened)
        else:
            with room.taken(folder):
                self._resume(session, folder)

    def _resume(self, session: Session, folder: Path) -> None:
        adapter, at_watch = session.launch.adapter, self._turn.route.mode
        mode = adapter.narrower(at_watch, session.mode() or at_watch)
        unattended = self._turn.unattended and (self._turn.was_granted or not adapter.only_plans(mode))
        usual, mode = mode, adapter.unattended_mode(mode) if unattended else mode
        self._turn = replace(self._turn, unattended=unattended)
        debug = _Log(turns.folder(self._turn.command_id) / "debug.log", DEBUG_LIMIT)
        run = Turn(
            replace(session.launch, arguments=adapter.without_permissions(session.launch.arguments)),
            self._turn.text,
            folder=folder,
            mode=mode,
            session=session.id,
            unattended=unattended,
            on_start=lambda pid: self._save(self._turn.resumed(pid, mode)),
            on_debug=lambda source, line: debug.add(f"{source}: {line}"),
        )
        signal.signal(signal.SIGTERM, lambda *_: run.cancel())
        try:
            self._follow(run, session)
        finally:
            if mode != usual:
                with suppress(T3pollError):
                    session.restore_mode(usual)

    def _follow(self, run: Turn, session: Session) -> None:
        log = _Log(turns.folder(self._turn.command_id) / "events.jsonl", EVENTS_LIMIT)
        calls: dict[str, DeniedCall] = {}
        with closing(run.events()) as stream:
            for event in events.redacted(stream, session.launch.redact):
                if isinstance(event, events.Error) and turns.was_stopped(self._turn):
                    event = STOPPED
                is_last = isinstance(event, events.Done | events.Error)
                if isinstance(event, events.ToolEnd):
                    event = replace(event, output="\n".join(events.gist(event)))
                log.add(turns.event_line(events.as_json(event)), always=is_last)
                too_early = isinstance(event, events.SessionNamed) and session.is_named_early
                shows_arrival = not (too_early or isinstance(event, events.Error))
                if self._turn.state == TurnState.SENDING and shows_arrival:
                    self._save(self._turn.running())
                match event:
                    case events.ToolStart():
                        calls[event.id] = {"tool": event.name, "detail": event.detail}
                    case events.ToolEnd():
                        call = calls.pop(event.id, {"tool": "unknown", "detail": ""})
                        if event.status == "denied" and len(self._turn.denied) < _DENIED_LIMIT:
                            self._save(replace(self._turn, denied=[*self._turn.denied, call]))
                    case events.Done():
                        usage = asdict(event.usage) if event.usage else None
                        cost = asdict(event.cost) if event.cost else None
                        self._save(self._turn.finished(usage, cost))
                    case events.Error():
                        self._save(replace(self._turn, cli=None, ended_at=clock.now(), cause=event.cause))
                        if self._turn.state == TurnState.SENDING and session.has(self._turn.marker):
                            self._save(self._turn.running())
                        raise T3pollError(event.message)


def main(command_id: str) -> None:
    # A consumer that was killed may have started this twice. The record tells the second that it is late.
    with locked(turns.lock_of(command_id), patience=2) as held:
        processes.report_ready()
        turn = turns.read(command_id)
        if held and turn and turn.state in (TurnState.STARTING, TurnState.SENDING):
            Wake(turn).deliver()


if __name__ == "__main__":
    main(sys.argv[1])
