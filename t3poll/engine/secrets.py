"""GitHub tokens, and what destinations keep: which are to be hidden, and deleting those no longer needed."""

from contextlib import suppress
from typing import NamedTuple

from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.engine.addresses import address_of
from t3poll.github.access import Access, forget_all_but
from t3poll.ledger import deliveries, watches
from t3poll.ledger.database import Connection, Database
from t3poll.support.errors import T3pollError


class InUse(NamedTuple):
    accesses: set[str]
    addresses: list[Address]


def in_use(db: Connection) -> InUse:
    return InUse(watches.accesses_in_use(db), list(map(address_of, deliveries.in_use(db))))


def tokens_of(ledger: Database, destination: str) -> list[str]:
    """Those of its watches, which an agent may come across in gh's files."""
    with ledger.read() as db:
        accesses = {watch.access for watch in watches.sent_to(db, destination)}
    tokens = []
    for access in accesses:
        with suppress(T3pollError):
            tokens.append(Access.load(access).read_token())
    return tokens


def forget_unused(ledger: Database) -> InUse:
    # Inside a transaction, so that no watch can be stored between the look and the deletion.
    with ledger.write() as db:
        needed = in_use(db)
        forget_all_but(needed.accesses)
        registry.release(needed.addresses)
    return needed
