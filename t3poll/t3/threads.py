"""A thread as t3poll sees it, whichever protocol showed it."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import AwareDatetime

from t3poll.support import clock
from t3poll.support.errors import T3pollError
from t3poll.t3.wire import Model

ID_LIMIT = 200


class ThreadState(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    STARTING = "starting"
    FINISHING = "finishing"
    QUEUED = "queued"
    APPROVAL = "approval"
    QUESTION = "question"
    SNOOZED = "snoozed"
    ERROR = "error"
    SUBAGENT = "subagent"
    GONE = "gone"  # Archived, deleted or missing: T3's shell does not tell them apart.
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Thread:
    id: str
    state: ThreadState
    protocol: int = 0
    title: str = ""
    project_id: str = ""
    branch: str | None = None
    worktree: str | None = None  # Without one, it works in its project's folder.
    updated_at: float = 0
    last_message_at: float = 0  # Of the user's messages, which include ours.
    pull_requests: tuple[str, ...] = ()
    watched_by_t3: tuple[str, ...] = ()
    provider: str | None = None
    active_run: str | None = None
    error: str = ""  # Why its last turn failed.
    limit_resets_at: float | None = None
    has_request: bool = False  # An approval or a question is flagged, even if the thread is in error.
    between_turns: bool = False
    runtime_mode: str = ""
    interaction_mode: str = ""


@dataclass(frozen=True, kw_only=True)
class Message:
    """T3 acts once on each `command_id`."""

    command_id: str
    message_id: str
    text: str
    created_at: float


class NotDispatched(T3pollError):
    """This try failed, and its command id is spent. That says nothing of earlier tries."""


class _Link(Model):
    url: str = ""
    source: str | None = None
    watch: object = None


class ShellRecord(Model):
    """What both protocols put in the shell for a thread."""

    id: str
    project_id: str
    title: str
    branch: str | None = None
    worktree_path: str | None = None
    updated_at: AwareDatetime | None = None
    latest_user_message_at: AwareDatetime | None = None
    archived_at: str | None = None
    deleted_at: str | None = None
    snoozed_until: AwareDatetime | None = None
    pull_requests: list[_Link] | None = None
    linked_pull_request: _Link | None = None
    branch_pull_request: _Link | None = None

    def thread(self, activity: ThreadState) -> Thread:
        links = [*(self.pull_requests or ()), self.linked_pull_request, self.branch_pull_request]
        shown = [link for link in links if link and link.url and link.source != "stack-dismissed"]
        return Thread(
            id=self.id,
            state=self._set_aside() or activity,
            title=self.title,
            project_id=self.project_id,
            branch=self.branch,
            worktree=self.worktree_path,
            updated_at=self.updated_at.timestamp() if self.updated_at else 0,
            last_message_at=self.latest_user_message_at.timestamp() if self.latest_user_message_at else 0,
            pull_requests=tuple(dict.fromkeys(link.url for link in shown)),
            watched_by_t3=tuple(link.url for link in shown if link.watch is not None),
        )

    def _set_aside(self) -> ThreadState | None:
        if self.archived_at or self.deleted_at:
            return ThreadState.GONE
        if self.snoozed_until and self.snoozed_until.timestamp() > clock.now():
            return ThreadState.SNOOZED
        return None


def includes(urls: tuple[str, ...], pr_url: str) -> bool:
    return pr_url.lower() in (url.lower().rstrip("/") for url in urls)
