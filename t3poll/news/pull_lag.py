"""Whether a snapshot of the pull request itself is one to judge, or may come from a lagging server."""

from dataclasses import replace

from t3poll.news.authors import submitted_posts
from t3poll.news.blockers import Blocker, Cause
from t3poll.news.hearing import Hearing
from t3poll.news.snapshot import PostKind, PullState, Resource, Snapshot, epoch
from t3poll.news.told import SeenPull, Told

_MOST_FORMER_HEADS = 20
_STAMPS_DIFFER_BY = 2  # For one event, in two of GitHub's tables.


def is_current(hearing: Hearing, told: Told) -> bool:
    """By its time stamp. One that stays older for minutes has been set back."""
    snapshot, seen = hearing.snapshot, told.pull
    older = snapshot.updated_at < seen.updated_at
    if snapshot.head != told.head:
        if older or (snapshot.updated_at == seen.updated_at and snapshot.head in told.former_heads):
            hearing.look_again(hearing.now + hearing.options.busy_gap)
            return False
        told.former_heads = [*told.former_heads, told.head][-_MOST_FORMER_HEADS:]
    elif older and not hearing.believes("its time stamp went back", 4 * hearing.options.longest_lag):
        return False
    seen.updated_at = snapshot.updated_at
    return True


def is_briefly_closed(hearing: Hearing, seen: SeenPull) -> bool:
    """People close and reopen a pull request to start its CI again."""
    if hearing.snapshot.state is not PullState.CLOSED:
        if seen.closed_since is not None and hearing.snapshot.state is PullState.OPEN:
            hearing.keep_quiet("Closed and reopened", "a close must last an interval")
        seen.closed_since = None
        return False
    if seen.closed_since is None:
        seen.closed_since = hearing.now
        hearing.changed = True
    return not (hearing.hurried or hearing.has_lasted(seen.closed_since, hearing.options.interval))


def with_known_merge_state(snapshot: Snapshot, seen: SeenPull) -> Snapshot:
    """GitHub forgets it at each push to the base, until it has worked it out again."""
    if snapshot.mergeable is not None:
        seen.mergeable = snapshot.mergeable
    if snapshot.merge_state != "unknown":
        seen.merge_state = snapshot.merge_state
    return replace(snapshot, mergeable=seen.mergeable, merge_state=seen.merge_state)


def parts_agree(hearing: Hearing, seen: SeenPull) -> bool:
    """The pull request, its reviews and GraphQL are separate answers, and any of them can be behind."""
    snapshot, facts = hearing.snapshot, hearing.snapshot.merge_facts
    reviews = [post for post in submitted_posts(snapshot) if post.kind is PostKind.REVIEW]
    newest = max((review.submitted_at for review in reviews if review.verdict != "COMMENTED"), default="")
    inline = [post for post in snapshot.posts if post.kind is PostKind.INLINE]
    listed = {None, *(post.id for post in snapshot.posts if post.kind is PostKind.REVIEW)}
    readable = {Resource.REVIEWS, Resource.INLINE_COMMENTS}.isdisjoint(snapshot.unread)
    oddities = {
        "a review is newer than it": epoch(newest) > epoch(snapshot.updated_at) + _STAMPS_DIFFER_BY,
        "GraphQL has another time": bool(facts and facts.updated_at not in ("", snapshot.updated_at)),
        "reviews are gone": readable and len(reviews) < seen.reviews,
        "a review lacks its comments": readable and len(inline) < snapshot.inline_comments,
        "comments lack their review": readable and any(post.review_id not in listed for post in inline),
    }
    if [claim for claim, shows in oddities.items() if shows and not hearing.believes(claim)]:
        return False
    if readable:
        seen.reviews = len(reviews)
    return True


def facts_hold(hearing: Hearing, seen: SeenPull, blockers: tuple[Blocker, ...]) -> bool:
    """What has no time stamp may change at once, but may change back only if that lasts."""
    facts = _unstamped_facts(hearing.snapshot, blockers)
    changed = {name: value for name, value in facts.items() if seen.facts.get(name, value) != value}
    former = [] if hearing.snapshot.updated_at > seen.facts_at else seen.former_facts
    claims = [claim for name, value in changed.items() if (claim := f"{name} {value}") in former]
    # GitHub says "blocked" for a moment after the last thing that blocked is gone.
    if facts.get("hidden rule") == "True" != seen.facts.get("hidden rule"):
        claims.append("hidden rule True")
    if [claim for claim in claims if not hearing.believes(claim)]:
        return False
    seen.former_facts = sorted({*former, *(f"{name} {seen.facts[name]}" for name in changed)})
    seen.facts, seen.facts_at = seen.facts | facts, hearing.snapshot.updated_at
    return True


def _unstamped_facts(snapshot: Snapshot, blockers: tuple[Blocker, ...]) -> dict[str, str]:
    causes = {blocker.cause for blocker in blockers}
    facts: dict[str, object] = {"auto-merge": snapshot.auto_merge}
    if snapshot.mergeable is not None:
        facts |= {"conflict": Cause.CONFLICT in causes, "behind": Cause.BEHIND in causes}
    if snapshot.merge_facts:
        facts |= {"queued": Cause.QUEUE in causes, "threads": Cause.THREADS in causes}
    if Resource.REVIEWS not in snapshot.unread:
        facts |= {"changes": Cause.CHANGES in causes, "approval": Cause.APPROVAL in causes}
    if causes <= {Cause.HIDDEN_RULE}:
        facts["hidden rule"] = bool(causes)
    return {name: str(value) for name, value in facts.items()}
