"""A log's lines as they are shown, and the marks for those that are not."""

import json
from collections.abc import Mapping

from t3poll.support.text import printable

LONGEST_LINE = 400
GAP_BYTES = 28  # About what a mark takes.
GAP_ENDING = " left out]"


def cost(line: str) -> int:
    """In bytes of JSON, with its ending."""
    return len(json.dumps(line))


def clipped(line: str, limit: int = LONGEST_LINE, *, keep: int = 0) -> str:
    """Its start and its end, or in place of the end what would be lost at the place `keep`."""
    if len(line) > limit:
        head, rest = limit * 3 // 5, limit * 2 // 5
        start = len(line) - rest
        if keep > limit // 2:
            start = min(start, max(head, keep - rest // 4))
        cuts = [" [cut] " if lost else "" for lost in (start > head, start + rest < len(line))]
        line = line[:head] + cuts[0] + line[start : start + rest] + cuts[1]
    return printable(line).rstrip()


def with_gaps(lines: Mapping[int, str], total: int) -> str:
    """Every line from 1 to `total` is either there or named in a mark."""
    shown: list[str] = []
    due = 1
    for number in sorted(lines):
        shown += [*_gap(due, number - 1), lines[number]]
        due = number + 1
    return "\n".join([*shown, *_gap(due, total)])


def _gap(first: int, last: int) -> list[str]:
    if first > last:
        return []
    return [f"[line {first}{GAP_ENDING}" if first == last else f"[lines {first}-{last}{GAP_ENDING}"]
