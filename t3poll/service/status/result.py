"""The fields of the answer. Third-party text is in those that begin with `quoted`."""

from typing import NotRequired, TypedDict

from t3poll.news.current import FeedbackCounts, Overview


class AnnotationView(TypedDict):
    path: str
    line: int | None
    quoted: str


class FailureView(TypedDict, total=False):
    name: str
    url: str
    runId: int | None
    step: str
    quotedSummary: str
    annotations: list[AnnotationView]
    moreAnnotations: int
    quotedLog: str
    missing: str


class PostView(TypedDict):
    author: str | None
    quoted: NotRequired[str]
    withheld: NotRequired[str]


class FindingView(PostView):
    kind: str
    url: str


class ThreadMarks(TypedDict, total=False):
    threadId: str | None
    outdated: bool
    answered: bool
    repliesLeftOut: int


class ReviewThreadView(ThreadMarks):
    path: str
    line: int | None
    replyTo: int
    comments: list[PostView]


class Sections(TypedDict, total=False):
    failures: list[FailureView]
    threads: list[ReviewThreadView]
    feedback: list[FindingView]
    leftOut: dict[str, str]
    howToReply: str


class StatusResult(Overview, Sections):
    pr: str
    notice: str
    state: str
    feedbackCounts: FeedbackCounts
    notes: list[str]
