"""Mending a watch whose GitHub token no longer works."""

from contextlib import suppress

from t3poll.github.access import Access
from t3poll.ledger import transitions, watches
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.support import clock
from t3poll.support.errors import T3pollError


def offer_token(ledger: Database, failing: list[Watch]) -> None:
    """Give this process's token to the watches whose own no longer works, where it does."""
    for host in {watch.host for watch in failing}:
        with suppress(T3pollError):
            access = Access.of_this_process(host)
            for watch in failing:
                if watch.host == host and watch.access != access.id and _can_read(access, watch):
                    with ledger.write() as db:
                        access.save()
                        if current := watches.get(db, watch.id):
                            transitions.change_access(db, current, access.id, clock.now())


def _can_read(access: Access, watch: Watch) -> bool:
    from t3poll.github.client import Client
    from t3poll.github.failures import Denied
    from t3poll.github.reader import read_pull
    from t3poll.github.reference import stored_reference
    from t3poll.ledger.cache import Cache

    client = Client(access, Cache())
    # An open MCP server offers its token again and again, and each refusal costs a point.
    tried = f"{client.account} was denied {watch.url} {int(clock.now() // 900)}"
    if client.stores.cached(tried):
        return False
    try:
        return read_pull(client, stored_reference(watch.url)).node_id == watch.node_id
    except Denied:
        client.stores.remember(tried, "", "")
        return False
