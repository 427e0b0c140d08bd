"""The few fields of GitHub's REST replies that t3poll reads.

Only these are cached and compared, so a star, a reaction or a counter is no change. Enums stay strings,
since GitHub adds values at any time. Whatever has a default is read as that when it is odd.
"""

from pydantic import BaseModel, ConfigDict, Field


class Model(BaseModel):
    # Most processes use a few of these, and building one is most of what it costs.
    # Python's engine is loaded already; Rust's would add to every consumer's memory.
    model_config = ConfigDict(defer_build=True, regex_engine="python-re")


class User(Model):
    login: str
    type: str = "User"


class Repo(Model):
    full_name: str = Field(pattern=r"^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+\Z")
    private: bool = False


class Commit(Model):
    sha: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")


class Tip(Commit):
    parents: list[Commit] = []


class Head(Commit):
    ref: str = ""


class StackBase(Model):
    ref: str


class Stack(Model):
    base: StackBase


class AutoMerge(Model):
    merge_method: str = ""


class Base(Model):
    ref: str
    repo: Repo


class Pull(Model):
    node_id: str
    number: int
    state: str
    title: str = ""
    merged: bool = False
    merged_at: str | None = None
    draft: bool = False
    user: User | None = None
    head: Head
    base: Base
    stack: Stack | None = None
    auto_merge: AutoMerge | None = None
    mergeable: bool | None = None
    mergeable_state: str | None = None
    review_comments: int = 0
    created_at: str = ""
    requested_reviewers: list[User | None] | None = None
    updated_at: str = ""


class PullNumber(Model):
    number: int


class Post(Model):
    """A review, an inline comment or a comment."""

    id: int
    user: User | None = None
    body: str | None = None
    html_url: str = ""
    author_association: str = "NONE"
    state: str = ""
    created_at: str = ""
    updated_at: str = ""
    submitted_at: str | None = None
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    commit_id: str | None = None
    original_commit_id: str | None = None
    path: str = ""
    line: int | None = None
    original_line: int | None = None


class Reaction(Model):
    id: int
    user: User | None = None
    content: str = ""


class App(Model):
    id: int | None = None
    slug: str = ""


class Suite(Model):
    id: int


class Output(Model):
    title: str | None = None
    summary: str | None = None
    annotations_count: int = 0


class Step(Model):
    name: str
    conclusion: str | None = None


class CheckRun(Model):
    """A job is one too, with steps."""

    id: int = 0
    name: str = "unnamed"
    status: str = ""
    conclusion: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    html_url: str | None = None
    app: App | None = None
    check_suite: Suite | None = None
    output: Output | None = None
    steps: list[Step] | None = None


class Status(Model):
    id: int = 0
    context: str = "unnamed"
    state: str = ""
    updated_at: str = ""
    target_url: str | None = None
    description: str | None = None


class RepoId(Model):
    id: int


class RunBase(Model):
    repo: RepoId


class RunPull(PullNumber):
    base: RunBase | None = None


class WorkflowRun(Model):
    id: int = 0
    workflow_id: int = 0
    name: str | None = None
    path: str = ""
    event: str = ""
    head_sha: str = ""
    head_branch: str | None = None
    repository: RepoId | None = None
    pull_requests: list[RunPull] | None = None
    run_started_at: str = ""
    updated_at: str = ""
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    check_suite_id: int | None = None
    html_url: str = ""


class Annotation(Model):
    path: str = ""
    start_line: int | None = None
    annotation_level: str | None = None
    message: str | None = None


class RequiredCheck(Model):
    context: str
    integration_id: int | None = None  # In a ruleset.
    app_id: int | None = None  # In classic protection.


class RuleParameters(Model):
    required_status_checks: list[RequiredCheck] = []
    required_approving_review_count: int = 0
    required_review_thread_resolution: bool = False


class Rule(Model):
    type: str
    parameters: RuleParameters | None = None


class RequiredChecks(Model):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[RequiredCheck] = []


class Protection(Model):
    required_status_checks: RequiredChecks | None = None


class Branch(Model):
    """Unlike the protection endpoints, it needs no administrator's rights."""

    commit: Tip | None = None
    protection: Protection | None = None
