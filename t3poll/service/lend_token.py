"""Offering this process's token to the watches whose own is refused."""

from contextlib import closing, suppress

from t3poll.github.access import Access
from t3poll.github.client import Client
from t3poll.github.failures import Unreadable
from t3poll.github.reader import Reader, read_pull
from t3poll.github.reference import stored_reference
from t3poll.ledger import transitions, watches
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.support import clock
from t3poll.support.errors import T3pollError

_DENIAL_STANDS = 15 * 60


def lend_token(ledger: Database) -> None:
    with ledger.read() as db:
        failing = watches.needing_token(db)
    for host in {watch.host for watch in failing}:
        with suppress(T3pollError):
            _offer_token(ledger, host, [watch for watch in failing if watch.host == host])


def _offer_token(ledger: Database, host: str, failing: list[Watch]) -> None:
    access = Access.of_this_process(host)
    for before in failing:
        if before.access != access.id and _can_read(access, before):
            with ledger.write() as db:
                if watch := watches.get(db, before.id):
                    access.save()
                    transitions.change_access(db, watch, access.id, clock.now())


def _can_read(access: Access, watch: Watch) -> bool:
    """Better than the watch's own token can. Two that fail alike would end each other's backoff."""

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
