"""The consumer's housekeeping: tokens, credentials, old rows and the log."""

import logging
import os
import threading
from contextlib import suppress

from t3poll.destinations import registry
from t3poll.engine import consumer
from t3poll.engine.poller import Poller
from t3poll.engine.secrets import InUse, forget_unused, in_use
from t3poll.ledger import owed
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import Database
from t3poll.support import clock
from t3poll.support.errors import T3pollError

logger = logging.getLogger("huey.t3poll")

LOG_LIMIT = 1_000_000
_SLOW_CHORES_EVERY = 600


class Upkeep:
    def __init__(self, ledger: Database, cache: Cache, poller: Poller) -> None:
        self._ledger = ledger
        self._cache = cache
        self._poller = poller
        self._in_use: InUse | None = None
        self._slow_chores = threading.Thread()
        self._slow_chores_at = float("-inf")

    def run_what_is_due(self) -> None:
        with suppress(OSError):
            if consumer.log_path().stat().st_size > LOG_LIMIT:
                os.truncate(consumer.log_path(), 0)
        if self._cache.database.was_removed():
            self._cache.database.close()
        # Work that is owed must not wait for housekeeping that cannot be done.
        with suppress(T3pollError):
            owed.tidy_if_needed(self._ledger, clock.now())
            self.forget_secrets()
        # By the wall clock, since a credential runs out while a laptop sleeps too.
        if abs(clock.now() - self._slow_chores_at) > _SLOW_CHORES_EVERY and not self._slow_chores.is_alive():
            self._slow_chores_at = clock.now()
            self._slow_chores = threading.Thread(target=self._do_slow_chores, daemon=True)
            self._slow_chores.start()

    def forget_secrets(self) -> None:
        with self._ledger.read() as db:
            if in_use(db) == self._in_use:
                return
        self._in_use = forget_unused(self._ledger)
        self._poller.keep_only(self._in_use.accesses)

    def _do_slow_chores(self) -> None:
        try:
            self._cache.prune()
            needed = forget_unused(self._ledger)  # For what goes by age.
        except (T3pollError, OSError) as error:
            logger.error("%s", error)
            return
        for failure in registry.upkeep(needed.addresses):
            logger.error("%s", failure)
