"""Between the ledger's rows and the destinations' addresses. Neither knows the other."""

from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.ledger import deliveries
from t3poll.ledger.database import Connection
from t3poll.ledger.deliveries import Delivery


def address_of(delivery: Delivery) -> Address:
    return Address(
        kind=delivery.kind, key=delivery.key, name=delivery.name, title=delivery.title, route=delivery.route
    )


def save_address(db: Connection, address: Address) -> None:
    deliveries.add(
        db,
        key=address.key,
        kind=address.kind,
        name=address.name,
        title=address.title,
        served_by_consumer=registry.reach(address).served_by_consumer,
    )
    deliveries.reroute(db, address.key, address.route)
