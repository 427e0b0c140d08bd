"""Deleting the secrets that no watch needs any more: GitHub tokens and agents' environments."""

from sqlite3 import Connection

from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.engine.delivery import address_of
from t3poll.github.access import forget_all_but
from t3poll.ledger import deliveries, watches
from t3poll.ledger.database import Database

InUse = tuple[set[str], list[Address]]


def in_use(db: Connection) -> InUse:
    return watches.accesses_in_use(db), list(map(address_of, deliveries.in_use(db, "agent")))


def forget_unused(ledger: Database) -> InUse:
    # Inside a transaction, so that no watch can be stored between the look and the deletion.
    with ledger.write() as db:
        accesses, sessions = in_use(db)
        forget_all_but(accesses)
        registry.release(sessions)
    return accesses, sessions
