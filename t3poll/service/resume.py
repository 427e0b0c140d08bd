"""Getting stalled watches going again: restarting the consumer, and lending them this process's token.

`list` runs this, so whatever is heavy is imported where it is used.
"""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from t3poll.agents import state_files
from t3poll.engine import consumer
from t3poll.engine.consumer import ConsumerView
from t3poll.ledger import owed, transitions, watches
from t3poll.ledger.database import Database, open_ledger
from t3poll.ledger.watches import Watch
from t3poll.support import clock
from t3poll.support.errors import T3pollError, explained

if TYPE_CHECKING:
    from t3poll.github.access import Access

_DENIAL_STANDS = 15 * 60


def resume(ledger: Database) -> ConsumerView:
    """The consumer is started only if anything is owed."""
    owed.tidy_if_needed(ledger, clock.now())
    with ledger.read() as db:
        anything, failing = owed.anything(db), watches.needing_token(db)
    for host in {watch.host for watch in failing}:
        with suppress(T3pollError):
            _offer_token(ledger, host, [watch for watch in failing if watch.host == host])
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


def _offer_token(ledger: Database, host: str, failing: list[Watch]) -> None:
    from t3poll.github.access import Access

    access = Access.of_this_process(host)
    for before in failing:
        if before.access != access.id and _can_read(access, before):
            with ledger.write() as db:
                if watch := watches.get(db, before.id):
                    access.save()
                    transitions.change_access(db, watch, access.id, clock.now())


def _can_read(access: "Access", watch: Watch) -> bool:
    """Better than the watch's own token can. Two that fail alike would end each other's backoff."""
    from t3poll.github.client import Client
    from t3poll.github.failures import Unreadable
    from t3poll.github.reader import Reader, read_pull
    from t3poll.github.reference import stored_reference
    from t3poll.ledger.cache import Cache

    cache = Cache()
    with closing(cache.database), closing(Client(access, cache)) as client:
        # An open MCP server offers its token again and again, and each refusal costs a point.
        tried = f"{client.account} was denied {watch.url} {int(clock.now() // _DENIAL_STANDS)}"
        if cache.cached(tried):
            return False
        reference = stored_reference(watch.url)
        with suppress(Unreadable):
            pull = read_pull(client, reference)
            lacks_a_part = isinstance(Reader(client, reference).at_once(pull).trouble, Unreadable)
            if pull.node_id == watch.node_id and (watch.failures or not lacks_a_part):
                return True
        cache.remember(tried, "", "")
        return False
