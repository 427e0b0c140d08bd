"""One read of the shell for all the destinations that wait on a server."""

import threading
from functools import cache

from t3poll.support import clock
from t3poll.t3.route import Route, connect
from t3poll.t3.server import Server
from t3poll.t3.shell import read_threads
from t3poll.t3.threads import Thread

SHARED_FOR = 3.0
FORGET_AFTER = 30.0


class Lookout:
    """A read serves each waiting thread once, so whoever asks again gets a newer one."""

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

    def look(self, thread_id: str) -> tuple[Server, Thread]:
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
def lookout(route: Route) -> Lookout:
    return Lookout(route)
