"""How a pull request stands, so that nobody waits for what has already happened."""

from collections import Counter
from typing import NotRequired, TypedDict

from t3poll.news.assessment import Assessment
from t3poll.news.authors import submitted_posts
from t3poll.news.blockers import review_state
from t3poll.news.ci_failures import failing_on_base
from t3poll.news.ci_results import Verdict
from t3poll.news.snapshot import PostKind, PullState
from t3poll.support.text import one_line

_MOST_NAMES = 10


class FeedbackCounts(TypedDict):
    reviews: int
    inlineComments: int
    comments: int


class Overview(TypedDict):
    head: str
    branch: str
    base: str
    draft: bool
    ci: Verdict
    checks: dict[str, int]
    unreported: list[str]
    failingOnBaseToo: NotRequired[list[str]]
    conflict: bool | None
    review: str
    blocksMerge: list[str]
    merge: NotRequired[str]


class Current(Overview):
    failing: list[str]
    feedback: FeedbackCounts


def overview(assessment: Assessment) -> Overview:
    snapshot, ci, standing = assessment.snapshot, assessment.ci, assessment.standing
    known = snapshot.mergeable is not None and snapshot.state is PullState.OPEN
    conflict = not snapshot.mergeable if known else None
    found = Overview(
        head=snapshot.head,
        branch=one_line(snapshot.branch, 300),
        base=one_line(snapshot.base, 300),
        draft=snapshot.draft,
        # A conflict starts no workflows, so what is left is not a pass.
        ci="incomplete" if conflict and ci.verdict == "passed" else ci.verdict,
        checks=ci.tally,
        unreported=_shown(list(ci.missing)),
        conflict=conflict,
        review=review_state(snapshot).lower().replace("_", " "),
        blocksMerge=list(standing.blockers or ()),
    )
    if on_base := failing_on_base(snapshot, ci.failures):
        found["failingOnBaseToo"] = _shown([result.name for result in ci.failures if result.job in on_base])
    if standing.sentence:
        found["merge"] = standing.sentence
    return found


def feedback_counts(assessment: Assessment) -> FeedbackCounts:
    kinds = Counter(
        post.kind
        for post in submitted_posts(assessment.snapshot)
        if post.kind is not PostKind.REVIEW or post.body or post.verdict != "COMMENTED"
    )
    return FeedbackCounts(
        reviews=kinds[PostKind.REVIEW],
        inlineComments=kinds[PostKind.INLINE],
        comments=kinds[PostKind.COMMENT],
    )


def current(assessment: Assessment) -> Current:
    failing = _shown([result.name for result in assessment.ci.failures])
    return {**overview(assessment), "failing": failing, "feedback": feedback_counts(assessment)}


def _shown(names: list[str]) -> list[str]:
    return [one_line(name, 100) for name in names[:_MOST_NAMES]]
