"""How a pull request stands, so that nobody waits for what has already happened."""

from collections import Counter
from typing import Any

from t3poll.news.authors import standing_verdicts, submitted_posts
from t3poll.news.ci_results import read_ci
from t3poll.news.snapshot import PostKind, PullState, Snapshot, State
from t3poll.support.text import one_line


def current(snapshot: Snapshot) -> dict[str, Any]:
    ci = read_ci(snapshot)
    known = snapshot.mergeable is not None and snapshot.state is PullState.OPEN
    conflict = not snapshot.mergeable if known else None
    verdicts = {post.verdict for post in standing_verdicts(snapshot).values()}
    decision = snapshot.merge_facts.review_decision if snapshot.merge_facts else ""
    review = decision or next((v for v in ("CHANGES_REQUESTED", "APPROVED") if v in verdicts), "none")
    kinds = Counter(
        post.kind
        for post in submitted_posts(snapshot)
        if post.kind is not PostKind.REVIEW or post.body or post.verdict != "COMMENTED"
    )
    return {
        "head": snapshot.head,
        "draft": snapshot.draft,
        # A conflict starts no workflows, so what is left is not a pass.
        "ci": "incomplete" if conflict and ci.verdict == "passed" else ci.verdict,
        "checks": ci.tally,
        "failing": [one_line(result.name, 100) for result in ci.having(State.FAILED)[:10]],
        "unreported": [one_line(name, 100) for name in ci.missing[:10]],
        "conflict": conflict,
        "review": review.lower().replace("_", " "),
        "feedback": {
            "reviews": kinds[PostKind.REVIEW],
            "inlineComments": kinds[PostKind.INLINE],
            "comments": kinds[PostKind.COMMENT],
        },
    }
