"""One try at a T3 thread."""

from contextlib import suppress
from copy import deepcopy

from t3poll.destinations.protocol import (
    Accepted,
    Command,
    Hold,
    Memo,
    Outcome,
    Rejected,
    Uncertain,
)
from t3poll.destinations.t3.holds import follows_error, hold_for, note_try
from t3poll.destinations.t3.lookout import lookout
from t3poll.support.errors import T3pollError
from t3poll.support.web import NoAnswer
from t3poll.t3.route import Route
from t3poll.t3.server import Server
from t3poll.t3.shell import DIALECTS, UnknownProtocol, has_message
from t3poll.t3.threads import Thread


class ThreadDelivery:
    def __init__(self, route: Route, thread_id: str) -> None:
        self._lookout = lookout(route)
        self._thread_id = thread_id
        self._ready: tuple[Server, Thread] | None = None

    def hold(self, memo: Memo) -> Hold | None:
        # A shared read is good enough to go on waiting. It may predate the memo, so it never changes that.
        if thread := self._lookout.recent(self._thread_id):
            trial = deepcopy(memo)
            if (hold := hold_for(thread, trial)) and trial == memo:
                return hold
        try:
            server, thread = self._lookout.look(self._thread_id)
        except UnknownProtocol as error:
            return Hold(str(error))
        hold = hold_for(thread, memo)
        self._ready = None if hold else (server, thread)
        return hold

    def send(self, command: Command, memo: Memo) -> Outcome:
        assert self._ready, "send follows a hold that gave None"
        outcome = _deliver(*self._ready, command)
        if isinstance(outcome, Accepted) and follows_error(memo):
            note_try(memo, None)
            with suppress(T3pollError):
                note_try(memo, self._lookout.look(self._thread_id)[1].last_message_at)
        return outcome


def _deliver(server: Server, thread: Thread, command: Command) -> Outcome:
    try:
        # T3's receipts stop a repeat, but an upgrade may have left them in the old database.
        if command.attempts and has_message(server, thread.id, command.message_id):
            return Accepted()
        outcome = DIALECTS[thread.protocol].dispatch(server, thread, command)
        if isinstance(outcome, Rejected) and has_message(server, thread.id, command.message_id):
            return Accepted()
    except NoAnswer as error:
        return Uncertain(str(error))
    return outcome
