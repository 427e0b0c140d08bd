"""Fingerprints for a fleet: the first poll of a tick takes a batch, and the others find theirs there."""

import threading

from t3poll.github.client import Client
from t3poll.github.failures import TooSlow
from t3poll.github.fingerprint import BATCH, Probe, probe
from t3poll.ledger import watches
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.support import clock

_FRESH_FOR = 30.0
_GROWS_AFTER = 30 * 60  # Seldom, since a query that times out costs extra points.


class Prober:
    def __init__(self, ledger: Database, client: Client) -> None:
        self._ledger = ledger
        self._client = client
        self._lock = threading.Lock()
        self._taken: dict[str, tuple[float, Probe]] = {}
        self._batch_size = BATCH
        self._resized_at = 0.0

    def probe(self, watch: Watch) -> Probe:
        """Taken at this tick or later."""
        if ready := self._ready(watch):
            return ready
        with self._lock:
            if ready := self._ready(watch):
                return ready
            now = clock.now()
            self._taken = {
                node: entry for node, entry in self._taken.items() if 0 <= now - entry[0] < _FRESH_FOR
            }
            with self._ledger.read() as db:
                waiting = watches.pulls_at_tick(db, watch.access, now)
            others = [node for node in waiting if self._taken.get(node, (0.0,))[0] < watch.tick_at]
            probes = self._take_batch(list(dict.fromkeys([watch.node_id, *others])), now)
            self._taken |= {node: (now, each) for node, each in probes.items()}
            return probes[watch.node_id]

    def _take_batch(self, nodes: list[str], now: float) -> dict[str, Probe]:
        """A batch that times out is halved."""
        if abs(now - self._resized_at) > _GROWS_AFTER:
            self._batch_size, self._resized_at = min(BATCH, 2 * self._batch_size), now
        size = self._batch_size
        while True:
            try:
                probes = probe(self._client, nodes[:size])
            except TooSlow:
                size = min(size, len(nodes)) // 2
                continue
            # If not even one works, the size was not the cause.
            if size < self._batch_size and any(each.fingerprint for each in probes.values()):
                self._batch_size, self._resized_at = size, now
            return probes

    def _ready(self, watch: Watch) -> Probe | None:
        taken_at, taken = self._taken.get(watch.node_id, (0.0, None))
        return taken if max(watch.tick_at, watch.tried_at) <= taken_at <= clock.now() else None
