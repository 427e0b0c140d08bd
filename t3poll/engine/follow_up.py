"""One look at what has come of a watch's wakes."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from t3poll.destinations import registry
from t3poll.destinations.protocol import Activity, Conversation, Destination, Doing, TurnView
from t3poll.engine.addresses import address_of
from t3poll.engine.bugs import as_failure
from t3poll.engine.delivery import Reach
from t3poll.engine.needs import is_worth_a_look, judge_follow_up
from t3poll.ledger import deliveries, transitions, unsent, watches
from t3poll.ledger.database import Connection, Database
from t3poll.ledger.deliveries import Delivery
from t3poll.ledger.watches import Watch
from t3poll.support import clock
from t3poll.support.secrets import Hider
from t3poll.support.text import one_line

LAST_WORDS = 500

Seen = TypeVar("Seen")


def follow_up(ledger: Database, watch_id: str, reach: Reach = registry.reach) -> None:
    """A watch that changes meanwhile stays due."""
    now = clock.now() + clock.ROUNDING
    with ledger.read() as db:
        watch = watches.get(db, watch_id)
        if watch is None or watch.ending or watch.follow_at is None or watch.follow_at > now:
            return
        delivery, owes_a_wake = _beside(db, watch)
    destination = reach(address_of(delivery))

    activity = (
        _seen(lambda: destination.activity(), Activity(Doing.UNKNOWN))
        if is_worth_a_look(watch, now)
        else None
    )
    found = judge_follow_up(watch, delivery, activity, now, owes_a_wake=owes_a_wake)
    wakes_since_person = watch.unanswered_wakes
    if found.need and (found.need.since == now or watch.is_paused):
        conversation = _seen(lambda: destination.conversation(), Conversation())
        words = one_line(Hider(())(conversation.last_words or ""), LAST_WORDS)
        found = found._replace(need=replace(found.need, last_words=words or None))
        if (wrote_at := conversation.person_wrote_at) and watch.is_paused:
            wakes_since_person = sum(moment > wrote_at for moment in watch.recent_wakes)
    last_turn = watch.last_turn or _seen(lambda: _ended_turn(destination, watch), None)

    with ledger.write() as db:
        current = watches.get(db, watch_id)
        if (
            not current
            or current.ending
            or _state(current, *_beside(db, current)) != _state(watch, delivery, owes_a_wake)
        ):
            return
        if wakes_since_person < len(watch.recent_wakes) and wakes_since_person < watch.unanswered_wakes:
            transitions.hear_person(db, current, now, wakes_since=wakes_since_person)
        else:
            transitions.record_follow_up(db, current, found, now, last_turn=last_turn)


def _ended_turn(destination: Destination, watch: Watch) -> TurnView | None:
    turn = destination.turn_of(watch.last_delivery.command_id) if watch.last_delivery else None
    return turn if turn and turn["ended_at"] and turn["state"] != "running" else None


def _beside(db: Connection, watch: Watch) -> tuple[Delivery, bool]:
    return deliveries.of_watch(db, watch), unsent.would_wake(db, watch.id)


def _state(watch: Watch, delivery: Delivery, owes_a_wake: bool) -> object:
    return transitions.what_is_followed(watch), delivery.stuck_since, owes_a_wake


def _seen(look: Callable[[], Seen], otherwise: Seen) -> Seen:
    """An agent that is out of sight must not keep its owner from being told."""
    try:
        return look()
    except Exception as error:
        as_failure(error)
        return otherwise
