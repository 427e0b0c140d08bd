"""Sharing the room between the sections, and saying what did not fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from t3poll.excerpts.lines import GAP_ENDING
from t3poll.service.status.result import Sections
from t3poll.service.status.size_limit import CUT_MARK, Render, fit, size

# With the bytes that an entry needs to be worth reading.
SECTIONS = {"failures": 2_000, "threads": 900, "feedback": 900}

HOW_TO_READ_ON = "For lines that are left out, ask with job=JOB_ID and lines=FIRST-LAST or search=TEXT."
_HOW_TO_GET_TEXT = "Text that ends in [cut] is longer: ask with `only`, or a larger maxBytes."


@dataclass(frozen=True, kw_only=True)
class Section:
    entries: Sequence[Render[object]]  # Those that may be shown.
    count: int  # Of all, from the first of them on.
    named: bool  # By the latest wake.
    unread: int = 0  # Older comments, in which there may be more.

    @property
    def weight(self) -> int:
        return 2 if self.named else 1


def fill(sections: Mapping[str, Section], room: int, skip: int) -> Sections:
    most_left_out = {
        name: _the_rest(name, section, 0, skip + section.count) for name, section in sections.items()
    }
    room -= size({"leftOut": most_left_out | {"log": HOW_TO_READ_ON, "text": _HOW_TO_GET_TEXT}})

    def fitted(name: str, share: int) -> list[object]:
        return fit(sections[name].entries, share, least_each=SECTIONS[name])

    filled = {name: fitted(name, room) for name in sections}
    demands = {name: sum(map(size, views)) for name, views in filled.items()}
    weights = sum(section.weight for section in sections.values())
    # The least demanding first, so that what it leaves goes to the others.
    for name in sorted(sections, key=lambda name: demands[name] / sections[name].weight):
        if demands[name] > (share := room * sections[name].weight // weights):
            filled[name] = fitted(name, share)
        room -= sum(map(size, filled[name]))
        weights -= sections[name].weight

    left_out = {name: _the_rest(name, sections[name], len(views), skip) for name, views in filled.items()}
    left_out["log"] = HOW_TO_READ_ON if GAP_ENDING in str(filled.get("failures")) else ""
    left_out["text"] = _HOW_TO_GET_TEXT if CUT_MARK in str(filled) else ""
    result = cast(Sections, filled)  # Each holds what its entries render.
    if any(left_out.values()):
        result["leftOut"] = {name: how for name, how in left_out.items() if how}
    return result


def _the_rest(name: str, section: Section, shown: int, skip: int) -> str:
    rest = section.count - shown
    if section.unread:
        return f"{rest} more, and {section.unread} older comments were not read: ask with only={name}."
    return f"{rest} more: ask with only={name} and skip={skip + shown}." if rest else ""
