"""What a watch remembers between polls. It holds names and digests, never anybody's text."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from t3poll.news.items import News
from t3poll.news.snapshot import Reports
from t3poll.support.stored import Format


def digest(*parts: object) -> str:
    return blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=6).hexdigest()


@dataclass(kw_only=True)
class Doubt:
    lead: float = 0.0  # For how much longer it has shown than not.
    at: float
    gap: float
    believed: bool = False


@dataclass(kw_only=True)
class SeenPull:
    """The newest that is known of the pull request itself."""

    updated_at: str = ""
    mergeable: bool | None = None
    merge_state: str = "unknown"
    reviews: int = 0
    facts: dict[str, str] = field(default_factory=dict)
    facts_at: str = ""
    former_facts: list[str] = field(default_factory=list)
    closed_since: float | None = None


@dataclass(kw_only=True)
class ToldCi:
    """Of one head."""

    reports: Reports = field(default_factory=Reports)  # The newest that was ever seen of each.
    unlisted_since: dict[str, float] = field(default_factory=dict)
    expected: bool = False  # This head or an earlier one has had CI.
    results: list[str] = field(default_factory=list)  # Their marks.
    since: float = 0.0  # When they last moved.
    progressed: bool = False  # Something has really run, or been run again, since `blocked` was judged.

    failures: list[str] = field(default_factory=list)  # The attempts whose failure was told.
    later_failures_since: float | None = None
    in_streak: bool = False
    failing_on_base: dict[str, str] = field(default_factory=dict)  # job → when it failed there
    recovered_on_base: list[str] = field(default_factory=list)

    verdict_owed: bool = True
    verdicts: int = 0
    verdict: str = ""
    covered: list[str] = field(default_factory=list)  # The marks and run attempts that a verdict spoke for.
    covered_until: str = ""  # It spoke for all that had ended by then, too.
    excused: list[str] = field(default_factory=list)  # What it did not wait for.
    blocked: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Streak:
    heads: int = 0  # On which CI has failed since it last passed.
    unattended: int = 0  # Of those, since a person last wrote.


class SeenPart(NamedTuple):
    head: str  # On which it was told.
    text: str  # A digest, with times and links.


@dataclass(kw_only=True, slots=True)
class SeenPost:
    raw: str
    substance: str = ""
    # The rest is for a bot's post.
    head: str = ""  # On which it was last seen to change, and when.
    at: float = 0.0
    working: bool = False
    # What it says besides noise, by each part's substance. None until it has been read for that.
    parts: dict[str, SeenPart] | None = None


@dataclass(kw_only=True)
class ToldFeedback:
    posts: dict[str, SeenPost] = field(default_factory=dict)
    edited_at: dict[str, str] = field(default_factory=dict)
    former: dict[str, list[str]] = field(default_factory=dict)  # What edited posts have said, raw.
    thumbs: list[int] = field(default_factory=list)
    settling: dict[str, float] = field(default_factory=dict)  # Bots' edits, since when unchanged.
    placeholders: dict[str, float] = field(default_factory=dict)
    waiting: dict[str, float] = field(default_factory=dict)  # What rides along until CI ends, since when.
    reviewed: dict[str, float] = field(default_factory=dict)  # When each bot last reviewed this head.
    spoke: dict[str, float] = field(default_factory=dict)  # When each bot last said anything about it.
    reviewers: list[str] = field(default_factory=list)  # Everyone ever seen as requested.
    guard_tripped: bool = False


@dataclass(kw_only=True)
class ToldMerge:
    base: str = ""
    conflicted: bool = False
    conflict_head: str = ""
    behind_head: str = ""
    auto_merge: bool = False
    queued: bool = False
    last_removal: str | None = None  # None until GraphQL has answered once.
    removal_told_early: bool = False


@dataclass(kw_only=True)
class ToldReading:
    unread_since: dict[str, float] = field(default_factory=dict)  # By the resource's name.
    unread_told: list[str] = field(default_factory=list)
    oddities: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class SeenTask:
    mark: str = ""
    since: float = 0.0
    replies: int = 0  # How many the token's account had posted by then.


@dataclass(kw_only=True)
class Told:
    head: str = ""
    former_heads: list[str] = field(default_factory=list)
    changed_at: float | None = None
    doubts: dict[str, Doubt] = field(default_factory=dict)
    shelved: list[News] = field(default_factory=list)  # Withdrawn unsent, and due again if it comes true.
    pull: SeenPull = field(default_factory=SeenPull)
    ci: ToldCi = field(default_factory=ToldCi)
    streak: Streak = field(default_factory=Streak)
    feedback: ToldFeedback = field(default_factory=ToldFeedback)
    merge: ToldMerge = field(default_factory=ToldMerge)
    reading: ToldReading = field(default_factory=ToldReading)
    task: SeenTask = field(default_factory=SeenTask)

    def dumps(self) -> str:
        fields = _adapter().dump_python(self, exclude_defaults=True)
        return json.dumps(_FORMAT.stamped(fields), separators=(",", ":"))

    @staticmethod
    def loads(text: str) -> "Told":
        return _adapter().validate_python(_FORMAT.opened(json.loads(text)))


@cache
def _adapter() -> TypeAdapter[Told]:
    return TypeAdapter(Told)


def _from_first_format(fields: dict[str, Any]) -> dict[str, Any]:
    """It kept a cycle's flags, and of the results only those of each workflow's newest run."""
    ci = fields["ci"]
    marks = [f"{attempt} {state}" for attempt, state in ci["results"].values()]
    concluded = ci["cycle_closed"] or ci["summary_needless"]
    passed = all(mark.endswith((" passed", " skipped")) for mark in marks)
    moved_at = datetime.fromtimestamp(ci["since"], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return fields | {
        "pull": {"updated_at": fields["head_seen_at"]},
        "ci": ci
        | {
            "results": marks,
            "in_streak": bool(ci["failures"]),
            "verdict_owed": not concluded,
            "verdicts": ci["cycle"],
            "verdict": "" if not concluded else "passed" if passed else "failed",
            "covered": marks if concluded else [],
            "covered_until": moved_at if concluded else "",
        },
        "streak": {"heads": int(bool(ci["failures"]))},
        "feedback": _feedback_from_first_format(fields["feedback"]),
    }


def _feedback_from_first_format(feedback: dict[str, Any]) -> dict[str, Any]:
    """It kept one digest of a whole post: none if it was noise, and a word if it was a placeholder."""
    posts = {
        key: {
            "raw": raw,
            "substance": substance,
            "head": head,
            "working": substance == "in progress",
            # An edit that was settling is still owed.
            "parts": {} if key in feedback["settling"] else None,
        }
        for key, (raw, substance, head) in feedback["posts"].items()
    }
    return feedback | {"posts": posts}


_FORMAT = Format("what a watch has told", _from_first_format)
