"""One try at a destination: hold, or freeze, send and record."""

from collections.abc import Callable
from dataclasses import asdict

from t3poll.destinations import registry
from t3poll.destinations.protocol import (
    Accepted,
    Address,
    Command,
    Destination,
    Hold,
    Memo,
    Outcome,
    Rejected,
    Uncertain,
)
from t3poll.ledger import deliveries
from t3poll.ledger.database import Database
from t3poll.ledger.deliveries import Delivery
from t3poll.support import clock, retry
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line


def address_of(delivery: Delivery) -> Address:
    return Address(
        kind=delivery.kind, key=delivery.key, name=delivery.name, title=delivery.title, route=delivery.route
    )


def deliver(ledger: Database, key: str, reach: Callable[[Address], Destination] = registry.reach) -> None:
    """Only one caller at a time may have a key."""
    now = clock.now()
    with ledger.read() as db:
        delivery = deliveries.get(db, key)
        if delivery is None or delivery.due is None or delivery.due > now + 0.001:
            return
        wake_at = deliveries.next_wake_at(db, delivery, now)
    memo = delivery.memo
    command, outcome = _try(ledger, delivery, memo, reach) if wake_at == now else (None, None)

    now = clock.now()
    with ledger.write() as db:
        if command and isinstance(outcome, Accepted):
            deliveries.accept(db, key, asdict(command), outcome.sequence, now)
        elif command and isinstance(outcome, Rejected):
            deliveries.thaw(db, key, asdict(command), now)
        match outcome:
            case Hold(reason, seconds):
                # A thread that is busy between two failures has not mended them.
                failures = delivery.failures if delivery.command else 0
                deliveries.reschedule(
                    db, key, now, memo=memo, failures=failures, wait=seconds, reason=one_line(reason)
                )
            case Rejected(reason) | Uncertain(reason):
                failures = delivery.failures + 1
                wait = retry.after_delivery_failure(failures)
                deliveries.reschedule(
                    db, key, now, memo=memo, failures=failures, wait=wait, reason=one_line(reason)
                )
            case _:
                deliveries.reschedule(db, key, now, memo=memo)


def _try(
    ledger: Database, delivery: Delivery, memo: Memo, reach: Callable[[Address], Destination]
) -> tuple[Command | None, Hold | Outcome | None]:
    try:
        destination = reach(address_of(delivery))
        if hold := destination.hold(memo):
            return None, hold
        # Durable, because a command that a power cut forgot would be sent again under other ids.
        with ledger.write(durable=True) as db:
            frozen = deliveries.begin_send(db, delivery.key, memo, clock.now())
        if frozen is None:
            return None, None
        command = Command(**frozen)
        return command, destination.send(command, memo)
    except T3pollError as error:
        return None, Uncertain(str(error))
