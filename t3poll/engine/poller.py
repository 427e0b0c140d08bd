"""What a poll reads. One read serves every watch of a pull request."""

import threading
from dataclasses import dataclass

from t3poll.engine import schedule
from t3poll.engine.poll_outcome import Poll, record_failure, record_poll
from t3poll.engine.prober import Prober
from t3poll.github.access import Access
from t3poll.github.budget import CORE
from t3poll.github.client import Client
from t3poll.github.failures import Unreadable
from t3poll.github.fingerprint import ALL_PARTS, Fingerprint, Part, moved_parts
from t3poll.github.reader import Reader
from t3poll.github.reference import stored_reference
from t3poll.ledger import watches
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.support import clock

_EARLY = 0.001  # The schedule rounds its times.
_READ_AGAIN = "read again"


@dataclass(frozen=True)
class _Connection:
    client: Client
    prober: Prober


class Poller:
    def __init__(self, ledger: Database, cache: Cache) -> None:
        self._ledger = ledger
        self._cache = cache
        self._connections: dict[str, _Connection] = {}
        self._connecting = threading.Lock()
        self._reading: dict[tuple[str, str], object] = {}

    def poll(self, watch_id: str) -> list[Watch] | None:
        """The watches that were served. None if another poll is reading that pull request right now."""
        with self._ledger.read() as db:
            watch = watches.get(db, watch_id)
        if watch is None or watch.ending:
            return []
        pull, claim = (watch.access, watch.node_id), object()
        if self._reading.setdefault(pull, claim) is not claim:
            return None
        try:
            return self._poll_if_due(watch)
        finally:
            del self._reading[pull]

    def keep_only(self, access_ids: set[str]) -> None:
        for access_id in self._connections.keys() - access_ids:
            self._connections.pop(access_id).client.close()

    def close(self) -> None:
        self.keep_only(set())

    def _poll_if_due(self, watch: Watch) -> list[Watch]:
        now = clock.now() + _EARLY
        with self._ledger.read() as db:
            # Only these are judged: one that registers from here on has a newer baseline than this read.
            group = watches.sharing_reads_with(db, watch)
            in_fleet = watches.count_pulls(db, watch.access, schedule.FLEET_SIZE + 1) > schedule.FLEET_SIZE
        if not any(member.id == watch.id and member.due <= now for member in group):
            return []
        try:
            poll = self._read_with_any_token(group, now, in_fleet=in_fleet)
        except Exception as error:
            record_failure(self._ledger, group, error, now, in_fleet=in_fleet)
        else:
            record_poll(self._ledger, group, poll)
        return group

    def _read_with_any_token(self, group: list[Watch], now: float, *, in_fleet: bool) -> Poll:
        connection = self._connect(group[0].access)
        connection.client.notice_new_token()
        try:
            return self._read(connection, group, now, in_fleet=in_fleet)
        except Unreadable:
            if not connection.client.notice_new_token(after_failure=True):
                raise
            return self._read(connection, group, now, in_fleet=in_fleet)

    def _connect(self, access_id: str) -> _Connection:
        if connection := self._connections.get(access_id):
            return connection
        with self._connecting:
            if access_id not in self._connections:
                client = Client(Access.load(access_id), self._cache, polling=True)
                self._connections[access_id] = _Connection(client, Prober(self._ledger, client))
            return self._connections[access_id]

    def _read(self, connection: _Connection, group: list[Watch], now: float, *, in_fleet: bool) -> Poll:
        client, first = connection.client, min(group, key=lambda watch: watch.tick_at)
        must_judge = any(_must_judge(watch, now) for watch in group)
        sweep_due = any(watch.sweep_at <= now for watch in group)
        # A fleet's full reads give way to reads of what is known to have changed.
        sweep = sweep_due and (not in_fleet or client.budget.has_slack())
        ticked = first.tick_at <= now
        fingerprint = connection.prober.fingerprint(first) if in_fleet and ticked else None
        moved = frozenset[Part]()
        if fingerprint is not None:
            moved = moved.union(*(moved_parts(watch.fingerprint, fingerprint) for watch in group))

        parts = moved
        if not in_fleet or must_judge or any(watch.nudged_at > watch.last_poll for watch in group):
            parts = ALL_PARTS
        elif sweep:
            # The fingerprint has no blind spot in the pull request itself, whose ETag any star moves.
            parts |= {Part.FEEDBACK, Part.CI}
        reading = snapshot = None
        if parts:
            client.budget.pace(CORE)
            reference = stored_reference(first.url)
            reading = Reader(client, reference, parts=parts, full=sweep, node_id=first.node_id).poll()
            if must_judge or any(watch.version != reading.version for watch in group):
                snapshot = reading.snapshot()
        return Poll(
            at=now,
            in_fleet=in_fleet,
            ticked=ticked or not in_fleet,
            swept=sweep,
            version=reading.version if reading else None,
            snapshot=snapshot,
            fingerprint=_to_store(first.fingerprint, fingerprint, unexplained=bool(moved) and not snapshot),
        )


def _must_judge(watch: Watch, now: float) -> bool:
    timer_ran_out = any(moment is not None and moment <= now for moment in (watch.look_at, watch.expires_at))
    return timer_ran_out or watch.failures > 0 or watch.problem_told or watch.outage_told


def _to_store(before: Fingerprint, after: Fingerprint | None, *, unexplained: bool) -> Fingerprint | None:
    """REST can lag behind GraphQL. A move that the read did not show gets one more read."""
    if not (after and unexplained) or _READ_AGAIN in before:
        return after
    has_moved = after.keys() <= before.keys() and any(before[part] != after[part] for part in after)
    return before | {_READ_AGAIN: ""} if has_moved else after
