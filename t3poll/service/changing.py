"""Changing a live watch. Its baseline stays, and so does each option that is not given."""

from sqlite3 import Connection

from t3poll.ledger import watches
from t3poll.ledger.watches import Watch
from t3poll.service.options import Choices
from t3poll.support import clock


def change_options(db: Connection, watch: Watch, choices: Choices) -> Watch:
    now, options = clock.now(), choices.applied_to(watch.options)
    expires_at = watch.expires_at if choices.lifetime is None else now + choices.seconds_to_live()
    remind_at = watch.remind_at
    if choices.remind is not None:
        remind_at = now + options.remind if options.remind else None
    # A poll works out the new gap.
    tick_at = now if options.interval != watch.options.interval else watch.tick_at
    watches.update(
        db,
        watch.id,
        options=options,
        expires_at=expires_at,
        remind_at=remind_at,
        tick_at=tick_at,
        sweep_at=min(watch.sweep_at, now + options.sweep_gap),
        due=min(watch.due, expires_at, remind_at or expires_at, watch.due if watch.error else tick_at),
    )
    return watches.reload(db, watch.id)
