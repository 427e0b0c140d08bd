"""Fingerprints for a fleet: the first poll of a tick takes a batch, and the others find theirs there."""

import threading

from t3poll.github.client import Client
from t3poll.github.fingerprint import BATCH, Fingerprint, take_fingerprints
from t3poll.ledger import watches
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.support import clock

_FRESH_FOR = 30.0


class Prober:
    def __init__(self, ledger: Database, client: Client) -> None:
        self._ledger = ledger
        self._client = client
        self._lock = threading.Lock()
        self._taken: dict[str, tuple[float, Fingerprint]] = {}

    def fingerprint(self, watch: Watch) -> Fingerprint:
        """Taken at this tick or later."""
        if (ready := self._ready(watch)) is not None:
            return ready
        with self._lock:
            if (ready := self._ready(watch)) is not None:
                return ready
            now = clock.now()
            self._taken = {
                node: entry for node, entry in self._taken.items() if 0 <= now - entry[0] < _FRESH_FOR
            }
            with self._ledger.read() as db:
                waiting = watches.pulls_at_tick(db, watch.access, now)
            others = [node for node in waiting if self._taken.get(node, (0.0,))[0] < watch.tick_at]
            batch = list(dict.fromkeys([watch.node_id, *others]))[:BATCH]
            fingerprints = take_fingerprints(self._client, batch)
            self._taken |= {node: (now, fingerprint) for node, fingerprint in fingerprints.items()}
            return fingerprints[watch.node_id]

    def _ready(self, watch: Watch) -> Fingerprint | None:
        taken_at, fingerprint = self._taken.get(watch.node_id, (0.0, {}))
        return fingerprint if max(watch.tick_at, watch.tried_at) <= taken_at <= clock.now() else None
