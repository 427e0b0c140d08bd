"""Keeping Huey's queue and schedule equal to what the ledger says is owed."""

import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from t3poll.engine.delivery import deliver
from t3poll.engine.follow_up import follow_up
from t3poll.engine.poller import Poller
from t3poll.ledger import owed
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import open_ledger
from t3poll.support import clock, retry
from t3poll.support.errors import T3pollError
from tasks.shares import Shares
from tasks.storage import naive_utc

logger = logging.getLogger("huey.t3poll")

_NAMESPACE = uuid.UUID("0b6f1c52-93a7-4d0e-8f44-5a2e7c9d1b38")


class Agenda:
    def __init__(self, huey: Any, *, poll: Any, deliver: Any, follow_up: Any, notify: Any) -> None:
        self.ledger = open_ledger()
        self.cache = Cache()
        self.poller = Poller(self.ledger, self.cache)
        self.changed = threading.Event()  # The schedule has; the scheduler should look.
        self.running: set[str] = set()  # Or waiting for a share of the workers.
        # Held from reading the ledger to writing the schedule, so that no older view overwrites a newer.
        self.lock = threading.RLock()
        self._huey = huey
        self._shares = Shares()
        self._owed = (
            (poll, owed.polls),
            (deliver, owed.deliveries),
            (follow_up, owed.follow_ups),
            (notify, owed.notifications),
        )
        # For when the ledger itself cannot record a wait: id → failures, and the monotonic time to wait for.
        self._setbacks: dict[str, tuple[int, float]] = {}

    def take(self, workers: int) -> Any:
        """The next task whose id is not being worked on already. One that is past its share is set aside."""
        with self.lock:
            while not (task := self._shares.take(workers)) and (data := self._huey.storage.take()):
                queued = self._huey.deserialize_task(data)
                if (key := queued.args[0]) not in self.running:
                    with self.ledger.read() as db:
                        self._shares.add(queued, owed.counterpart(db, key))
                    self.running.add(key)
            return task

    def finish(self, task: Any) -> None:
        """Schedule the task's next run. That is all that makes a watch recur."""
        with self.lock:
            self._shares.release(task)
            self.running.discard(task.args[0])
            self.reconcile(task.args[0])

    def poll(self, watch_id: str) -> None:
        with self._surviving(watch_id):
            served = self.poller.poll(watch_id)
            if served is None:
                self._setbacks[watch_id] = (0, time.monotonic() + 1)
            elif served:
                # This is where a poll that found news enqueues its delivery.
                self.reconcile(*{key for watch in served for key in (watch.id, watch.destination)})

    def deliver(self, destination: str) -> None:
        with self._surviving(destination):
            deliver(self.ledger, destination)

    def follow_up(self, key: str) -> None:
        """It is in no hurry, so the scheduler's regular check is what enqueues it."""
        with self._surviving(key):
            follow_up(self.ledger, key.removeprefix(owed.FOLLOW_UP))

    def notify(self, key: str) -> None:
        from t3poll.engine.notify import notify_next  # Most consumers never need it.

        with self._surviving(key):
            notify_next(self.ledger)

    def reconcile(self, *ids: str) -> None:
        """Enqueue what is owed and missing, and remove what is no longer owed: of `ids`, or of all."""
        with self.lock:
            wanted: dict[str, tuple[Any, float]] = {}
            with self.ledger.read() as db:
                for task, dues in self._owed:
                    for only in ids or (None,):
                        wanted |= {key: (task, due) for key, due in dues(db, only).items()}
            wrong = (set(ids) or self._wrong(wanted)) - self.running
            if wrong:
                self._huey.storage.replace([self._entry(key, wanted.get(key)) for key in wrong])
                self.changed.set()

    def _wrong(self, wanted: dict[str, tuple[Any, float]]) -> set[str]:
        contents = self._huey.storage.contents()
        counts = Counter(key for key, _ in contents)
        right = {
            key
            for key, due in contents
            if key in wanted
            and counts[key] == 1
            and (due is None or abs(due - wanted[key][1]) < clock.ROUNDING)
        }
        return (wanted.keys() | counts.keys()) - right

    def _entry(self, key: str, owed_task: tuple[Any, float] | None) -> tuple[str, bytes | None, float]:
        if owed_task is None:
            self._setbacks.pop(key, None)
            return key, None, 0.0
        wrapper, due = owed_task
        if key in self._setbacks:
            due = max(due, clock.now() + self._setbacks[key][1] - time.monotonic())
        task = wrapper.s(key, id=str(uuid.uuid5(_NAMESPACE, key)))
        task.eta = naive_utc(due)  # Given to `s`, it would be read as local time.
        return key, self._huey.serialize_task(task), due

    @contextmanager
    def _surviving(self, key: str) -> Iterator[None]:
        """A full disk, a locked ledger or a bug of ours: the work stays owed, and is tried again."""
        failures = self._setbacks.pop(key, (0, 0.0))[0] + 1
        try:
            yield
        except Exception as error:
            logger.error("%s failed: %s", key, error, exc_info=not isinstance(error, T3pollError))
            self._setbacks[key] = (failures, time.monotonic() + retry.after_delivery_failure(failures))
