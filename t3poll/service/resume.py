"""Getting stalled watches going again: restarting the consumer, and lending them this process's token.

`list` runs this, so whatever is heavy is imported where it is used.
"""

from contextlib import closing

from t3poll.agents import state_files
from t3poll.engine import consumer
from t3poll.engine.consumer import ConsumerView
from t3poll.ledger import owed
from t3poll.ledger.database import Database, open_ledger
from t3poll.support import clock
from t3poll.support.errors import T3pollError, explained


def resume(ledger: Database) -> ConsumerView:
    """The consumer is started only if anything is owed."""
    owed.tidy_if_needed(ledger, clock.now())
    with ledger.read() as db:
        anything, needs_a_token = owed.anything(db), owed.any_needs_a_token(db)
    if needs_a_token:
        from t3poll.service.lend_token import lend_token

        lend_token(ledger)
    try:
        with explained():
            if not anything and state_files.has_old_turns():  # No consumer will come to prune them.
                from t3poll.engine.secrets import forget_unused

                forget_unused(ledger)
            return consumer.ensure() if anything else consumer.describe(consumer.running())
    except T3pollError as error:
        return {"pid": None, "error": str(error)}


def resume_if_ever_watched() -> None:
    """It makes no state folder."""
    with closing(open_ledger()) as ledger:
        if ledger.path.exists():
            resume(ledger)
