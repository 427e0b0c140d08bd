"""When a watch is polled next. Every transition ends here, so the answer always follows from its timers."""

from t3poll.ledger.watches import Watch


def due(watch: Watch) -> float:
    moments = [_next_read(watch) if watch.retry_at is None else watch.retry_at]
    # A deadline that the last poll has already met would otherwise be due for ever: a reminder that waits
    # behind other news, or an expiry whose read is being tried again.
    if watch.remind_at is not None and watch.remind_at > watch.tried_at:
        moments.append(watch.remind_at)
    if watch.retry_at is None or watch.expires_at > watch.tried_at:
        moments.append(watch.expires_at)
    return min(moments)


def _next_read(watch: Watch) -> float:
    moments = [watch.tick_at]
    if watch.look_at is not None:
        moments.append(watch.look_at)
    if watch.in_fleet:  # Otherwise the full read falls on a tick.
        moments.append(watch.sweep_at)
    if watch.nudged_at > watch.tried_at:
        moments.append(max(watch.nudged_at, watch.tried_at + 1))
    return min(moments)
