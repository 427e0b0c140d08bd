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
    """The first few, each with `least_each` bytes if it needs them. The first may have to do with less."""
    demands: list[int] = []
    floors: list[int] = []
    left = room
    for render in entries:
        demand, floor = size(render(room)), size(render(_SHORTEST_TEXT))
        left -= max(min(demand, least_each), floor)
        if left < 0 and demands:
            break
        demands.append(demand)
        floors.append(floor)
    views: dict[int, View] = {}
    spare = room - sum(floors)
    if spare < 0:
        return []
    # The least demanding first, so that what it leaves goes to the others.
    for place in sorted(range(len(demands)), key=lambda place: demands[place] - floors[place]):
        share = floors[place] + spare // (len(demands) - len(views))
        whole = demands[place] <= share
        views[place] = entries[place](room) if whole else _shrunk(entries[place], share)
        spare -= size(views[place]) - floors[place]
    return [views[place] for place in range(len(views))]


def _shrunk(render: Render[View], room: int) -> View:
    text_room = room
    while (excess := size(view := render(text_room)) - room) > 0 and text_room > _SHORTEST_TEXT:
        text_room = max(_SHORTEST_TEXT, text_room - min(max(excess, text_room // 20), text_room // 2))
    return view
