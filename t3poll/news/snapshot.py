"""A pull request as one poll saw it. Time stamps are GitHub's, and empty where it gave none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

ACTIONS = "github-actions"  # The app whose check runs are jobs.
TIED = frozenset({"OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"})  # Of a post's `association`.


def epoch(stamp: str) -> float:
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except ValueError:
        return 0.0


class PullState(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"


class Resource(StrEnum):
    """A part of a pull request that is read, and can fail, by itself."""

    REVIEWS = "reviews"
    INLINE_COMMENTS = "inline comments"
    COMMENTS = "comments"
    REACTIONS = "reactions"
    CHECK_RUNS = "check runs"
    STATUSES = "commit statuses"
    WORKFLOW_RUNS = "workflow runs"
    RULES = "branch rules"
    VIEWER = "account details"
    MERGE_FACTS = "merge queue and review threads"


POST_LISTS = frozenset({Resource.REVIEWS, Resource.INLINE_COMMENTS, Resource.COMMENTS})
CI_LISTS = frozenset({Resource.CHECK_RUNS, Resource.STATUSES, Resource.WORKFLOW_RUNS})


class CheckState(StrEnum):
    """How a check, a status or a workflow run stands."""

    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting approval"
    PASSED = "passed"
    NEUTRAL = "neutral"
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"  # Any other ending that is neither a pass nor a failure too.

    @property
    def finished(self) -> bool:
        return self not in (CheckState.RUNNING, CheckState.AWAITING_APPROVAL)

    @property
    def ran(self) -> bool:
        """It came to a result of its own."""
        return self in (CheckState.PASSED, CheckState.NEUTRAL, CheckState.FAILED)

    @property
    def well(self) -> bool:
        return self in (CheckState.PASSED, CheckState.NEUTRAL, CheckState.SKIPPED)


class PostKind(StrEnum):
    COMMENT = "comment"
    REVIEW = "review"
    INLINE = "inline"


@dataclass(frozen=True, kw_only=True, slots=True)
class Post:
    kind: PostKind
    id: int
    author: str | None  # None for a deleted account.
    by_app: bool = False
    by_listed_robot: bool = False  # The settings say so.
    association: str = "NONE"
    can_push: bool = False  # Asked only of reviewers who seem to have no tie to the repository.
    body: str = ""
    url: str = ""
    edited_at: str = ""  # Reviews have none.
    submitted_at: str = ""
    commit: str = ""  # That a review or an inline comment was written on.
    verdict: str = ""  # A review's state, as GitHub spells it.
    review_id: int | None = None
    reply_to: int | None = None
    path: str = ""
    line: int | None = None

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"


@dataclass(frozen=True, kw_only=True, slots=True)
class ThumbsUp:
    """An app's 👍 on the pull request itself."""

    id: int
    author: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Check:
    """A check run, or a job, which is one."""

    id: int
    name: str
    state: CheckState
    twin: int = 0  # Tells apart the jobs of one run that share a name.
    app: str = ""
    app_id: int | None = None
    suite_id: int | None = None
    started_at: str = ""
    completed_at: str = ""
    url: str = ""
    failed_step: str = ""
    timed_out: bool = False
    needs_action: bool = False
    is_retry: bool = False  # An earlier try of it has been seen.
    summary: str = ""  # Other people's text: for `status`, never for a message or the ledger.
    annotations: int = 0

    @property
    def moved_at(self) -> str:
        return self.completed_at or self.started_at


@dataclass(frozen=True, kw_only=True, slots=True)
class CommitStatus:
    context: str
    state: CheckState
    id: int = 0
    moved_at: str = ""
    url: str = ""
    summary: str = ""
    awaits_people: bool = False  # By its own description.
    changes: int = 0  # How often it has been seen to change. Posting the same again is no change.


@dataclass(frozen=True, kw_only=True, slots=True)
class Run:
    id: int
    workflow_id: int
    name: str
    event: str
    state: CheckState
    attempt: int = 1
    suite_id: int | None = None
    path: str = ""
    pulls: tuple[int, ...] = ()  # Empty is unknown.
    unapproved: bool = False  # It has not begun, and will not until a maintainer lets it.
    timed_out: bool = False
    started_at: str = ""  # Of this attempt.
    moved_at: str = ""
    seen_at: float = 0.0  # When it was first seen in this state, by our clock.
    url: str = ""


@dataclass(frozen=True, kw_only=True)
class Reports:
    """All that CI has reported on one commit."""

    checks: tuple[Check, ...] = ()
    statuses: tuple[CommitStatus, ...] = ()
    runs: tuple[Run, ...] = ()

    @property
    def states(self) -> set[CheckState]:
        reported: tuple[Check | CommitStatus | Run, ...] = (*self.checks, *self.statuses, *self.runs)
        return {each.state for each in reported}


@dataclass(frozen=True, kw_only=True, slots=True)
class Required:
    context: str
    app_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class MergeFacts:
    """What only GraphQL knows."""

    updated_at: str = ""  # The pull request's, as this answer had it.
    queued: bool = False
    last_removal: str = ""  # When it last left the merge queue unmerged.
    removal_reason: str = ""
    removal_commit: str = ""  # What the queue had built.
    review_decision: str = ""
    threads_must_be_resolved: bool = False  # By classic protection.
    unresolved_threads: int | None = None  # Counted only where they can block the merge.


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    url: str
    number: int
    head: str
    viewer: str | None  # The token's account. An app's token has none.
    author: str | None
    title: str = ""  # Other people's text: never for a message.
    state: PullState = PullState.OPEN
    updated_at: str = ""
    branch: str = ""
    base: str = ""
    draft: bool = False
    public: bool = True
    auto_merge: bool = False
    mergeable: bool | None = None
    merge_state: str = "unknown"
    merge_facts: MergeFacts | None = None  # None is unknown.
    requested_reviewers: tuple[str, ...] = ()
    posts: tuple[Post, ...] = ()  # Reviews come before inline comments, and those before comments.
    inline_comments: int = 0  # By the pull request's own count.
    thumbs: tuple[ThumbsUp, ...] = ()
    reports: Reports = field(default_factory=Reports)
    # On the base's tip and, while that is unfinished, its parent. Read only when they can explain something.
    base_reports: tuple[Reports, ...] = ()
    queue_reports: Reports = field(default_factory=Reports)  # On the commit that the queue gave up.
    required: tuple[Required, ...] = ()
    required_approvals: int = 0
    threads_must_be_resolved: bool = False
    forbidden: frozenset[Resource] = frozenset()  # What the token may never read, so that we do without.
    # What failed this time, and why. Whatever the snapshot has of it is from an earlier read.
    unread: Mapping[Resource, str] = field(default_factory=dict)
    oddities: tuple[str, ...] = ()  # Entries that were not in GitHub's shape.

    @property
    def github_would_merge(self) -> bool:
        return self.merge_state in ("clean", "unstable", "has_hooks")
