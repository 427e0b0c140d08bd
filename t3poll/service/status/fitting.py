"""Making a list of entries fit a number of bytes, by cutting their text and then their number."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from t3poll.support.text import printable

Document = dict[str, Any]
Entry = Callable[[int], Document]  # Takes how many characters of text it may hold.

_SHORTEST_TEXT = 40


def size(value: object) -> int:
    """As a pipe gets it, two levels down. MCP's form is never larger."""
    return len(json.dumps([[value]], indent=2))


def cut(text: str, room: int) -> str:
    text = printable(text).strip()
    return text if len(text) <= room else f"{text[:room]}… [cut]"


def fit(entries: Sequence[Entry], room: int, *, least_each: int) -> list[Document]:
    """The first few, each with at least `least_each` bytes to fill. What one leaves goes to the next."""
    fitted: list[Document] = []
    for place, entry in enumerate(entries):
        share = min(room, max(least_each, room // (len(entries) - place)))
        text_room = share
        while (excess := size(document := entry(text_room)) - share) > 0 and text_room > _SHORTEST_TEXT:
            text_room = max(_SHORTEST_TEXT, text_room - min(max(excess, text_room // 20), text_room // 2))
        if size(document) > room or (excess > 0 and fitted and share < least_each):
            break
        fitted.append(document)
        room -= size(document)
    return fitted
