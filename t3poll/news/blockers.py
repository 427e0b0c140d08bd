"""What stands between a pull request and its merge. Wakes, `watch` and `status` all ask here."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from t3poll.news.authors import standing_verdicts
from t3poll.news.ci_results import Ci
from t3poll.news.quoting import quoted_list
from t3poll.news.snapshot import CI_LISTS, CheckState, PostKind, PullState, Resource, Snapshot
from t3poll.support.text import counted


class Cause(Enum):
    CONFLICT = auto()
    CI = auto()
    GATE = auto()
    DRAFT = auto()
    CHANGES = auto()
    APPROVAL = auto()
    THREADS = auto()
    BEHIND = auto()
    QUEUE = auto()
    HIDDEN_RULE = auto()
    UNKNOWN = auto()


class Blocker(NamedTuple):
    cause: Cause
    text: str


def merge_blockers(snapshot: Snapshot, ci: Ci, *, ci_expected: bool) -> tuple[Blocker, ...]:
    if snapshot.state is not PullState.OPEN:
        return ()
    found = [Blocker(Cause.CONFLICT, "it conflicts with its base")] if snapshot.mergeable is False else []
    found += [Blocker(Cause.CI, text) for text in _of_ci(ci, expected=ci_expected and not found)]
    if ci.gates:
        verb = "is" if len(ci.gates) == 1 else "are"
        found.append(Blocker(Cause.GATE, f"{quoted_list(ci.gates)} {verb} waiting for people"))
    found += _of_review(snapshot)
    if snapshot.merge_state == "behind":
        found.append(Blocker(Cause.BEHIND, "it is behind its base"))
    if snapshot.merge_facts and snapshot.merge_facts.queued:
        found.append(Blocker(Cause.QUEUE, "it is waiting in the merge queue"))
    needed = {*CI_LISTS, Resource.RULES, Resource.REVIEWS}
    if unread := [resource for resource in Resource if resource in needed and resource in snapshot.unread]:
        found.append(Blocker(Cause.UNKNOWN, f"its {' and '.join(unread)} could not be read"))
    if snapshot.mergeable is None:
        found.append(Blocker(Cause.UNKNOWN, "GitHub has not yet worked out whether it merges cleanly"))
    if snapshot.merge_state == "blocked" and not found:
        found.append(Blocker(Cause.HIDDEN_RULE, "a branch rule that t3poll cannot see"))
    return tuple(found)


def _of_ci(ci: Ci, *, expected: bool) -> Iterator[str]:
    for state in (CheckState.FAILED, CheckState.CANCELLED, CheckState.AWAITING_APPROVAL, CheckState.RUNNING):
        if count := sum(ci.is_needed(result) or not state.finished for result in ci.having(state)):
            yield f"{counted(count, 'check')} {state}"
    if ci.missing:
        yield f"{counted(len(ci.missing), 'required check')} unreported"
    elif expected and not (ci.has_begun or ci.partial):
        yield "CI has not started"
    if count := sum(result.required for result in ci.stuck):
        yield f"{counted(count, 'required check')} left unfinished"


def review_state(snapshot: Snapshot) -> str:
    """As GraphQL spells its decision, which it makes only where a rule asks for reviews."""
    if snapshot.merge_facts and snapshot.merge_facts.review_decision:
        return snapshot.merge_facts.review_decision
    verdicts = [post.verdict for post in standing_verdicts(snapshot).values()]
    if "CHANGES_REQUESTED" in verdicts:
        return "CHANGES_REQUESTED"
    if verdicts.count("APPROVED") < snapshot.required_approvals:
        return "REVIEW_REQUIRED"
    return "APPROVED" if verdicts else "NONE"


def _of_review(snapshot: Snapshot) -> Iterator[Blocker]:
    if snapshot.draft:
        yield Blocker(Cause.DRAFT, "it is a draft")
    match review_state(snapshot):
        case "CHANGES_REQUESTED":
            yield Blocker(Cause.CHANGES, "changes are requested")
        case "REVIEW_REQUIRED":
            yield Blocker(Cause.APPROVAL, "it needs an approval")
    if not snapshot.threads_must_be_resolved:
        return
    unresolved = snapshot.merge_facts.unresolved_threads if snapshot.merge_facts else None
    has_threads = any(post.kind is PostKind.INLINE for post in snapshot.posts)
    if unresolved:
        yield Blocker(Cause.THREADS, "review threads are unresolved")
    elif unresolved is None and has_threads and not snapshot.github_would_merge:
        yield Blocker(Cause.UNKNOWN, "review threads may be unresolved")
