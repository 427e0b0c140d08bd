"""Whether a watch has done all that it will do about a change, for whoever scripts one."""

from contextlib import closing

from t3poll.ledger import unsent, watches
from t3poll.ledger.database import open_ledger
from t3poll.support import clock

_SOON = 60


def is_quiet(watch_id: str, changed_at: float) -> bool:
    """A poll since the change has been judged, no rule wants another look soon, and all is sent."""
    with closing(open_ledger()) as ledger, ledger.read() as db:
        watch = watches.reload(db, watch_id)
        looks_soon = watch.look_at is not None and watch.look_at <= clock.now() + _SOON
        settled = watch.ending is not None or (watch.last_poll > changed_at and not looks_soon)
        return settled and not unsent.would_wake(db, watch_id)
