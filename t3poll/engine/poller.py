"""What a poll reads. One read serves every watch of a pull request."""

import threading
from dataclasses import dataclass, replace

from t3poll.engine import schedule
from t3poll.engine.poll_outcome import Poll, record_failure, record_poll
from t3poll.engine.prober import Prober
from t3poll.github.access import Access
from t3poll.github.budget import CORE
from t3poll.github.client import Client
from t3poll.github.failures import Unreadable
from t3poll.github.fingerprint import ALL_PARTS, Fingerprint, Part, Probe, moved_parts, once_read
from t3poll.github.merge_facts import resolving_would_not_show
from t3poll.github.reader import Reader
from t3poll.github.reading import Reading
from t3poll.github.reference import stored_reference
from t3poll.ledger import watches
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.news.snapshot import Resource
from t3poll.support import clock

_EARLY = 0.001  # The schedule rounds its times.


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
            poll = _read(connection, group, now, in_fleet=in_fleet)
        except Unreadable:
            if not connection.client.notice_new_token(after_failure=True):
                raise
        else:
            refused = isinstance(poll.trouble, Unreadable) and not group[0].needs_token
            if not (refused and connection.client.notice_new_token(after_failure=True)):
                return poll
        return _read(connection, group, now, in_fleet=in_fleet)

    def _connect(self, access_id: str) -> _Connection:
        if connection := self._connections.get(access_id):
            return connection
        with self._connecting:
            if access_id not in self._connections:
                client = Client(Access.load(access_id), self._cache, polling=True)
                self._connections[access_id] = _Connection(client, Prober(self._ledger, client))
            return self._connections[access_id]


def _read(connection: _Connection, group: list[Watch], now: float, *, in_fleet: bool) -> Poll:
    client, first = connection.client, min(group, key=lambda watch: watch.tick_at)
    must_judge = any(_must_judge(watch, now) for watch in group)
    # A fleet's full reads give way to reads of what is known to have changed.
    sweep = any(watch.sweep_at <= now for watch in group) and (not in_fleet or client.budget.has_slack())
    ticked = first.tick_at <= now or not in_fleet
    probe = connection.prober.probe(first) if in_fleet and ticked else None
    poll = Poll(at=now, in_fleet=in_fleet, ticked=ticked, swept=sweep)

    parts: set[Part] = set()
    if not in_fleet or must_judge or any(watch.nudged_at > watch.last_poll for watch in group):
        parts |= ALL_PARTS
    if probe:
        parts = parts.union(*(moved_parts(watch.fingerprint, probe.fingerprint) for watch in group))
    if sweep:
        # Any star moves the ETag of the pull request itself, so that is held against the fingerprint instead.
        parts |= {Part.FEEDBACK, Part.CI}
    awaits_base = any(watch.awaits_base for watch in group)
    if not (parts or (awaits_base and ticked) or any(watch.error for watch in group)):
        return poll

    client.budget.pace(CORE)
    reference, base_fresh_for = stored_reference(first.url), first.options.interval / 2
    reading = Reader(client, reference, parts=frozenset(parts), full=sweep, node_id=first.node_id).poll()
    if awaits_base:
        reading = reading.with_base(fresh_for=base_fresh_for)
    version = reading.version
    is_new = must_judge or any(watch.version != version for watch in group)
    return replace(
        poll,
        version=version,
        snapshot=reading.snapshot(base_fresh_for=base_fresh_for) if is_new else None,
        trouble=reading.trouble,
        fingerprint=_to_store(first.fingerprint, probe, reading, parts),
    )


def _must_judge(watch: Watch, now: float) -> bool:
    timer_ran_out = any(moment is not None and moment <= now for moment in (watch.look_at, watch.expires_at))
    return timer_ran_out or watch.failures > 0 or watch.problem_told or watch.outage_told


def _to_store(before: Fingerprint, probe: Probe | None, reading: Reading, read: set[Part]) -> Fingerprint:
    """A part that is left out of it is read at the next tick."""
    unsure = Resource.MERGE_FACTS in reading.unread or resolving_would_not_show(
        reading.pull, reading.merge_facts
    )
    if probe:
        unsure = unsure or not probe.agrees_with(reading.pull)
        return once_read(before, probe.fingerprint, unsure=[Part.PULL] if unsure else [])
    # Between two ticks, the pull request may have come from a lagging server, with nothing to show that.
    return {part: mark for part, mark in before.items() if not (part == Part.PULL and Part.PULL in read)}
