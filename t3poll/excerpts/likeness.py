"""Whether two jobs fail alike, as those of a matrix do, and what is left that tells them apart."""

import re
from collections.abc import Sequence

from t3poll.excerpts.excerpt import Excerpt
from t3poll.excerpts.signals import Signal
from t3poll.excerpts.steps import Line

_CORE_BYTES = 3_000
_MOST_UNLIKE_FAILURES = 0.2
_MOST_UNLIKE_LINES = 0.35
_NEAR_A_FAILURE = 0.6

# What differs between any two runs: the workspace, addresses, times, versions and ids.
_INCIDENTAL = re.compile(
    r"(?:/home/runner/work|/Users/runner/work|[A-Z]:/a|/__w)(?=/)|\b(?:0x)?(?=[a-f]*\d)[\da-f]{6,}\b"
    r"|\d+(?:[.:]\d+)+(?: ?m?s\b)?|\d+ ?m?s\b|\d{4,}"
)
_COUNT = re.compile(r"(?<![\w\[#])\d+")  # A number that is no part of a name.


class Likeness:
    """An excerpt, ready to be compared."""

    def __init__(self, excerpt: Excerpt) -> None:
        self._total = excerpt.total
        self._texts = {
            line.number: _INCIDENTAL.sub("0", line.text.replace("\\", "/")) for line in excerpt.lines
        }
        self._gists = {number: _COUNT.sub("0", text).strip() for number, text in self._texts.items()}
        self._all_texts, self._all_gists = set(self._texts.values()), set(self._gists.values())
        said = (line for line in excerpt.best(_CORE_BYTES) if line.text and not line.signal.is_dull)
        self._core = [line for line in said if line.signal is not Signal.ECHO]
        self._failures = [line for line in self._core if line.signal in (Signal.FAILURE, Signal.CAUSE)]

    def is_like(self, other: "Likeness") -> bool:
        return bool(self._core and other._core) and self._is_within(other) and other._is_within(self)

    def beyond(self, other: "Likeness") -> Excerpt:
        """What this says of its failure, and the other does not."""
        telling = (line for line in self._core if line in self._failures or line.worth >= _NEAR_A_FAILURE)
        own = (line for line in telling if self._texts[line.number] not in other._all_texts)
        return Excerpt(self._total, tuple(own))

    def _is_within(self, other: "Likeness") -> bool:
        def unlike(lines: Sequence[Line]) -> float:
            lacking = sum(line.worth for line in lines if self._gists[line.number] not in other._all_gists)
            return lacking / (sum(line.worth for line in lines) or 1)

        return unlike(self._failures) <= _MOST_UNLIKE_FAILURES and unlike(self._core) <= _MOST_UNLIKE_LINES
