"""The times that a poll sets on a watch. The ledger works out from them when it is due."""

import math
import random
import zlib
from typing import NamedTuple

from t3poll.github.fingerprint import BATCH
from t3poll.github.reader import PULL
from t3poll.ledger import watches
from t3poll.ledger.database import Connection
from t3poll.ledger.watches import Watch
from t3poll.news.notices import OUTAGE_LIMIT, UNREADABLE_LIMIT
from t3poll.support import retry

# Requests an interval, for one pull request. A whole read is also one of each kind of glance.
_WHOLE_READ = 8
_GLANCES_AT_PULL = 6
_GLANCES_AT_LISTS = 27  # While it is busy. The lists that can change next share them.
_FEWEST_GLANCES = 4

# Requests an interval, for one token. Past it, fingerprints decide what is read.
MOST_REQUESTS = 120
_SHARE_OF_WHOLE_READS = 2 / 3
_USUAL_INTERVAL = 60

# With one batch of fingerprints a tick, how many times more often a fleet ticks than at its slowest.
_HASTE = 6
_HASTE_WHILE_BUSY = 2
_LAST_READ_GAP = 10.0


class Fleet(NamedTuple):
    """The pull requests of one token, where glancing at each would take too many requests."""

    batches: int  # Of fingerprints, for all of them.
    reads_whole: bool  # They are few enough for a whole read of each, every interval.

    def slowest(self) -> "Fleet":
        return self._replace(batches=_HASTE)


def fleet_of(db: Connection, access: str, now: float) -> Fleet | None:
    batches = math.ceil(watches.count_pulls(db, access, _HASTE * BATCH) / BATCH)
    if batches == _HASTE:
        return Fleet(batches, reads_whole=False)
    whole_reads = glances = 0.0
    for interval, busy in watches.paces(db, access, now):
        # A long interval asks for fewer requests a minute. Whoever chose a short one wants more of them.
        weight = min(1, _USUAL_INTERVAL / interval)
        kinds = (_GLANCES_AT_PULL, _GLANCES_AT_LISTS) if busy else (_GLANCES_AT_PULL,)
        whole_reads += weight * _WHOLE_READ
        glances += weight * sum(min(times, interval) - 1 for times in kinds)
    reads_whole = whole_reads <= _SHARE_OF_WHOLE_READS * MOST_REQUESTS
    return None if reads_whole and whole_reads + glances < MOST_REQUESTS else Fleet(batches, reads_whole)


def gap(watch: Watch, now: float) -> float:
    """Between ticks at their slowest."""
    return watch.options.busy_gap if now < watch.busy_until else watch.options.interval


def next_tick(watch: Watch, now: float, fleet: Fleet | None) -> float:
    if fleet:
        haste = _HASTE_WHILE_BUSY if now < watch.busy_until else _HASTE
        # It ticks together, so that one request takes the fingerprints of many.
        return _next_multiple(max(1, gap(watch, now) * min(1, fleet.batches / haste)), 0, now)
    steps = _glance_gaps(watch, now).values() or [gap(watch, now)]
    return min(_next_multiple(step, _phase(watch), now) for step in steps)


def glances_due(watch: Watch, now: float) -> set[str]:
    return {key for key, step in _glance_gaps(watch, now).items() if _came(watch, step, watch.tried_at, now)}


def next_whole_read(watch: Watch, after: float) -> float:
    return _next_multiple(watch.options.interval, _phase(watch), after)


def is_whole_read_due(watch: Watch, now: float) -> bool:
    return _came(watch, watch.options.interval, watch.last_poll, now)


def next_sweep(watch: Watch, now: float) -> float:
    return _next_multiple(watch.options.sweep_gap, _phase(watch), now)


def sweep_put_off(watch: Watch, now: float) -> float:
    """After a poll that was no full read."""
    return watch.sweep_at if watch.sweep_at > now else now + random.uniform(0.2, 1) * watch.options.interval


def next_retry(watch: Watch, now: float, not_before: float | None, fleet: Fleet | None) -> float:
    if not_before is not None:
        retry_at = not_before + random.random()
    elif watch.expires_at <= now:
        retry_at = now + retry.after_poll_failure(watch.failures, min(gap(watch, now), _LAST_READ_GAP))
    else:
        retry_at = now + retry.after_poll_failure(watch.failures, gap(watch, now))
    if fleet:  # Alone, it would pay for a batch of fingerprints by itself.
        retry_at = next_tick(watch, retry_at, fleet)
    deadlines = (problem_at(watch), outage_at(watch), last_try_at(watch))
    return min([retry_at, *(deadline for deadline in deadlines if deadline > now)])


def problem_at(watch: Watch) -> float:
    """When a failure that only a person can mend is told."""
    if watch.unreadable_since is None or watch.problem_told:
        return math.inf
    return watch.unreadable_since + UNREADABLE_LIMIT


def outage_at(watch: Watch) -> float:
    """When a failure that should have passed by itself is told."""
    if watch.failing_since is None or watch.outage_told or watch.problem_told:
        return math.inf
    return watch.failing_since + OUTAGE_LIMIT


def last_try_at(watch: Watch) -> float:
    """When a failing watch expires: on time, unless it had only just begun to fail."""
    if watch.failing_since is None:
        return math.inf
    patience = min(max(watch.options.sweep_gap, 60), UNREADABLE_LIMIT)
    return max(watch.expires_at, watch.failing_since + patience)


def _glance_gaps(watch: Watch, now: float) -> dict[str, float]:
    """Each divides the interval, so that the whole read falls on a glance. None is under a second."""
    if watch.outlook is None:
        return {}
    times = {}
    if now < watch.busy_until:
        shared = 1 + (_GLANCES_AT_LISTS - 1) // max(1, watch.outlook.requests)
        times = dict.fromkeys(watch.outlook.versions, max(_FEWEST_GLANCES, shared))
    times[PULL] = _GLANCES_AT_PULL
    return {key: max(1, watch.options.interval / count) for key, count in times.items()}


def _phase(watch: Watch) -> float:
    """Each pull request has its own, so that their reads are spread out. All its watches share it."""
    return zlib.crc32(watch.node_id.encode()) / 2**32 * watch.options.sweep_gap


def _came(watch: Watch, step: float, since: float, now: float) -> bool:
    """Whether one of the pull request's moments that are `step` apart has come between the two."""
    return _next_multiple(step, _phase(watch), since) != _next_multiple(step, _phase(watch), now)


def _next_multiple(step: float, phase: float, now: float) -> float:
    return (math.floor((now + 0.01 - phase) / step) + 1) * step + phase
