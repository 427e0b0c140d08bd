"""`list`. It must start fast, so whatever is heavy is imported where it is used."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

from t3poll.engine import consumer
from t3poll.ledger import owed, watches
from t3poll.ledger.database import Database, open_ledger
from t3poll.service.views import watch_view
from t3poll.support import clock
from t3poll.support.errors import T3pollError, explained

if TYPE_CHECKING:
    from t3poll.support.caller import Caller

ENDED_SHOWN = 20


def resume(ledger: Database) -> consumer.ConsumerView:
    """Restart a missing consumer, if anything is owed. Returns the consumer as results show it."""
    owed.tidy_if_needed(ledger, clock.now())
    with ledger.read() as db:
        anything, failing = owed.anything(db), watches.needing_token(db)
    if failing:
        from t3poll.service.tokens import offer_token

        offer_token(ledger, failing)
    try:
        with explained():
            return consumer.ensure() if anything else consumer.describe(consumer.running())
    except T3pollError as error:
        return {"pid": None, "error": str(error)}


def list_watches(threads_of: "Caller | None" = None) -> dict[str, Any]:
    with closing(open_ledger()) as ledger:
        worker = resume(ledger)
        with ledger.read() as db:
            shown = watches.unfinished(db) + watches.finished(db, ENDED_SHOWN)
            result = {"watches": [watch_view(db, watch) for watch in shown], "worker": worker}
    if threads_of:
        from t3poll.service.threads import list_threads

        return result | list_threads(threads_of)
    return result
