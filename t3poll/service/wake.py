"""`wake`: tell the agent what needs doing now, and lift any pause."""

import time
from contextlib import closing
from typing import TypedDict

from t3poll.destinations import registry
from t3poll.ledger import deliveries, transitions, unsent, watches
from t3poll.ledger.database import Connection, Database, open_ledger
from t3poll.ledger.watches import Watch
from t3poll.service.resume import resume
from t3poll.service.targets import select_watches
from t3poll.service.views import WatchView, watch_view
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.text import short_pr

PATIENCE = 20.0
_LOOK_EVERY = 0.05


class WakeResult(TypedDict):
    watches: list[WatchView]
    message: str


def wake(target: str, caller: Caller, *, unattended: bool) -> WakeResult:
    """The consumer reads the pull request and sends the wake. This waits a little, to say how that went."""
    by_person = not registry.is_an_agent(caller)
    if unattended and not by_person:
        raise T3pollError("An agent cannot allow an unattended turn.", "Run this in a terminal of your own.")
    with closing(open_ledger()) as ledger:
        named = select_watches(ledger, target, caller.folder)
        with ledger.write(durable=True) as db:
            live = [now for watch in named if (now := watches.get(db, watch.id)) and not now.ending]
            if not live:
                raise T3pollError(f"The watch is {named[0].ending}.", "`t3poll watch` begins it again.")
            asked = [
                transitions.ask_for_wake(db, each, clock.now(), unattended=unattended, by_person=by_person)
                for each in live
            ]
        if error := resume(ledger).get("error"):
            raise T3pollError(error)
        deadline = time.monotonic() + PATIENCE
        outcomes = [_await_outcome(ledger, watch, deadline) for watch in asked]
        with ledger.read() as db:
            views = [watch_view(db, watch.id) for watch in asked]
    if unattended and not all(view.get("agent") for view in views):
        outcomes.append("--unattended applies only to a closed session that t3poll resumes.")
    return WakeResult(watches=views, message=" ".join(outcomes))


def _await_outcome(ledger: Database, asked: Watch, deadline: float) -> str:
    while True:
        with ledger.read() as db:
            is_late = time.monotonic() > deadline
            outcome = _outcome(db, asked, watches.reload(db, asked.id), is_late=is_late)
        if outcome or is_late:
            return outcome or "The wake is on its way. `t3poll list` shows what becomes of it."
        time.sleep(_LOOK_EVERY)


def _outcome(db: Connection, asked: Watch, watch: Watch, *, is_late: bool) -> str | None:
    delivery, pull = deliveries.of_watch(db, watch), short_pr(watch.url)
    if watch.ending:
        return f"The watch of {pull} is {watch.ending}."
    if watch.asked:
        has_failed = watch.retry_at and watch.tried_at > asked.tried_at
        return f"The wake waits until {pull} can be read. {watch.error}" if has_failed else None
    if not unsent.would_wake(db, watch.id):
        is_sent = watch.last_delivery != asked.last_delivery
        return f'Woke "{delivery.title}" for {pull}.' if is_sent else f"Nothing needs doing on {pull}."
    if not delivery.served_by_consumer:
        return "The wake is there for `t3poll wait`."
    # One that has been handed over is also waited for, while a CLI starts.
    is_held = is_late or (not delivery.command and (delivery.due or 0) > clock.now())
    return f"The wake waits. {delivery.waiting}" if is_held and delivery.waiting else None
