"""Changing a live watch. Its baseline stays, and so does each option that is not given."""

from sqlite3 import Connection

from t3poll.ledger import transitions
from t3poll.ledger.watches import Watch
from t3poll.service.options import Choices
from t3poll.support import clock


def change_options(db: Connection, watch: Watch, choices: Choices) -> Watch:
    now = clock.now()
    watch = transitions.change_options(db, watch, choices.applied_to(watch.options), now)
    if choices.lifetime is not None:
        watch = transitions.set_expiry(db, watch, now + choices.seconds_to_live())
    if choices.remind is not None:
        watch = transitions.set_reminder(
            db, watch, now + watch.options.remind if watch.options.remind else None
        )
    return watch
