"""One try at a destination: hold, or freeze, send and record."""

from collections.abc import Callable
from functools import partial

from t3poll.destinations import registry
from t3poll.destinations.protocol import (
    Accepted,
    Address,
    Command,
    Destination,
    Hold,
    Outcome,
    Rejected,
    Uncertain,
)
from t3poll.engine.addresses import address_of
from t3poll.engine.bugs import as_failure
from t3poll.engine.folders import look_at_folder
from t3poll.engine.secrets import tokens_of
from t3poll.ledger import deliveries
from t3poll.ledger.database import Connection, Database, Unusable
from t3poll.ledger.deliveries import Delivery
from t3poll.support import clock, retry
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

Reach = Callable[[Address], Destination]


def deliver(ledger: Database, key: str, reach: Reach = registry.reach) -> None:
    """The consumer's try. It raises only if the ledger cannot record what happened."""
    try:
        try_delivery(ledger, key, reach)
    except Unusable:
        raise
    except Exception as error:
        reason = str(as_failure(error))
        with ledger.write() as db:
            if delivery := deliveries.get(db, key):
                _back_off(db, delivery, reason, clock.now())


def try_delivery(ledger: Database, key: str, reach: Reach) -> None:
    """Only one caller at a time may have a key."""
    now = clock.now()
    with ledger.read() as db:
        delivery = deliveries.get(db, key)
        if delivery is None or delivery.due is None or delivery.due > now + clock.ROUNDING:
            return
        wake_at = deliveries.next_wake_at(db, delivery, now)
    command_id, outcome = _hold_or_send(ledger, delivery, reach) if wake_at == now else (None, None)

    now = clock.now()
    with ledger.write() as db:
        if command_id and isinstance(outcome, Accepted):
            deliveries.accept(db, key, command_id, outcome.sequence, now)
        elif command_id and isinstance(outcome, Rejected):
            deliveries.thaw(db, key, command_id, now, counts_as_wake=outcome.may_have_run)
        match outcome:
            case Hold(reason, seconds, passes):
                # A thread that is busy between two failures has not mended them.
                failures = delivery.failures if delivery.command else 0
                deliveries.reschedule(
                    db,
                    key,
                    now,
                    memo=delivery.memo,
                    failures=failures,
                    wait=seconds,
                    reason=one_line(reason),
                    is_stuck=not passes,
                )
            case Rejected(reason) | Uncertain(reason):
                _back_off(db, delivery, reason, now)
            case _:
                deliveries.reschedule(db, key, now, memo=delivery.memo)


def _hold_or_send(
    ledger: Database, delivery: Delivery, reach: Reach
) -> tuple[str | None, Hold | Outcome | None]:
    """The id of the command, if one was sent, and what came of the try. The destination changes the memo."""
    try:
        destination = reach(address_of(delivery))
        if hold := destination.hold(delivery.memo):
            return None, hold
        with ledger.read() as db:
            waking = [] if delivery.command else deliveries.to_be_woken_for(db, delivery.key)
        folder = look_at_folder(destination, waking)
        if folder.holds and len(folder.holds) == len(waking):
            return None, next(iter(folder.holds.values()))
        # Durable, because a command that a power cut forgot would be sent again under other ids.
        with ledger.write(durable=True) as db:
            frozen = deliveries.begin_send(
                db, delivery.key, delivery.memo, clock.now(), warnings=folder.warnings, left_out=folder.holds
            )
        if frozen is None:
            return None, None
        command = Command(
            command_id=frozen.command_id,
            message_id=frozen.message_id,
            text=frozen.text,
            created_at=frozen.created_at,
            attempts=frozen.attempts,
            unattended=frozen.unattended,
            secrets=partial(tokens_of, ledger, delivery.key),
        )
        return command.command_id, destination.send(command, delivery.memo)
    except T3pollError as error:
        return None, Uncertain(str(error))


def _back_off(db: Connection, delivery: Delivery, reason: str, now: float) -> None:
    failures = delivery.failures + 1
    wait = retry.after_delivery_failure(failures)
    deliveries.reschedule(
        db,
        delivery.key,
        now,
        memo=delivery.memo,
        failures=failures,
        wait=wait,
        reason=one_line(reason),
        is_stuck=True,
    )
