"""What a poll reads. One read serves every watch of a pull request."""

import threading
from dataclasses import dataclass, replace

from t3poll.engine import schedule
from t3poll.engine.outlook import glance, outlook_of
from t3poll.engine.poll_outcome import Poll, record_failure, record_poll
from t3poll.engine.prober import Prober
from t3poll.engine.schedule import Fleet
from t3poll.github.access import Access
from t3poll.github.budget import CORE
from t3poll.github.client import Client
from t3poll.github.failures import Unreadable
from t3poll.github.fingerprint import ALL_PARTS, Fingerprint, Part, Probe, moved_parts, once_read
from t3poll.github.merge_facts import resolving_would_not_show
from t3poll.github.reader import Reader
from t3poll.github.reading import Reading
from t3poll.github.reference import stored_reference
from t3poll.ledger import unsent, watches
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.news.snapshot import Resource
from t3poll.support import clock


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
        now = clock.now() + clock.ROUNDING
        with self._ledger.read() as db:
            # Only these are judged: one that registers from here on has a newer baseline than this read.
            group = watches.sharing_reads_with(db, watch)
            if not any(member.id == watch.id and member.due <= now for member in group):
                return []
            fleet = schedule.fleet_of(db, watch.access, now)
        try:
            poll = self._read_with_any_token(group, now, fleet)
        except Exception as error:
            record_failure(self._ledger, group, error, now, fleet)
        else:
            record_poll(self._ledger, group, poll)
        return group

    def _read_with_any_token(self, group: list[Watch], now: float, fleet: Fleet | None) -> Poll:
        connection = self._connect(group[0].access)
        connection.client.notice_new_token()

        def read() -> Poll:
            if fleet:
                return _read_in_fleet(connection, group, now, fleet)
            return self._read_alone(connection.client, group, now)

        try:
            poll = read()
        except Unreadable:
            if not connection.client.notice_new_token(after_failure=True):
                raise
        else:
            refused = isinstance(poll.trouble, Unreadable) and not group[0].needs_token
            if not (refused and connection.client.notice_new_token(after_failure=True)):
                return poll
        return read()

    def _connect(self, access_id: str) -> _Connection:
        if connection := self._connections.get(access_id):
            return connection
        with self._connecting:
            if access_id not in self._connections:
                client = Client(Access.load(access_id), self._cache, polling=True)
                self._connections[access_id] = _Connection(client, Prober(self._ledger, client))
            return self._connections[access_id]

    def _read_alone(self, client: Client, group: list[Watch], now: float) -> Poll:
        sweep = any(watch.sweep_at <= now for watch in group)
        poll = Poll(at=now, fleet=None, ticked=True, swept=sweep, fingerprint={})
        client.budget.pace(CORE)
        reader, parts = _reader(client, group[0], full=sweep), set(ALL_PARTS)
        keys = {key for watch in group for key in schedule.glances_due(watch, now)}
        if keys and not sweep and all(_may_glance(watch, now) for watch in group):
            with self._ledger.read() as db:
                wake_waits = any(unsent.would_wake(db, watch.id) for watch in group)
            if not (parts := glance(reader, keys, group, wake_waits=wake_waits)):
                return poll
            if any(_is_making_sure(watch, now) for watch in group):
                parts |= ALL_PARTS
        reading = reader.poll(parts)
        poll = _with_reading(poll, reading, group)
        outdated = (watch for watch in group if poll.snapshot or watch.outlook is None)
        return replace(poll, outlooks={watch.id: outlook_of(reading, watch) for watch in outdated})


def _read_in_fleet(connection: _Connection, group: list[Watch], now: float, fleet: Fleet) -> Poll:
    client, first = connection.client, min(group, key=lambda watch: watch.tick_at)
    # Full reads give way to reads of what is known to have changed.
    sweep = any(watch.sweep_at <= now for watch in group) and client.budget.has_slack()
    probe = connection.prober.probe(first) if first.tick_at <= now else None
    poll = Poll(at=now, fleet=fleet, ticked=probe is not None, swept=sweep)

    parts: set[Part] = set()
    whole_is_due = fleet.reads_whole and any(schedule.is_whole_read_due(watch, now) for watch in group)
    if whole_is_due or any(_needs_whole_read(watch, now) for watch in group):
        parts |= ALL_PARTS
    if probe:
        parts = parts.union(*(moved_parts(watch.fingerprint, probe.fingerprint) for watch in group))
    if sweep:
        # Any star moves the ETag of the pull request itself, so that is held against the fingerprint instead.
        parts |= {Part.FEEDBACK, Part.CI}
    if not (parts or any(watch.error or (probe and watch.awaits_base) for watch in group)):
        return poll

    client.budget.pace(CORE)
    reading = _reader(client, first, full=sweep).poll(parts)
    fingerprint = _to_store(first, probe, reading, parts, now)
    if probe and (fingerprint.keys() != ALL_PARTS or reading.trouble):
        fleet = fleet.slowest()  # Each tick will be a read.
    return replace(_with_reading(poll, reading, group), fleet=fleet, fingerprint=fingerprint)


def _reader(client: Client, watch: Watch, *, full: bool) -> Reader:
    return Reader(client, stored_reference(watch.url), full=full, node_id=watch.node_id)


def _with_reading(poll: Poll, reading: Reading, group: list[Watch]) -> Poll:
    base_fresh_for = min(watch.options.interval for watch in group) / 2
    if any(watch.awaits_base for watch in group):
        reading = reading.with_base(fresh_for=base_fresh_for)
    version, snapshot = reading.version, None
    if any(watch.version != version or _must_judge(watch, poll.at) for watch in group):
        # The rules remember the step of each failure that they have seen, unless they doubted that read.
        with_steps = any(_is_making_sure(w, poll.at) or not reading.has_the_ci_of(w.version) for w in group)
        snapshot = reading.snapshot(base_fresh_for=base_fresh_for, with_steps=with_steps)
    return replace(poll, version=version, snapshot=snapshot, trouble=reading.trouble)


def _must_judge(watch: Watch, now: float) -> bool:
    timer_ran_out = any(moment is not None and moment <= now for moment in (watch.look_at, watch.expires_at))
    return timer_ran_out or watch.failures > 0 or watch.problem_told or watch.outage_told


def _needs_whole_read(watch: Watch, now: float) -> bool:
    return _must_judge(watch, now) or watch.nudged_at > watch.last_poll


def _may_glance(watch: Watch, now: float) -> bool:
    reminds = watch.remind_at is not None and watch.tried_at < watch.remind_at <= now
    whole = _needs_whole_read(watch, now) or schedule.is_whole_read_due(watch, now) or reminds
    return watch.outlook is not None and not (whole or watch.error)


def _is_making_sure(watch: Watch, now: float) -> bool:
    """Such a rule takes each snapshot for evidence, so no list in it may come from the cache."""
    return watch.look_at is not None and watch.look_at < now + watch.options.interval


def _to_store(
    watch: Watch, probe: Probe | None, reading: Reading, read: set[Part], now: float
) -> Fingerprint:
    """A part that is left out of it is read at the next tick."""
    before = watch.fingerprint
    unsure = Resource.MERGE_FACTS in reading.unread or resolving_would_not_show(
        reading.pull, reading.merge_facts
    )
    if probe:
        unsure = unsure or not probe.agrees_with(reading.pull)
        lag = schedule.gap(watch, now) - clock.ROUNDING
        return once_read(
            before, probe.fingerprint, watch.tick_at, lag=lag, unsure=[Part.PULL] if unsure else []
        )
    # Between two ticks, the pull request may have come from a lagging server, with nothing to show that.
    return {part: mark for part, mark in before.items() if not (part == Part.PULL and Part.PULL in read)}
