"""Huey's consumer, with a scheduler that follows the ledger and workers that sleep until there is work."""

import logging
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from huey.consumer import Consumer, Scheduler, Worker

from t3poll.engine import consumer
from t3poll.engine.installation import own_installation
from t3poll.engine.upkeep import Upkeep
from t3poll.ledger import owed
from t3poll.ledger.database import NewerLedger
from t3poll.support import clock
from t3poll.support.errors import T3pollError
from tasks.agenda import Agenda
from tasks.storage import naive_utc

logger = logging.getLogger("huey.t3poll")

WORKERS = 16  # Most only wait for a reply.
_LOOK_EVERY = 0.25  # For another process's commit. Waking for it is most of an idle consumer's CPU.
_CHECK_EVERY = 2.0  # For whatever no commit announces.
_TAKE_OVER_LIMIT = 90


class _LifoSemaphore:
    """Wakes the worker that fell asleep last. Taking turns, each would grow a stack and a heap of its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sleepers: list[threading.Event] = []
        self._unclaimed = 0

    def acquire(self) -> None:
        with self._lock:
            if self._unclaimed:
                self._unclaimed -= 1
                return
            self._sleepers.append(woken := threading.Event())
        woken.wait()

    def release(self, count: int) -> None:
        with self._lock:
            while count and self._sleepers:
                self._sleepers.pop().set()
                count -= 1
            self._unclaimed += count


class _Worker(Worker):
    def __init__(self, owner: "LedgerConsumer", **options: Any) -> None:
        super().__init__(**options)
        self.owner = owner

    def loop(self, now: Any = None) -> None:
        agenda = self.owner.agenda
        try:
            task = agenda.take(self.owner.workers)
            if task is None:
                self.owner.work.acquire()
                return
            try:
                self.huey.execute(task, naive_utc(clock.now()))
            finally:
                agenda.finish(task)
        except (T3pollError, sqlite3.Error, OSError) as error:
            logger.error("%s", error)  # The scheduler's next check mends the queue.
            self.stop_flag.wait(1)


class _Scheduler(Scheduler):
    def __init__(self, owner: "LedgerConsumer", **options: Any) -> None:
        super().__init__(**options)
        self.owner = owner
        self._version: int | None = None
        self._check_at = 0.0
        self._next_due: float | None = None

    def loop(self, now: Any = None) -> None:
        agenda = self.owner.agenda
        try:
            self._follow_ledger(agenda)
            self._release_due_tasks(agenda)
        except NewerLedger as error:
            self.owner.leave(str(error))
        except (T3pollError, sqlite3.Error, OSError) as error:
            logger.error("%s", error)
            self._check_at = 0.0
            self.stop_flag.wait(1)
        until_due = _LOOK_EVERY if self._next_due is None else self._next_due - clock.now()
        agenda.changed.wait(max(0.0, min(_LOOK_EVERY, until_due)))

    def _follow_ledger(self, agenda: Agenda) -> None:
        version, check = agenda.ledger.others_version(), time.monotonic() >= self._check_at
        if check:
            self._check_at = time.monotonic() + _CHECK_EVERY
            self.owner.check_surroundings()
        if check or version != self._version:
            self._version = version
            agenda.reconcile()
            agenda.changed.set()

    def _release_due_tasks(self, agenda: Agenda) -> None:
        if not agenda.changed.is_set() and (self._next_due is None or self._next_due > clock.now()):
            return
        agenda.changed.clear()
        with agenda.lock:
            self._next_due = self.huey.storage.next_due()
            if self._next_due is not None and self._next_due <= clock.now():
                self.huey.enqueue_scheduled(naive_utc(clock.now()))
                self._next_due = self.huey.storage.next_due()
            pending = self.huey.pending_count()
            if pending:
                self.owner.work.release(min(pending, self.owner.workers))
            elif self._next_due is None and not agenda.running:
                self.owner.leave_if_nothing_is_owed()


class LedgerConsumer(Consumer):
    def __init__(self, huey: Any, *, on_demand: bool = False, **options: Any) -> None:
        self.agenda: Agenda = huey.agenda
        self.upkeep = Upkeep(self.agenda.ledger, self.agenda.cache, self.agenda.poller)
        self.work = _LifoSemaphore()
        self.worker_class, self.scheduler_class = partial(_Worker, self), partial(_Scheduler, self)
        self._on_demand = on_demand
        self._was_stopped = False
        self._installation = own_installation()  # Now, since it can change while a predecessor leaves.
        self._lock = consumer.consumer_lock()
        options |= {
            "workers": max(WORKERS, options.get("workers", 0)),
            "worker_type": "thread",
            "periodic": False,
            "graceful_signal": "TERM",
            "shutdown_timeout": 2,
        }
        super().__init__(huey, **options)
        # Private to Huey, which has no option for it: how often the idle main thread looks for a signal.
        self._stop_flag_timeout = 1

    def run(self) -> None:
        """As `huey_consumer` calls it: in the foreground, in place of a consumer that a client started."""
        try:
            if (other := consumer.running()) and other.foreground:
                raise T3pollError(
                    f"A consumer already runs in the foreground (pid {other.pid}).", "End it first."
                )
            self.serve(take_over=True, report_ready=lambda: None)
        except T3pollError as error:
            sys.exit(f"t3poll: {error}")

    def serve(self, *, take_over: bool, report_ready: Callable[[], None]) -> None:
        with self.agenda.ledger.read():
            pass  # One that cannot read the ledger must not displace one that can.
        # A moment's wait, since a client that looks at the lock holds it for a moment.
        if not self._claim(0.5) and not (take_over and self._succeed(report_ready)):
            raise T3pollError("Another consumer holds this state folder.")
        report_ready()
        super().run()
        # The lock goes with the process. Until then, let a send finish rather than be repeated.
        if not self._was_stopped:
            self.stop(graceful=True)

    def _claim(self, seconds: float) -> bool:
        if not self._lock.acquire(seconds):
            return False
        try:
            consumer.announce(self._installation, foreground=not self._on_demand)
        except OSError as error:
            logger.error("%s", error)
        return True

    def _succeed(self, report_ready: Callable[[], None]) -> bool:
        successor = consumer.successor_lock()
        if not successor.acquire(0.5):
            return False
        try:
            report_ready()
            return self._claim(_TAKE_OVER_LIMIT)
        finally:
            successor.release()

    def stop(self, graceful: bool = False) -> None:
        self._was_stopped = True
        self.stop_flag.set()
        self.work.release(self.workers)
        self.agenda.changed.set()
        super().stop(graceful)

    def leave(self, reason: str) -> None:
        logger.warning("Leaving: %s", reason)
        self.stop_flag.set()

    def check_surroundings(self) -> None:
        if self.agenda.ledger.was_removed():
            self.leave("the ledger was removed.")
        elif consumer.successor_lock().is_held():
            self.leave("another consumer takes over.")
        else:
            self.huey.storage.reopen_if_removed()
            self.upkeep.run_what_is_due()

    def leave_if_nothing_is_owed(self) -> None:
        if not self._on_demand:
            return
        self.upkeep.forget_secrets()
        with self.agenda.ledger.write() as db:
            # Inside the transaction, so that a racing `watch` is either seen here or finds the lock free.
            if not owed.anything(db):
                self.stop_flag.set()
                self._lock.release()
