"""How a review or a comment is named in news."""

from dataclasses import dataclass
from enum import Enum, auto

from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.quoting import quoted_path, who
from t3poll.news.snapshot import Post, PostKind

_VERDICT_LABELS = {"APPROVED": Label.APPROVED, "CHANGES_REQUESTED": Label.CHANGES_REQUESTED}


class Urgency(Enum):
    NOW = auto()
    WITH_CI = auto()  # It rides along while CI is unfinished, and then wakes.
    NEVER = auto()  # It only rides along.


@dataclass(frozen=True, kw_only=True)
class Heard:
    """News of feedback, before the rules about its author."""

    news: News
    author: str | None
    by_bot: bool
    post: Post | None = None
    urgency: Urgency = Urgency.NOW


def label_of(post: Post) -> Label:
    if post.kind is PostKind.REVIEW:
        return _VERDICT_LABELS.get(post.verdict, Label.REVIEW)
    return Label.COMMENT


def describe(post: Post, label: Label | None = None) -> str:
    place = f" on {quoted_path(post.path)}" if post.path else ""
    line = f":{post.line}" if post.path and post.line else ""
    return f"{label or label_of(post)} by {who(post.author)}{place}{line}"


def post_news(
    hearing: Hearing, post: Post, text: str, *, edited: bool, label: Label | None = None
) -> News | None:
    """`text` is the post's substance, which decides only whether there is any."""
    label = label or label_of(post)
    if not text and (edited or label not in _VERDICT_LABELS.values()):
        wrapper = post.kind is PostKind.REVIEW and not edited
        hearing.keep_quiet(describe(post), "an empty review only wraps comments" if wrapper else "no text")
        return None
    if edited and post.kind is PostKind.REVIEW:
        label = Label.REVIEW  # Its verdict was told when it was given, and cannot be edited.
    line = f"{describe(post, label)}{', edited' if edited else ''}."
    return News(label=label, text=line, url=post.url, subject=post.key)
