"""Whose post it is: the agent's own, a draft, or a stranger's."""

from collections.abc import Collection

from t3poll.news.bots import is_vouched_for
from t3poll.news.snapshot import TIED, Post, PostKind, Snapshot

MARKER = "<!-- t3poll -->"


def is_marked(post: Post) -> bool:
    return post.body.rstrip().rpartition("\n")[2].strip() == MARKER


def is_own_post(post: Post, viewer: str | None) -> bool:
    # The agent and its human share one account, so the login alone cannot tell them apart.
    # An app's token cannot ask for its login; then any app that ends with the marker is taken for it.
    same_account = post.author == viewer if viewer else post.by_app
    return same_account and is_marked(post)


def is_stranger(post: Post, snapshot: Snapshot, reviewers: Collection[str]) -> bool:
    if not snapshot.public or post.association in TIED or post.can_push or is_vouched_for(post):
        return False
    return post.author is None or not (
        post.author in (snapshot.author, snapshot.viewer) or post.author in reviewers
    )


def submitted_posts(snapshot: Snapshot) -> list[Post]:
    """All but draft reviews and their comments."""
    drafts = {p.id for p in snapshot.posts if p.kind is PostKind.REVIEW and p.verdict == "PENDING"}
    return [p for p in snapshot.posts if p.verdict != "PENDING" and p.review_id not in drafts]


def standing_verdicts(snapshot: Snapshot) -> dict[str | None, Post]:
    """Each reviewer's approval or request for changes, unless it was dismissed or is a stranger's."""
    verdicts = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    latest = {
        post.author: post
        for post in snapshot.posts
        if post.verdict in verdicts and not is_stranger(post, snapshot, snapshot.requested_reviewers)
    }
    return {author: post for author, post in latest.items() if post.verdict != "DISMISSED"}
