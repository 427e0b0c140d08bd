"""When a watch is polled next."""

import math
import zlib

from t3poll.ledger.watches import Watch
from t3poll.news.notices import UNREADABLE_LIMIT

FLEET_SIZE = 10  # Past this many pull requests on one token, fingerprints decide what is read.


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


def _next_multiple(step: float, phase: float, now: float) -> float:
    return (math.floor((now + 0.01 - phase) / step) + 1) * step + phase


def due_after_read(watch: Watch, *, in_fleet: bool) -> float:
    nudge = watch.tried_at + 1 if watch.nudged_at > watch.tried_at else None
    # Outside a fleet every tick is a read, so the full one can wait for it.
    sweep = watch.sweep_at if in_fleet else None
    return _earliest(watch.tick_at, sweep, watch.look_at, watch.remind_at, watch.expires_at, nudge)


def due_after_failure(watch: Watch, retry_at: float, now: float) -> float:
    problem_at = (watch.unreadable_since or 0) + UNREADABLE_LIMIT
    return _earliest(retry_at, watch.remind_at, watch.expires_at, problem_at if problem_at > now else None)


def _earliest(*moments: float | None) -> float:
    return min(moment for moment in moments if moment is not None)
