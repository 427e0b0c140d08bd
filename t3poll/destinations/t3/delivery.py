"""One try at a T3 thread."""

import threading
from copy import deepcopy
from functools import cache
from pathlib import Path

from t3poll.destinations.protocol import (
    Accepted,
    Activity,
    Command,
    Conversation,
    Hold,
    Memo,
    Outcome,
    Rejected,
    Uncertain,
)
from t3poll.destinations.t3.holds import ThreadMemo, activity_of, hold_for, thread_memo
from t3poll.news.message import is_wake
from t3poll.support import clock
from t3poll.support.web import NoAnswer, is_loopback
from t3poll.t3.route import Route, connect
from t3poll.t3.server import T3Server
from t3poll.t3.shell import (
    DIALECTS,
    UnknownProtocol,
    has_message,
    latest_messages,
    project_folder,
    read_threads,
)
from t3poll.t3.threads import Message, NotDispatched, Thread

SHARED_FOR = 3.0
FORGET_AFTER = 90.0
_TURNS_READ = 31  # Enough to see whether a person wrote among the wakes that pause a watch.


class ThreadDelivery:
    def __init__(self, route: Route, thread_id: str) -> None:
        self._route = route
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
        return _deliver(*self._ready, command)

    def folder(self) -> Path | None:
        assert self._ready, "it follows a hold that gave None"
        server, thread = self._ready
        if not is_loopback(server.origin):
            return None
        folder = thread.worktree or self._reads.folder_of(server, thread.project_id)
        return Path(folder) if folder else None

    def activity(self) -> Activity:
        return activity_of(self._reads.recent(self._thread_id) or self._reads.look(self._thread_id)[1])

    def conversation(self) -> Conversation:
        said = latest_messages(connect(self._route), self._thread_id, _TURNS_READ)[::-1]
        words = (each.text for each in said if each.role == "assistant" and each.text)
        written = (
            each.created_at.timestamp() for each in said if each.role == "user" and not is_wake(each.text)
        )
        return Conversation(next(words, None), next(written, None))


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
        self._folders: dict[str, str | None] = {}

    def folder_of(self, server: T3Server, project_id: str) -> str | None:
        if project_id not in self._folders:
            self._folders[project_id] = project_folder(server, project_id)
        return self._folders[project_id]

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
