"""The merge queue, the review decision and thread resolution, which REST does not have."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from t3poll.github.client import Client
from t3poll.github.failures import RateLimited, Unreadable
from t3poll.github.models import Pull, Rule
from t3poll.github.pages import MOST_PAGES
from t3poll.news.snapshot import MergeFacts
from t3poll.support import clock

_FACTS = """query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest {
  id state updatedAt reviewDecision mergeQueueEntry { state }
  baseRef { refUpdateRule { requiresConversationResolution } }
  timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
    nodes { ... on RemovedFromMergeQueueEvent { createdAt reason beforeCommit { oid } } }
  }
} } }"""

_THREADS = """query($ids: [ID!]!, $before: String) { nodes(ids: $ids) { ... on PullRequest {
  id reviewThreads(last: 100, before: $before) {
    pageInfo { hasPreviousPage startCursor }
    nodes { id isResolved isOutdated comments(first: 1) { nodes { %s } } }
  }
} } }"""
# Older Enterprise Servers have only the second, which GitHub has announced that it will remove.
_COMMENT_IDS = ("fullDatabaseId", "databaseId")

# Null is unknown, and so is any shape that we do not expect.
ODD_SHAPE = (LookupError, TypeError, AttributeError, ValueError)
_MERGED = ("merge", "merged", "already_merged")
_UNKNOWN_FOR = 600
LAGS_FOR = 120


@dataclass(frozen=True, kw_only=True)
class ReviewThread:
    id: str
    resolved: bool
    outdated: bool


@dataclass(frozen=True, kw_only=True)
class _Answer:
    """The last one, and what the pull request was like then."""

    updated_at: str
    merge_state: str
    since: float  # When it was first asked for in that state.
    facts: MergeFacts | None = None
    unknown: bool = False
    may_lag: bool = False
    ci_version: str = ""  # When its threads were counted.


def threads_must_be_resolved(rules: Iterable[Rule], facts: MergeFacts | None) -> bool:
    by_ruleset = any(rule.parameters.required_review_thread_resolution for rule in rules if rule.parameters)
    return by_ruleset or bool(facts and facts.threads_must_be_resolved)


def resolving_would_not_show(pull: Pull, facts: MergeFacts | None) -> bool:
    """In REST, the last thread's resolution shows only as the end of "blocked"."""
    return bool(facts and facts.unresolved_threads) and pull.mergeable_state not in ("blocked", "dirty")


class MergeFactsReader:
    """Each question costs a point, so it is asked only when the answer can have changed."""

    def __init__(self, client: Client, pull: Pull) -> None:
        self._client = client
        self._pull = pull
        self._key = f"{client.account} merge facts {pull.node_id} {pull.number}"
        self._answer: _Answer | None = None

    def prefetch(self) -> None:
        with suppress(RateLimited):
            self._answer = self._current_answer()

    def read(
        self, *, rules: Iterable[Rule], has_threads: bool, ci_version: str, recount: bool
    ) -> MergeFacts | None:
        """None while it is being merged. Raises if GraphQL does not say."""
        answer = self._answer or self._current_answer()
        facts = answer.facts
        if answer.unknown:
            raise Unreadable("GitHub's GraphQL does not say.", "Check that the token may use it.")
        if not (facts and has_threads and threads_must_be_resolved(rules, facts)):
            return facts
        # An agent resolves threads and then waits for CI, whose news must not say that they are open.
        moved_on = facts.unresolved_threads and answer.ci_version != ci_version
        if (
            facts.unresolved_threads is None
            or recount
            or moved_on
            or resolving_would_not_show(self._pull, facts)
        ):
            threads = read_threads(self._client, self._pull.node_id)
            unresolved = None if threads is None else sum(not each.resolved for each in threads.values())
            facts = replace(facts, unresolved_threads=unresolved)
            self._save(replace(answer, facts=facts, ci_version=ci_version))
        return facts

    def _current_answer(self) -> _Answer:
        pull, before, now = self._pull, self._load(), clock.now()
        known_state = pull.mergeable_state not in (None, "unknown")
        merge_state = str(pull.mergeable_state) if known_state else before.merge_state if before else ""
        answer = _Answer(updated_at=pull.updated_at, merge_state=merge_state, since=now)
        if before and (before.updated_at, before.merge_state) == (pull.updated_at, merge_state):
            age = now - before.since
            if before.unknown:
                if 0 <= age < _UNKNOWN_FOR:
                    return before
            elif (before.facts and before.facts.queued) or (before.may_lag and 0 <= age < LAGS_FOR):
                answer = replace(answer, since=before.since if before.may_lag else now)
            else:
                return before
        try:
            facts = _ask(self._client, pull.node_id)
        except ODD_SHAPE:
            return self._save(replace(answer, unknown=True))
        return self._save(replace(answer, facts=facts, may_lag=_may_lag(pull, facts, before)))

    def _load(self) -> _Answer | None:
        if not (entry := self._client.stores.cached(self._key)):
            return None
        fields = json.loads(entry[1])
        return _Answer(**fields | {"facts": fields["facts"] and MergeFacts(**fields["facts"])})

    def _save(self, answer: _Answer) -> _Answer:
        self._client.stores.remember(self._key, "", json.dumps(asdict(answer)))
        return answer


def _may_lag(pull: Pull, facts: MergeFacts | None, before: _Answer | None) -> bool:
    if facts is None or facts.updated_at not in ("", pull.updated_at):
        return True
    if before is None or before.facts is None:
        return False
    # The event that says why it left the queue can come a moment after it has.
    was_queued = before.facts.queued or (before.may_lag and before.facts == facts)
    return was_queued and not facts.queued and facts.last_removal == before.facts.last_removal


def _ask(client: Client, node_id: str) -> MergeFacts | None:
    data, errors = client.query(_FACTS, {"ids": [node_id]})
    node = data["nodes"][0]
    if any("mergeQueueEntry" in (error.get("path") or ()) for error in errors):
        raise LookupError("Its null is no answer.")
    removal: dict[str, Any] = ((node.get("timelineItems") or {}).get("nodes") or [{}])[-1] or {}
    queued, reason = node["mergeQueueEntry"] is not None, str(removal.get("reason") or "")
    # Leaving the queue by being merged is not leaving it.
    if node.get("state", "OPEN") != "OPEN" or (not queued and reason.lower() in _MERGED):
        return None
    protection = (node.get("baseRef") or {}).get("refUpdateRule") or {}
    return MergeFacts(
        updated_at=str(node.get("updatedAt") or ""),
        queued=queued,
        last_removal=str(removal.get("createdAt") or ""),
        removal_reason=reason,
        removal_commit=str((removal.get("beforeCommit") or {}).get("oid") or ""),
        review_decision=str(node.get("reviewDecision") or ""),
        threads_must_be_resolved=bool(protection.get("requiresConversationResolution")),
    )


def read_threads(client: Client, node_id: str, *, back_to: int = 0) -> dict[int, ReviewThread] | None:
    """Review threads by the id of their first comment: all, or the newest as far as the id `back_to`."""
    for id_field in _COMMENT_IDS:
        with suppress(RateLimited, *ODD_SHAPE):  # A query that is refused backs off by itself.
            return _read_threads(client, node_id, id_field, back_to)
    return None


def _read_threads(client: Client, node_id: str, id_field: str, back_to: int) -> dict[int, ReviewThread]:
    threads: dict[int, ReviewThread] = {}
    for nodes in pages_backwards(client, _THREADS % id_field, node_id, "reviewThreads"):
        for node in nodes:
            for first in node["comments"]["nodes"][:1]:
                threads[int(first[id_field])] = ReviewThread(
                    id=node["id"], resolved=node["isResolved"], outdated=node.get("isOutdated", False)
                )
        if min(threads, default=back_to) < back_to:
            break
    return threads


def pages_backwards(client: Client, query: str, node_id: str, field: str) -> Iterator[list[Any]]:
    """The nodes of one of a pull request's lists, newest page first."""
    before = None
    for _ in range(MOST_PAGES):
        data, _ = client.query(query, {"ids": [node_id], "before": before})
        page = data["nodes"][0][field]
        yield page["nodes"]
        if not page["pageInfo"]["hasPreviousPage"]:
            return
        before = page["pageInfo"]["startCursor"]
