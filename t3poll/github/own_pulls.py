"""The open pull requests that the token's account wrote. GitHub's search would lag, and this does not."""

from typing import Any, NamedTuple

from t3poll.github.client import Client
from t3poll.github.failures import Outage
from t3poll.github.reference import stored_reference

MOST = 1000

_QUERY = """query($before: String) { viewer { pullRequests(states: [OPEN], last: 100, before: $before) {
  pageInfo { hasPreviousPage startCursor }
  nodes { id url title isDraft headRefName updatedAt repository { isArchived } }
} } }"""


class OwnPull(NamedTuple):
    node_id: str
    url: str
    title: str
    branch: str
    is_draft: bool
    updated_at: str


def own_pulls(client: Client) -> tuple[list[OwnPull], bool]:
    """And whether that is all of them. Those of archived repositories are left out."""
    nodes: list[Any] = []
    before, is_whole = None, True
    try:
        while len(nodes) < MOST:
            data, errors = client.query(_QUERY, {"before": before})
            page = data["viewer"]["pullRequests"]
            nodes += page["nodes"]
            is_whole &= not errors
            if not (page["pageInfo"]["hasPreviousPage"] and page["nodes"]):
                break
            before = page["pageInfo"]["startCursor"]
        else:
            is_whole = False
        return [_own_pull(node) for node in nodes if node and not node["repository"]["isArchived"]], is_whole
    except (LookupError, TypeError):
        raise Outage(f"{client.access.host} did not list your pull requests.") from None


def _own_pull(node: dict[str, Any]) -> OwnPull:
    # The URL goes into a command, so it is made anew from its parts.
    url = stored_reference(node["url"]).url
    return OwnPull(node["id"], url, node["title"], node["headRefName"], node["isDraft"], node["updatedAt"])
