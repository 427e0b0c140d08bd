"""One GraphQL point tells which of two dozen pull requests need a read, and of which part."""

import json
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from t3poll.github.client import Client
from t3poll.github.failures import RateLimited
from t3poll.github.models import Pull
from t3poll.news.told import digest

# Five connections a pull request, and GitHub rounds to the nearest hundred: 29 would still be one point.
BATCH = 25

_QUERY = """query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest {
  id updatedAt state isDraft baseRefName headRefOid
  mergeable mergeStateStatus reviewDecision mergeQueueEntry { state } autoMergeRequest { enabledAt }
  totalCommentsCount
  reactionGroups { content createdAt }
  reviews(last: 10) { totalCount nodes { id state updatedAt } }
  comments(first: 1, orderBy: {field: UPDATED_AT, direction: DESC}) { totalCount nodes { id updatedAt } }
  commits(last: 1) { nodes { commit {
    oid
    checkSuites(last: 50) { totalCount nodes { id status conclusion updatedAt } }
    statusCheckRollup { state contexts(first: 1) {
      checkRunCountsByState { state count } statusContextCountsByState { state count }
    } }
  } } }
} } }"""


class Part(StrEnum):
    PULL = "pull"
    FEEDBACK = "feedback"
    CI = "ci"


ALL_PARTS = frozenset(Part)

_FIELDS = {
    Part.PULL: (
        "updatedAt", "state", "isDraft", "baseRefName", "headRefOid",
        "mergeable", "mergeStateStatus", "reviewDecision", "mergeQueueEntry", "autoMergeRequest",
    ),
    Part.FEEDBACK: ("updatedAt", "totalCommentsCount", "reactionGroups", "reviews", "comments"),
    Part.CI: ("headRefOid", "commits"),
}  # fmt: skip

_MERGEABLE = {"MERGEABLE": True, "CONFLICTING": False}
_UNCONFIRMED = "?"

# A digest for each part that GitHub could tell about, as it was when that part was last read.
Fingerprint = dict[str, str]


class Probe(NamedTuple):
    fingerprint: Fingerprint
    node: dict[str, Any]

    def agrees_with(self, pull: Pull) -> bool:
        """REST can lag behind, and the pull request's own answer is too dear to ask for on a guess."""
        node = self.node
        states = {str(node.get("mergeStateStatus")).lower(), pull.mergeable_state}
        return (
            (node.get("updatedAt"), node.get("headRefOid")) == (pull.updated_at, pull.head.sha)
            and (node.get("state") == "OPEN") == (pull.state == "open")
            and _MERGEABLE.get(str(node.get("mergeable")), pull.mergeable) == pull.mergeable
            and (len(states) == 1 or pull.draft or node.get("mergeStateStatus") == "UNKNOWN")
            and bool(node.get("autoMergeRequest")) == (pull.auto_merge is not None)
        )


def probe(client: Client, node_ids: Sequence[str]) -> dict[str, Probe]:
    """Raises `TooSlow` for a batch that GitHub gives up on."""
    probes = {node_id: Probe({}, {}) for node_id in node_ids}
    try:
        data, errors = client.query(_QUERY, {"ids": list(node_ids)}, can_shrink=len(node_ids) > 1)
    except RateLimited:
        return probes
    paths = [error.get("path") for error in errors]
    failed = {(path[1], path[2]) for path in paths if isinstance(path, list) and len(path) > 2}
    nodes: list[Any] = data.get("nodes") or []
    for index, node in enumerate(nodes):
        if isinstance(node, dict) and node.get("id") in probes:
            fingerprint = {
                part.value: digest(json.dumps([node[name] for name in names], sort_keys=True))
                for part, names in _FIELDS.items()
                if all(name in node and (index, name) not in failed for name in names)
            }
            probes[node["id"]] = Probe(fingerprint, {name: node.get(name) for name in _FIELDS[Part.PULL]})
    return probes


def moved_parts(before: Fingerprint, after: Fingerprint) -> frozenset[Part]:
    return frozenset(part for part in Part if part not in after or after[part] != before.get(part))


def once_read(
    before: Fingerprint, after: Fingerprint, now: float, *, lag: float, unsure: Collection[Part]
) -> Fingerprint:
    """A list can lag behind its fingerprint, so one that moved is read again until `lag` has passed."""

    def stored(part: str, mark: str) -> str:
        was, _, moved_at = before.get(part, "").partition(_UNCONFIRMED)
        since = float(moved_at or 0) if was == mark else now
        return mark if part == Part.PULL or abs(now - since) >= lag else f"{mark}{_UNCONFIRMED}{since}"

    return {part: stored(part, mark) for part, mark in after.items() if part not in unsure}
