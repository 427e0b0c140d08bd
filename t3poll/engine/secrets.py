"""Deleting the secrets that no watch needs any more: GitHub tokens, and what destinations keep."""

from typing import NamedTuple

from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.engine.addresses import address_of
from t3poll.github.access import forget_all_but
from t3poll.ledger import deliveries, watches
from t3poll.ledger.database import Connection, Database


class InUse(NamedTuple):
    accesses: set[str]
    addresses: list[Address]


def in_use(db: Connection) -> InUse:
    return InUse(watches.accesses_in_use(db), list(map(address_of, deliveries.in_use(db))))


def forget_unused(ledger: Database) -> InUse:
    # Inside a transaction, so that no watch can be stored between the look and the deletion.
    with ledger.write() as db:
        needed = in_use(db)
        forget_all_but(needed.accesses)
        registry.release(needed.addresses)
    return needed
