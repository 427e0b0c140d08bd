"""A watch as results show it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast

from t3poll.destinations import registry
from t3poll.destinations.protocol import TurnView
from t3poll.ledger import summaries
from t3poll.ledger.database import Connection
from t3poll.ledger.limits import lapse_notice
from t3poll.ledger.summaries import Summary
from t3poll.support import clock

if TYPE_CHECKING:  # `list` has no use for the rules.
    from t3poll.news.current import Current, FeedbackCounts, Overview

_RIDERS_SHOWN = 5

Fields = TypeVar("Fields", bound=Mapping[str, object])


class ReceiptView(TypedDict):
    messageId: str
    acceptedAt: int
    sequence: int | None
    commandId: str


class NeedView(TypedDict):
    kind: str
    reason: str
    since: str
    lastWords: str | None
    command: str


class _WhereTheyApply(TypedDict, total=False):
    needsYou: NeedView | None
    paused: bool
    automatic: bool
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
    title: str | None
    ci: str | None
    review: str | None
    waitsFor: str | None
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


def watch_view(db: Connection, watch_id: str) -> WatchView:
    return view_of(db, summaries.of_watch(db, watch_id))


def view_of(db: Connection, watch: Summary) -> WatchView:
    destination, options, receipt, need = (
        registry.describe(watch.kind, watch.name),
        watch.options,
        watch.receipt,
        watch.need,
    )
    owes = watch.waking or watch.frozen
    waiting = (watch.waiting or destination.waiting) if owes else None
    where_they_apply: _WhereTheyApply = {
        "needsYou": _need_view(need) if need else None,
        "paused": bool(watch.is_paused),
        "automatic": bool(watch.by_hook),
        "agent": destination.agent,
        "lastTurn": _last_turn(watch) if destination.agent else None,
        "remindSeconds": options["remind"],
        "mute": options["mute"],
        "muteAuthors": options["mute_authors"],
        "ignoreChecks": options.get("ignore_checks", []),
        "anyone": options["anyone"],
        "pushes": options.get("pushes", False),
        "ridingAlong": summaries.riders(db, watch.id, _RIDERS_SHOWN) if watch.riding else [],
    }
    return {
        "id": watch.id,
        "pr": watch.url,
        "title": watch.title,
        "ci": watch.ci,
        "review": watch.review,
        "waitsFor": watch.waits_for,
        "threadId": destination.thread_id,
        "threadTitle": watch.destination_title,
        "status": "watching" if not watch.ending else "finishing" if owes else watch.ending,
        "intervalSeconds": options["interval"],
        "lastPoll": clock.iso(watch.last_poll),
        "expiresAt": clock.iso(watch.expires_at),
        "pendingChanges": watch.waking + watch.riding,
        "pendingDelivery": bool(watch.frozen),
        "lastDelivery": _receipt_view(receipt) if receipt else None,
        "error": watch.error,
        "deliveryStatus": lapse_notice(watch.lapsed) if watch.lapsed else waiting,
        **without_empty(where_they_apply),
    }


def _last_turn(watch: Summary) -> TurnView | None:
    if watch.last_turn:
        return cast(TurnView, watch.last_turn["turn"])
    return registry.turn_of(watch.receipt["command_id"]) if watch.receipt else None


def _need_view(need: Mapping[str, Any]) -> NeedView:
    return {
        "kind": need["kind"],
        "reason": need["reason"],
        "since": clock.iso(need["since"]),
        "lastWords": need["last_words"],
        "command": need["command"],
    }


def _receipt_view(receipt: Mapping[str, Any]) -> ReceiptView:
    return {
        "messageId": receipt["message_id"],
        "acceptedAt": round(receipt["accepted_at"] * 1000),
        "sequence": receipt["sequence"],
        "commandId": receipt["command_id"],
    }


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
