"""A piece of news, and the choices of a user that bear on it."""

from dataclasses import dataclass
from enum import StrEnum


class Label(StrEnum):
    """In the order in which a message lists them."""

    MERGED = "Merged"
    CLOSED = "Closed"
    WATCH_ENDED = "Watch ended"
    WATCH_PROBLEM = "Watch problem"
    CARRY_ON = "Carry on"
    MERGE_CONFLICT = "Merge conflict"
    LEFT_MERGE_QUEUE = "Left merge queue"
    BASE_CHANGED = "Base changed"
    PUSHED = "Pushed"
    CI_FAILED = "CI failed"
    CI_BLOCKED = "CI blocked"
    CI_FINISHED = "CI finished"
    CI_PASSED = "CI passed"
    BASE_RECOVERED = "Base recovered"
    BEHIND_BASE = "Behind base"
    MERGE_BLOCKED = "Merge blocked"
    READY_TO_MERGE = "Ready to merge"
    CHANGES_REQUESTED = "Changes requested"
    APPROVED = "Approved"
    REVIEW = "Review"
    COMMENT = "Comment"
    REMINDER = "Reminder"

    @property
    def kind(self) -> str:
        """The label as `--mute` spells it."""
        return self.name.lower().replace("_", "-")


MUTE_BOTS = "bots"
MUTE_CI = "ci"
MUTE_KINDS = (MUTE_CI, MUTE_BOTS, *(label.kind for label in Label))


@dataclass(frozen=True, kw_only=True)
class News:
    label: Label
    text: str  # One line, in which all that others wrote is already quoted.
    subject: str  # What it is about. Unsent news holds one item a subject.
    url: str = ""
    wakes: bool = True  # Otherwise it rides along with the next wake.
    fleeting: bool = False  # Withdrawn if its subject stops being true before it is sent.
    automatic: bool = False  # By a bot or the token's account, so the loop guard counts it.
    rule: str = ""  # Why it is news, where its text does not say. Only the log has it.


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Where the merge stands, which every wake says."""

    head: str
    branch: str
    base: str
    blockers: tuple[str, ...] | None  # None once the pull request has ended.

    @property
    def sentence(self) -> str:
        if self.blockers is None:
            return ""
        return f"Still blocks the merge: {'; '.join(self.blockers)}." if self.blockers else "Ready to merge."


class Mover(StrEnum):
    """Who a pull request waits for."""

    AGENT = "agent"
    CI = "ci"
    REVIEWERS = "reviewers"
    AUTHOR = "author"  # Of a pull request that the agent only reviews.


@dataclass(frozen=True, kw_only=True)
class Situation:
    """Whose move it is, as far as GitHub shows that. Sentences are in our own words."""

    title: str
    state: str
    round: str  # A push or a re-run begins another.
    ci: str
    ci_moved_at: float
    expects_ci: bool
    review: str
    waits_for: str
    is_ready: bool = False
    against_green: str = ""  # Why CI will not pass without a change.
    against_merge: str = ""
    task: str = ""  # What is left to the agent, unless that is muted.
    task_is_pressing: bool = False  # Otherwise somebody else may yet take it up.
    since: float = 0.0  # When the task or the round last changed.
    problem: str = ""  # A `Watch problem` that still holds.


@dataclass(frozen=True, kw_only=True)
class Options:
    interval: int = 60
    remind: float = 0.0
    mute: tuple[str, ...] = ()
    mute_authors: tuple[str, ...] = ()
    anyone: bool = False
    ignore_checks: tuple[str, ...] = ()
    pushes: bool = False

    @property
    def busy_gap(self) -> float:
        return max(1.0, self.interval / 6)

    @property
    def longest_lag(self) -> float:
        """For how long a step backwards is put down to a lagging server."""
        return 0.75 * min(self.interval, 60)

    @property
    def sweep_gap(self) -> float:
        """Between full reads, which cover what the short cuts cannot see."""
        return 10 * self.interval

    def mutes(self, label: Label) -> bool:
        return label.kind in self.mute or (MUTE_CI in self.mute and label.kind.startswith("ci-"))


def plain_login(login: str) -> str:
    """One spelling for `Vercel`, `@vercel` and `vercel[bot]`."""
    return login.lower().removeprefix("@").removesuffix("[bot]")
