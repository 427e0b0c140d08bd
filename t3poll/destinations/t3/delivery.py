"""One try at a T3 thread."""

import threading
from contextlib import suppress
from copy import deepcopy
from functools import cache

from t3poll.destinations.protocol import (
    Accepted,
    Command,
    Hold,
    Memo,
    Outcome,
    Rejected,
    Uncertain,
)
from t3poll.destinations.t3.holds import ThreadMemo, follows_error, hold_for, note_try, thread_memo
from t3poll.support import clock
from t3poll.support.errors import T3pollError
from t3poll.support.web import NoAnswer
from t3poll.t3.route import Route, connect
from t3poll.t3.server import T3Server
from t3poll.t3.shell import DIALECTS, UnknownProtocol, has_message, read_threads
from t3poll.t3.threads import Message, NotDispatched, Thread

SHARED_FOR = 3.0
FORGET_AFTER = 30.0


class ThreadDelivery:
    def __init__(self, route: Route, thread_id: str) -> None:
        self._reads = _shared_reads(route)
        self._thread_id = thread_id
        self._ready: tuple[T3Server, Thread] | None = None

    def hold(self, memo: Memo) -> Hold | None:
        with thread_memo(memo) as opened:
            return self._hold(opened)

    def _hold(self, memo: ThreadMemo) -> Hold | None:
        # A shared read is good enough to go on waiting. It may predate the memo, so it never changes that.
        if thread := self._reads.recent(self._thread_id):
            trial = deepcopy(memo)
            if (hold := hold_for(thread, trial)) and trial == memo:
                return hold
        try:
            server, thread = self._reads.look(self._thread_id)
        except UnknownProtocol as error:
            return Hold(str(error))
        hold = hold_for(thread, memo)
        self._ready = None if hold else (server, thread)
        return hold

    def send(self, command: Command, memo: Memo) -> Outcome:
        assert self._ready, "send follows a hold that gave None"
        outcome = _deliver(*self._ready, command)
        with thread_memo(memo) as opened:
            if isinstance(outcome, Accepted) and follows_error(opened):
                note_try(opened, None)
                with suppress(T3pollError):
                    note_try(opened, self._reads.look(self._thread_id)[1].last_message_at)
        return outcome


def _deliver(server: T3Server, thread: Thread, command: Command) -> Outcome:
    message = Message(
        command_id=command.command_id,
        message_id=command.message_id,
        text=command.text,
        created_at=command.created_at,
    )
    try:
        # T3's receipts stop a repeat, but an upgrade may have left them in the old database.
        if command.attempts and has_message(server, thread.id, message.message_id):
            return Accepted()
        try:
            return Accepted(DIALECTS[thread.protocol].dispatch(server, thread, message))
        except NotDispatched as error:
            return Accepted() if has_message(server, thread.id, message.message_id) else Rejected(str(error))
    except NoAnswer as error:
        return Uncertain(str(error))


class _SharedReads:
    """One read of the shell serves each thread that waits on a server once: who asks again gets a newer."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._lock = threading.Lock()
        self._asked_at: dict[str, float] = {}
        self._unclaimed: dict[str, tuple[float, Thread]] = {}

    def recent(self, thread_id: str) -> Thread | None:
        """What another destination's read has just seen of the thread."""
        with self._lock:
            now = self._asked_at[thread_id] = clock.now()
            read_at, thread = self._unclaimed.pop(thread_id, (now, None))
        return thread if 0 <= now - read_at < SHARED_FOR else None

    def look(self, thread_id: str) -> tuple[T3Server, Thread]:
        now = clock.now()
        with self._lock:
            self._asked_at = {id: at for id, at in self._asked_at.items() if abs(now - at) < FORGET_AFTER}
            wanted = {thread_id, *self._asked_at}
        server = connect(self._route)
        threads = read_threads(server, wanted)
        with self._lock:
            self._unclaimed = {id: (now, thread) for id, thread in threads.items() if id != thread_id}
        return server, threads[thread_id]


@cache
def _shared_reads(route: Route) -> _SharedReads:
    return _SharedReads(route)
