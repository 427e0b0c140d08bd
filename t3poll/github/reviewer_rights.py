"""Which reviewers can push. REST shows a member whose membership is private as having no tie."""

import json
from collections.abc import Iterable
from contextlib import suppress

from t3poll.github.client import Client
from t3poll.github.failures import RateLimited, Unreadable
from t3poll.github.merge_facts import LAGS_FOR, ODD_SHAPE, pages_backwards
from t3poll.github.models import Post, Pull
from t3poll.news.snapshot import TIED
from t3poll.support import clock

_RIGHTS = """query($ids: [ID!]!, $before: String) { nodes(ids: $ids) { ... on PullRequest {
  id reviews(last: 100, before: $before) {
    pageInfo { hasPreviousPage startCursor }
    nodes { author { login } authorCanPushToRepository }
  }
} } }"""


def reviewers_who_can_push(client: Client, pull: Pull, reviews: Iterable[Post]) -> frozenset[str]:
    """It costs a point for each new review by someone who seems to be a stranger, and none otherwise."""
    in_doubt = {
        review.id: review.user.login
        for review in reviews
        if review.user and review.user.type != "Bot" and review.author_association not in TIED
    }
    if pull.base.repo.private or not in_doubt:
        return frozenset()
    key, latest, now = f"{client.account} reviewer rights {pull.node_id}", str(max(in_doubt)), clock.now()
    asked_for, body = client.stores.cached(key) or ("", "[0, {}]")
    since, rights = json.loads(body)
    if asked_for != latest:
        since = now
    if asked_for != latest or (0 <= now - since < LAGS_FOR and not rights.keys() >= {*in_doubt.values()}):
        with suppress(RateLimited, Unreadable):  # It backs off by itself, and is asked again.
            with suppress(*ODD_SHAPE):
                rights |= _ask(client, pull.node_id)
            client.stores.remember(key, latest, json.dumps([since, rights]))
    return frozenset(login for login, can_push in rights.items() if can_push)


def _ask(client: Client, node_id: str) -> dict[str, bool]:
    return {
        review["author"]["login"]: review["authorCanPushToRepository"] is True
        for reviews in pages_backwards(client, _RIGHTS, node_id, "reviews")
        for review in reviews
        if review and review["author"]
    }
