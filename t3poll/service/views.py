"""A watch as results show it."""

from sqlite3 import Connection
from typing import Any

from t3poll.destinations import registry
from t3poll.destinations.protocol import TurnView
from t3poll.ledger import deliveries, owed, unsent
from t3poll.ledger.watches import Watch
from t3poll.support import clock
from t3poll.support.text import one_line

_RIDERS_SHOWN = 5


def watch_view(db: Connection, watch: Watch) -> dict[str, Any]:
    delivery = deliveries.get(db, watch.destination)
    assert delivery
    counts = unsent.counts(db, watch.id)
    owes = counts.waking or counts.frozen
    waiting = delivery.waiting if owes else None
    if owes and delivery.kind == owed.TERMINAL:
        waiting = waiting or "News is waiting for `t3poll wait`."
    view: dict[str, Any] = {
        "id": watch.id,
        "pr": watch.url,
        "threadId": delivery.name if delivery.kind == "t3" else None,
        "threadTitle": one_line(delivery.title, 200),
        "status": "watching" if not watch.ending else "finishing" if owes else watch.ending,
        "intervalSeconds": watch.options.interval,
        "lastPoll": clock.iso(watch.last_poll),
        "expiresAt": clock.iso(watch.expires_at),
        "pendingChanges": counts.waking + counts.riding,
        "pendingDelivery": bool(counts.frozen),
        "lastDelivery": watch.last_delivery,
        "error": watch.error,
        "deliveryStatus": owed.lapse_notice(watch.lapsed) if watch.lapsed else waiting,
    }
    # The rest only where it says something, since an agent pays for every word.
    rest = {
        "agent": delivery.kind == "agent" and delivery.name,
        "lastTurn": delivery.kind == "agent"
        and watch.last_delivery
        and turn_of(watch.last_delivery["commandId"]),
        "remindSeconds": watch.options.remind,
        "mute": list(watch.options.mute),
        "muteAuthors": list(watch.options.mute_authors),
        "anyone": watch.options.anyone,
        "ridingAlong": counts.riding and unsent.riders(db, watch.id, _RIDERS_SHOWN),
    }
    return view | {name: value for name, value in rest.items() if value}


def turn_of(command_id: str) -> TurnView | None:
    return registry.turn_of(command_id)


def short_pr(url: str) -> str:
    return url.removeprefix("https://").removeprefix("github.com/").replace("/pull/", "#")


def describe_current(current: dict[str, Any]) -> str:
    checks = ", ".join(f"{count} {state}" for state, count in current["checks"].items())
    conflict = {True: "yes", False: "no", None: "not known yet"}[current["conflict"]]
    return (
        f"CI: {current['ci']}{f' ({checks})' if checks else ''}. Conflict: {conflict}. "
        f"Review: {current['review']}. Feedback so far: {sum(current['feedback'].values())}."
    )
