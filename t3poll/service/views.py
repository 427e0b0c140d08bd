"""A watch as results show it."""

from sqlite3 import Connection
from typing import Any

from t3poll.destinations import registry
from t3poll.engine.addresses import address_of
from t3poll.ledger import deliveries, unsent
from t3poll.ledger.watches import Watch
from t3poll.support import clock
from t3poll.support.text import one_line

_RIDERS_SHOWN = 5


def watch_view(db: Connection, watch: Watch) -> dict[str, Any]:
    delivery, receipt = deliveries.of_watch(db, watch), watch.last_delivery
    destination = registry.reach(address_of(delivery)).describe(receipt.command_id if receipt else None)
    counts = unsent.counts(db, watch.id)
    owes = counts.waking or counts.frozen
    waiting = (delivery.waiting or destination.waiting) if owes else None
    view: dict[str, Any] = {
        "id": watch.id,
        "pr": watch.url,
        "threadId": destination.thread_id,
        "threadTitle": one_line(delivery.title, 200),
        "status": "watching" if not watch.ending else "finishing" if owes else watch.ending,
        "intervalSeconds": watch.options.interval,
        "lastPoll": clock.iso(watch.last_poll),
        "expiresAt": clock.iso(watch.expires_at),
        "pendingChanges": counts.waking + counts.riding,
        "pendingDelivery": bool(counts.frozen),
        "lastDelivery": receipt
        and {
            "messageId": receipt.message_id,
            "acceptedAt": round(receipt.accepted_at * 1000),
            "sequence": receipt.sequence,
            "commandId": receipt.command_id,
        },
        "error": watch.error,
        "deliveryStatus": unsent.lapse_notice(watch.lapsed) if watch.lapsed else waiting,
    }
    # The rest only where it says something, since an agent pays for every word.
    rest = {
        "agent": destination.agent,
        "lastTurn": destination.last_turn,
        "remindSeconds": watch.options.remind,
        "mute": list(watch.options.mute),
        "muteAuthors": list(watch.options.mute_authors),
        "anyone": watch.options.anyone,
        "ridingAlong": counts.riding and unsent.riders(db, watch.id, _RIDERS_SHOWN),
    }
    return view | {name: value for name, value in rest.items() if value}


def short_pr(url: str) -> str:
    return url.removeprefix("https://").removeprefix("github.com/").replace("/pull/", "#")


def describe_current(current: dict[str, Any]) -> str:
    checks = ", ".join(f"{count} {state}" for state, count in current["checks"].items())
    conflict = {True: "yes", False: "no", None: "not known yet"}[current["conflict"]]
    return (
        f"CI: {current['ci']}{f' ({checks})' if checks else ''}. Conflict: {conflict}. "
        f"Review: {current['review']}. Feedback so far: {sum(current['feedback'].values())}."
    )
