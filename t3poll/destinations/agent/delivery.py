"""The consumer's side: start a wake's process, and tell from the session's own history whether it arrived."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from t3poll.agents import traces
from t3poll.agents.registry import session_type
from t3poll.agents.running import calling_turn, end_turn_of
from t3poll.agents.session import MARKER, Session
from t3poll.destinations.agent import launches, room, turns, unattended
from t3poll.destinations.agent.route import SessionRoute
from t3poll.destinations.agent.turns import TurnRecord, TurnState
from t3poll.destinations.protocol import Accepted, Address, Command, Hold, Memo, Outcome, Rejected, Uncertain
from t3poll.support import clock, processes
from t3poll.support.errors import T3pollError, explained
from t3poll.support.locks import Lock, locked

SECRETS = "T3POLL_SECRETS"  # Carries them to the wake's process, so that no file need hold them.
MOST_SENDS = 4
PATIENCE = 4.0  # How long `send` waits to see the message arrive.
_SECOND_LOOK = 1.0
_QUEUE_LOOK = 10.0  # In a queue of any kind, where each look may start the CLI.
_SLOW_LOOK = 15.0  # At what only a person can mend.
_STALE_LOOK = 120.0
_GIVEN_UP = f"The wake was sent {MOST_SENDS} times and never showed in the session, so it is not sent again."
_UNSETTLED = (TurnState.STARTING, TurnState.SENDING)


class SessionDelivery:
    def __init__(self, address: Address) -> None:
        self._address = address
        self.route = SessionRoute.opened(address.route)

    @cached_property
    def session(self) -> Session:
        return session_at(self.route)

    def hold(self, memo: Memo) -> Hold | None:
        with explained():
            launches.confirm(self.route.launch)
            turn = turns.latest(self._address.name)
            if turn and not turns.was_reported(turn):
                # Its command is still frozen, and only `send` can settle that.
                verdict = self._verdict(turn)
                return verdict if isinstance(verdict, Hold) else None
            if self.route.held:
                return Hold(self.route.held, _SLOW_LOOK)
            if turn and is_active(turn):
                return Hold("The agent is still working on the last wake.", passes=True)
            if opened := self.session.presence():
                return Hold(opened.wait, passes=opened.is_busy) if opened.wait else None
            if obstacle := obstacle_to_resume(self.session, Path(self.route.folder)):
                return Hold(obstacle, _SLOW_LOOK)
            crowded = room.why_none(Path(self.route.folder))
            return Hold(crowded, _QUEUE_LOOK, passes=True) if crowded else None

    def send(self, command: Command, memo: Memo) -> Outcome:
        with explained():
            if not (turn := turns.read(command.command_id)):
                earlier = turns.latest(self._address.name)
                if earlier and not (earlier := self._put_aside(earlier)):
                    return Rejected("The agent is still busy with an earlier wake.")
                turn = self._record(command, earlier)
            turns.make_latest(turn)
            deadline, started = time.monotonic() + PATIENCE, False
            while not isinstance(verdict := self._verdict(turn), Accepted | Rejected):
                if verdict is None and not started:
                    started = self._start(turn, command.secrets())
                elif verdict is None or time.monotonic() > deadline:
                    turn = turns.read(turn.command_id) or turn
                    return Uncertain(
                        verdict.reason if verdict else turn.error or "The wake could not be started."
                    )
                time.sleep(0.05 if verdict is None or verdict.seconds < _QUEUE_LOOK else 0.5)
            turns.mark_reported(turn)
            return verdict

    def _put_aside(self, earlier: TurnRecord) -> TurnRecord | None:
        """The session's last turn as it ended, or None if it is under way. It may have been cancelled."""
        if isinstance(self._verdict(earlier), Hold):
            return None
        turns.mark_reported(earlier)
        with locked(turns.lock_of(earlier.command_id)) as held:
            earlier = turns.read(earlier.command_id) or earlier
            if not held or _cli_runs(earlier):
                return None
            if earlier.state in _UNSETTLED:
                earlier = turns.save(replace(earlier, state=TurnState.REFUSED))
        if earlier.state == TurnState.REFUSED:  # A broken CLI would leave one a minute.
            shutil.rmtree(turns.folder(earlier.command_id), ignore_errors=True)
        return earlier

    def _record(self, command: Command, earlier: TurnRecord | None) -> TurnRecord:
        # The marker also sets two wakes with the same words apart, of which Claude would drop the second.
        marker = f"{MARKER} {command.message_id}"
        # Claude puts the file named by `@path` into the prompt, with no permission check.
        text = re.sub(r"(?<![A-Za-z0-9])@", r"\\@", command.text.rstrip())
        # A power cut can take the record of an earlier try with it.
        was_sent = command.attempts and (self.session.is_queued(marker) or self.session.has(marker))
        adapter = self.session.launch.adapter
        turn = TurnRecord(
            command_id=command.command_id,
            name=self._address.name,
            route=self.route,
            text=f"{text}\n\n({marker})",
            marker=marker,
            started_at=clock.now(),
            unattended=adapter.can_be_unattended and (command.unattended or unattended.is_on(adapter)),
            was_granted=command.unattended,
            state=TurnState.SENDING if was_sent else TurnState.STARTING,
            misses=earlier.misses + earlier.was_missed
            if earlier and earlier.state == TurnState.REFUSED
            else 0,
        )
        return turns.save(turn)

    def _start(self, turn: TurnRecord, secrets: Sequence[str]) -> bool:
        with locked(turns.lock_of(turn.command_id)) as held:
            if held and (current := turns.read(turn.command_id)):
                turns.save(replace(current, route=self.route))  # `watch` may have been repeated since.
        log = turns.folder(turn.command_id) / "debug.log"
        environment = processes.bare_environment() | {SECRETS: " ".join(secrets)}
        if not processes.start_detached(
            f"{__package__}.wake", turn.command_id, log=log, environment=environment
        ):
            raise T3pollError("The wake's process did not start.", f"See {log}.")
        return True

    def _verdict(self, turn: TurnRecord) -> Accepted | Rejected | Hold | None:
        """None means that the turn needs a process to carry it on."""
        with locked(turns.lock_of(turn.command_id), patience=0) as held:
            turn = turns.read(turn.command_id) or turn
            if turn.state == TurnState.REFUSED:
                return Rejected(turn.error or "The wake did not reach the session.", turn.was_missed)
            if turn.state not in _UNSETTLED:
                return Accepted()
            if held and not _cli_runs(turn):
                return None if turn.state == TurnState.STARTING else self._settle(turn)
        is_resumed = turn.state == TurnState.SENDING and turn.posted_to is None
        if is_resumed and self.session.is_named_early and self.session.has(turn.marker):
            return Accepted()
        return Hold(f"{self.session.launch.adapter.title} is being woken.", 1)

    def _settle(self, turn: TurnRecord) -> Accepted | Rejected | Hold | None:
        """What became of a message that was sent, now that no process of ours is at work on it."""
        session, now = self.session, clock.now()
        # In the order in which a message moves, so that it cannot slip between two looks.
        queued, opened = session.is_queued(turn.marker), session.presence()
        if queued:
            title = session.launch.adapter.title
            return Hold(f"The wake is in {title}'s queue.", _QUEUE_LOOK, opened.is_busy) if opened else None
        arrived, posted = session.has(turn.marker), turn.posted_to is not None
        # Where nothing can tell, the wake counts as sent: a second turn is the worse mistake.
        arrived = arrived or not (session.has_history() or turn.error)
        if arrived and posted:
            turns.save(replace(turn, state=TurnState.DELIVERED, ended_at=now, error=None))
            return Accepted()
        if arrived:
            turns.save(
                replace(turn, state=TurnState.FAILED, ended_at=now, error=turn.error or "It was cut off.")
            )
            return Accepted()
        if posted:
            is_with_it = opened and opened.pid == turn.posted_to and not turn.error
            if opened and is_with_it and (reason := session.pending(opened, turn.sent_at or now)):
                return Hold(reason, passes=opened.is_busy)
            # Between a CLI's queue and its history a message is nowhere for a moment.
            if turn.missed_at is None or not 0 <= now - turn.missed_at < _STALE_LOOK:
                turn = turns.save(replace(turn, missed_at=now))
            if now - (turn.missed_at or now) < _SECOND_LOOK:
                return Hold("The wake has not shown up in the session.", _SECOND_LOOK)
        was_missed = posted and not turn.error and not session.turned_down(turn.sent_at or now)
        if was_missed and turn.misses + 1 >= MOST_SENDS:
            turns.save(replace(turn, state=TurnState.FAILED, ended_at=now, error=_GIVEN_UP, cause="given-up"))
            return Accepted()
        error = turn.error or "The session did not take the wake."
        turns.save(replace(turn, state=TurnState.REFUSED, ended_at=now, error=error, was_missed=was_missed))
        return Rejected(error, was_missed)


def session_at(route: SessionRoute, secrets: Sequence[str] = ()) -> Session:
    launch = replace(launches.load(route.launch), secrets=secrets)
    return session_type(launch.provider)(route.session, launch, route.host)


def obstacle_to_resume(session: Session, folder: Path) -> str | None:
    title = session.launch.adapter.title
    if not Path(session.launch.program).exists():
        return f"{title} is no longer at {session.launch.program}. Restore it, or repeat `watch`."
    if not folder.is_dir():
        return f"The session's folder is gone ({folder}). Restore it, or stop the watch."
    if not session.exists():
        return f"{title} no longer has this session. Restore it, or stop the watch."
    return session.obstacle()


def is_active(turn: TurnRecord) -> bool:
    return Lock(turns.lock_of(turn.command_id)).is_held() or _cli_runs(turn)


def running_turn(name: str, pr_url: str) -> TurnRecord | None:
    """The session's resumed turn about this pull request, unless the caller is that turn."""
    turn = turns.latest(name)
    if not (turn and _cli_runs(turn) and re.search(rf"{re.escape(pr_url)}\b", turn.text)):
        return None
    is_own = traces.is_ancestor(turn.cli) or ((own := calling_turn(os.environ)) and own.session == name)
    return None if is_own else turn


def interrupt(turn: TurnRecord) -> None:
    if turn.cli and _cli_runs(turn):
        turns.mark_stopped(turn)
        end_turn_of(turn.cli)


def _cli_runs(turn: TurnRecord) -> bool:
    """The CLI can outlive the process that follows it."""
    return turn.cli is not None and traces.runs(turn.cli, since=turn.sent_at)
