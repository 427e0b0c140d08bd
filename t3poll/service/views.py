"""A watch as results show it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict, TypeVar, cast

from t3poll.destinations import registry
from t3poll.destinations.protocol import TurnView
from t3poll.engine.addresses import address_of
from t3poll.ledger import deliveries, unsent
from t3poll.ledger.database import Connection
from t3poll.ledger.watches import Receipt, Watch
from t3poll.support import clock
from t3poll.support.text import one_line

if TYPE_CHECKING:  # `list` has no use for the rules.
    from t3poll.news.current import Current, FeedbackCounts, Overview

_RIDERS_SHOWN = 5

Fields = TypeVar("Fields", bound=Mapping[str, object])


class ReceiptView(TypedDict):
    messageId: str
    acceptedAt: int
    sequence: int | None
    commandId: str


class _WhereTheyApply(TypedDict, total=False):
    agent: str | None
    lastTurn: TurnView | None
    remindSeconds: float
    mute: list[str]
    muteAuthors: list[str]
    ignoreChecks: list[str]
    anyone: bool
    pushes: bool
    ridingAlong: list[str]


class WatchView(_WhereTheyApply):
    id: str
    pr: str
    threadId: str | None
    threadTitle: str
    status: str
    intervalSeconds: int
    lastPoll: str
    expiresAt: str
    pendingChanges: int
    pendingDelivery: bool
    lastDelivery: ReceiptView | None
    error: str | None
    deliveryStatus: str | None


def without_empty(fields: Fields) -> Fields:
    """For a `total=False` part of a result. An agent pays for every word."""
    return cast(Fields, {name: value for name, value in fields.items() if value})


def watch_view(db: Connection, watch: Watch) -> WatchView:
    delivery, receipt = deliveries.of_watch(db, watch), watch.last_delivery
    destination = registry.reach(address_of(delivery)).describe(receipt.command_id if receipt else None)
    counts = unsent.counts(db, watch.id)
    owes = counts.waking or counts.frozen
    waiting = (delivery.waiting or destination.waiting) if owes else None
    where_they_apply = _WhereTheyApply(
        agent=destination.agent,
        lastTurn=destination.last_turn,
        remindSeconds=watch.options.remind,
        mute=list(watch.options.mute),
        muteAuthors=list(watch.options.mute_authors),
        ignoreChecks=list(watch.options.ignore_checks),
        anyone=watch.options.anyone,
        pushes=watch.options.pushes,
        ridingAlong=unsent.riders(db, watch.id, _RIDERS_SHOWN) if counts.riding else [],
    )
    return {
        "id": watch.id,
        "pr": watch.url,
        "threadId": destination.thread_id,
        "threadTitle": one_line(delivery.title, 200),
        "status": "watching" if not watch.ending else "finishing" if owes else watch.ending.value,
        "intervalSeconds": watch.options.interval,
        "lastPoll": clock.iso(watch.last_poll),
        "expiresAt": clock.iso(watch.expires_at),
        "pendingChanges": counts.waking + counts.riding,
        "pendingDelivery": bool(counts.frozen),
        "lastDelivery": _receipt_view(receipt) if receipt else None,
        "error": watch.error,
        "deliveryStatus": unsent.lapse_notice(watch.lapsed) if watch.lapsed else waiting,
        **without_empty(where_they_apply),
    }


def _receipt_view(receipt: Receipt) -> ReceiptView:
    return ReceiptView(
        messageId=receipt.message_id,
        acceptedAt=round(receipt.accepted_at * 1000),
        sequence=receipt.sequence,
        commandId=receipt.command_id,
    )


def short_pr(url: str) -> str:
    return url.removeprefix("https://").removeprefix("github.com/").replace("/pull/", "#")


def describe_current(current: "Current") -> str:
    return describe_state(current, current["feedback"])


def describe_state(pull: "Overview", feedback: "FeedbackCounts") -> str:
    checks = ", ".join(f"{count} {state}" for state, count in pull["checks"].items())
    conflict = {True: "yes", False: "no", None: "not known yet"}[pull["conflict"]]
    posts = feedback["reviews"] + feedback["inlineComments"] + feedback["comments"]
    return (
        f"CI: {pull['ci']}{f' ({checks})' if checks else ''}. Conflict: {conflict}. "
        f"Review: {pull['review']}. Feedback so far: {posts}. {pull.get('merge', '')}"
    ).rstrip()
