"""The merge queue, the review decision and thread resolution, which REST does not have."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from t3poll.github.client import Client
from t3poll.github.failures import RateLimited
from t3poll.github.models import Pull
from t3poll.github.pages import MOST_PAGES
from t3poll.news.snapshot import MergeFacts
from t3poll.support import clock

_FACTS = """query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest {
  id state reviewDecision mergeQueueEntry { state }
  timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
    nodes { ... on RemovedFromMergeQueueEvent { createdAt reason } }
  }
} } }"""

_THREADS = """query($ids: [ID!]!, $after: String) { nodes(ids: $ids) { ... on PullRequest {
  id reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved isOutdated comments(first: 1) { nodes { fullDatabaseId } } }
  }
} } }"""

# Null is unknown, and so is any shape that we do not expect.
_ODD_SHAPE = (LookupError, TypeError, AttributeError, ValueError)
_UNKNOWN_FOR = 600


@dataclass(frozen=True, kw_only=True)
class Thread:
    id: str
    resolved: bool
    outdated: bool


def read_merge_facts(client: Client, pull: Pull, *, with_threads: bool) -> MergeFacts | None:
    """Each read costs a point, so there is one only when the pull request moved, or while it is queued."""
    key = f"{client.account} merge facts {pull.node_id} {pull.number}"
    moment = f"{pull.updated_at} {with_threads}"
    if (entry := client.stores.cached(key)) and entry[0] == moment:
        read_at, fields = json.loads(entry[1])
        if fields is None and 0 <= clock.now() - read_at < _UNKNOWN_FOR:
            return None
        if fields and not (fields["queued"] or fields["unresolved_threads"]):
            return MergeFacts(**fields)
    try:
        facts = _ask(client, pull.node_id, with_threads=with_threads)
    except RateLimited:
        return None  # The budget knows when to ask again.
    except _ODD_SHAPE:
        facts = None
    client.stores.remember(key, moment, json.dumps([clock.now(), facts and asdict(facts)]))
    return facts


def _ask(client: Client, node_id: str, *, with_threads: bool) -> MergeFacts | None:
    data, errors = client.query(_FACTS, {"ids": [node_id]})
    node = data["nodes"][0]
    removal: dict[str, Any] = ((node.get("timelineItems") or {}).get("nodes") or [{}])[-1] or {}
    queued = node["mergeQueueEntry"] is not None
    # Leaving the queue by being merged is not leaving it.
    merging = not queued and str(removal.get("reason")).lower() in ("merge", "merged")
    refused = any("mergeQueueEntry" in (error.get("path") or ()) for error in errors)
    threads = read_threads(client, node_id) if with_threads else {}
    if node.get("state", "OPEN") != "OPEN" or merging or refused or threads is None:
        return None
    return MergeFacts(
        queued=queued,
        last_removal=str(removal.get("createdAt", "")),
        review_decision=str(node.get("reviewDecision") or ""),
        unresolved_threads=sum(not thread.resolved for thread in threads.values()),
    )


def read_threads(client: Client, node_id: str) -> dict[int, Thread] | None:
    """Review threads by the id of their first comment."""
    threads, after = {}, None
    try:
        for _ in range(MOST_PAGES):
            data, _ = client.query(_THREADS, {"ids": [node_id], "after": after})
            page = data["nodes"][0]["reviewThreads"]
            for node in page["nodes"]:
                for first in node["comments"]["nodes"][:1]:
                    threads[int(first["fullDatabaseId"])] = Thread(
                        id=node["id"], resolved=node["isResolved"], outdated=node.get("isOutdated", False)
                    )
            if not page["pageInfo"]["hasNextPage"]:
                return threads
            after = page["pageInfo"]["endCursor"]
    except (RateLimited, *_ODD_SHAPE):
        return None
    return None
