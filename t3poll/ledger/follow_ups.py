"""What a watch keeps between a wake and its result."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from t3poll.news.items import News
from t3poll.news.notices import CARRY_ON

_MOST_SUBJECTS = 100


@dataclass(frozen=True, kw_only=True)
class Errand:
    """What the agent was woken for, since a turn of its last ended well."""

    at: float  # Of the latest wake.
    head: str
    subjects: tuple[str, ...]  # Of the news that can stop being true.
    lasts: bool  # Some of the news cannot, as a comment.
    holds: bool = True
    retries: int = 0
    unattended: bool = False

    @staticmethod
    def of(
        news: Sequence[News], earlier: "Errand | None", *, at: float, head: str, unattended: bool
    ) -> "Errand":
        fleeting = [item.subject for item in news if item.fleeting and item.subject != CARRY_ON]
        subjects = dict.fromkeys([*(earlier.subjects if earlier else ()), *fleeting])
        return Errand(
            at=at,
            head=head,
            subjects=tuple(subjects)[-_MOST_SUBJECTS:],
            lasts=bool(earlier and earlier.lasts) or not all(item.fleeting for item in news),
            retries=earlier.retries if earlier else 0,
            unattended=unattended,
        )

    def in_view_of(self, still_true: Container[str]) -> "Errand":
        return replace(self, holds=self.lasts or any(subject in still_true for subject in self.subjects))


@dataclass(frozen=True, kw_only=True)
class Sighting:
    doing: str
    since: float  # When the agent was first seen doing that.


@dataclass(frozen=True, kw_only=True)
class Need:
    """Why a pull request waits for its owner."""

    kind: str
    key: str  # The same for all that one notification covers.
    reason: str
    since: float
    command: str
    last_words: str | None = None


class FollowUp(NamedTuple):
    """What a look at a watch and its agent has found."""

    errand: Errand | None
    agent_seen: Sighting | None
    carry_on: bool
    need: Need | None
    notified: tuple[str, ...]
    again_at: float | None
    read_at: float | None  # When a verdict needs GitHub read.
