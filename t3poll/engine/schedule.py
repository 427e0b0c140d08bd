"""The times that a poll sets on a watch. The ledger works out from them when it is due."""

import math
import random
import zlib

from t3poll.ledger.watches import Watch
from t3poll.news.notices import OUTAGE_LIMIT, UNREADABLE_LIMIT
from t3poll.support import retry

FLEET_SIZE = 10  # Past this many pull requests on one token, fingerprints decide what is read.
_LAST_READ_GAP = 10.0


def gap(watch: Watch, now: float) -> float:
    return watch.options.busy_gap if now < watch.busy_until else watch.options.interval


def next_tick(watch: Watch, now: float, *, in_fleet: bool) -> float:
    step = gap(watch, now)
    # A fleet ticks together, so that one request takes the fingerprints of many.
    return _next_multiple(step, 0, now) if in_fleet else now + step


def next_sweep(watch: Watch, now: float) -> float:
    """Each pull request has a phase of its own, so that a fleet's full reads are spread out."""
    period = watch.options.sweep_gap
    return _next_multiple(period, zlib.crc32(watch.node_id.encode()) / 2**32 * period, now)


def sweep_put_off(watch: Watch, now: float) -> float:
    """After a poll that was no full read."""
    return watch.sweep_at if watch.sweep_at > now else now + random.uniform(0.2, 1) * watch.options.interval


def next_retry(watch: Watch, now: float, not_before: float | None, *, in_fleet: bool) -> float:
    if not_before is not None:
        retry_at = not_before + random.random()
    elif watch.expires_at <= now:
        retry_at = now + retry.after_poll_failure(watch.failures, min(gap(watch, now), _LAST_READ_GAP))
    else:
        retry_at = now + retry.after_poll_failure(watch.failures, gap(watch, now))
    if in_fleet:  # Alone, it would pay for a batch of fingerprints by itself.
        retry_at = next_tick(watch, retry_at, in_fleet=True)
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


def _next_multiple(step: float, phase: float, now: float) -> float:
    return (math.floor((now + 0.01 - phase) / step) + 1) * step + phase
