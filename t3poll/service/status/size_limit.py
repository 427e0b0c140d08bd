"""Making a list of entries fit a number of bytes, by cutting their text and then their number."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

from t3poll.support.text import printable

View = TypeVar("View")
Render = Callable[[int], View]  # One entry's view, with at most so many characters of quoted text.

CUT_MARK = "… [cut]"
_SHORTEST_TEXT = 40


def size(value: object) -> int:
    """As a pipe gets it, two levels down. MCP's form is never larger."""
    return len(json.dumps([[value]], indent=2))


def cut(text: str, room: int) -> str:
    text = printable(text).strip()
    return text if len(text) <= room else f"{text[:room]}{CUT_MARK}"


def fit(entries: Sequence[Render[View]], room: int, *, least_each: int) -> list[View]:
    """The first few, each with at least `least_each` bytes to fill. What one leaves goes to the next."""
    fitted: list[View] = []
    for place, render in enumerate(entries):
        share = min(room, max(least_each, room // (len(entries) - place)))
        text_room = share
        while (excess := size(view := render(text_room)) - share) > 0 and text_room > _SHORTEST_TEXT:
            text_room = max(_SHORTEST_TEXT, text_room - min(max(excess, text_room // 20), text_room // 2))
        if size(view) > room or (excess > 0 and fitted and share < least_each):
            break
        fitted.append(view)
        room -= size(view)
    return fitted
