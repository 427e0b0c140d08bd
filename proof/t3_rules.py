"""The hold and retry rules against a real T3. They run in this process, whose clock can be moved."""

import uuid
from dataclasses import replace

from proof.sandbox import check, until
from proof.t3_server import RealT3
from t3poll.destinations import registry
from t3poll.destinations.protocol import Accepted, Activity, Command, Doing, Hold, Memo, Outcome, Rejected
from t3poll.destinations.t3 import T3Thread
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.t3 import rpc
from t3poll.t3.route import choose_route, connect


class _Trial:
    """A new thread, and a destination for it."""

    def __init__(self, server: RealT3, title: str) -> None:
        self.thread = server.add_thread(title)
        self._address = T3Thread.bind(self.thread, Caller(), "https://github.com/acme/widgets/pull/1")
        self._memo: Memo = {}

    def reason(self) -> str:
        hold = registry.reach(self._address).hold(self._memo)
        return hold.reason if hold else ""

    def activity(self) -> Activity:
        return registry.reach(self._address).activity()

    def send(self, command: Command | None = None) -> Hold | Outcome:
        destination = registry.reach(self._address)
        return destination.hold(self._memo) or destination.send(command or _command(), self._memo)


def _command() -> Command:
    ids = {"command_id": str(uuid.uuid4()), "message_id": str(uuid.uuid4())}
    return Command(text="[t3poll] News", created_at=clock.now(), attempts=0, **ids)


def prove_rules(server: RealT3) -> None:
    _retries(server)
    _threads_set_aside(server)
    _failing_thread(server)
    _restart_during_an_approval(server)
    _socket(server)


def _retries(server: RealT3) -> None:
    trial, other, command = _Trial(server, "retries"), _Trial(server, "other"), _command()
    first = trial.send(command)
    until(lambda: not trial.reason(), "the turn to end")
    check(
        isinstance(first, Accepted) and trial.send(command) == first, "a repeat gets the first receipt", first
    )
    found = trial.send(replace(command, command_id="no receipt", attempts=1))
    check(found == Accepted(), "a retry whose receipt is gone finds its message", found)
    check(len(server.messages(trial.thread)) == 1, "neither adds a message")
    spent = other.send(replace(_command(), command_id=command.command_id))
    check(isinstance(spent, Rejected), "a spent command id is a rejection", spent)


def _threads_set_aside(server: RealT3) -> None:
    trial = _Trial(server, "set aside")
    server.dispatch("thread.snooze", threadId=trial.thread, snoozedUntil=clock.iso(clock.now() + 3600))
    check("snoozed" in trial.reason(), "a snoozed thread is held")
    server.dispatch("thread.archive", threadId=trial.thread)
    check("archived" in trial.reason(), "an archived thread is held")


def _failing_thread(server: RealT3) -> None:
    trial = _Trial(server, "failing")
    with server.turns("fail"):
        server.say(trial.thread, "Work.")
        server.await_status(trial.thread, "error")
        check(trial.activity().reason == "Scripted failure.", "a failed turn is seen, with its reason")
    check(isinstance(trial.send(), Accepted), "a thread in error takes a message")
    server.await_status(trial.thread, "ready")


def _restart_during_an_approval(server: RealT3) -> None:
    trial = _Trial(server, "approval")
    with server.turns("busy", "ask"):
        server.say(trial.thread, "Work.")
        until(lambda: "approval" in trial.reason(), "an approval to hold the thread")
        server.restart()
    until(lambda: trial.activity().doing is Doing.FAILED, "the restart to fail the turn")
    check(isinstance(trial.send(), Accepted), "a turn lost in a restart takes a message")
    server.await_status(trial.thread, "ready")
    until(lambda: not trial.reason(), "the lost approval to be passed over", 10)
    check(isinstance(trial.send(), Accepted), "its lost approval holds no later wake")


def _socket(server: RealT3) -> None:
    """0.0.42 has the socket of protocol 2, though not its commands."""
    archive = {"type": "thread.archive", "commandId": "socket", "threadId": server.add_thread("socket")}
    answer = rpc.call(connect(choose_route(Caller())), "orchestration.dispatchCommand", archive)
    check(answer["exit"]["_tag"] == "Success", "a call over the WebSocket is answered", answer)
