"""Changing one value of a JSON text, with comments or without, and leaving every other character alone."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

BLANK = "{}\n"

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int  # A list's members are known by their place.
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    return json.loads(_strict(text))


def source(text: str, keys: Sequence[str | int]) -> str:
    """A value as it is written, with its comments."""
    return text[slice(*_span(_strict(text), keys))]


def put(text: str, keys: Sequence[str | int], value: Any, newline: str) -> str:
    """Set a member of an object or list that exists, or remove it for None."""
    code = _blanked(_COMMENT, text)
    strict = _blanked(_LAST_COMMA, code)
    opening, _ = _span(strict, keys[:-1])
    members = _members(strict, opening)
    present = next((member for member in reversed(members) if member.key == keys[-1]), None)
    if present and value is None:
        return _without(text, code, present, members, opening)

    step = re.search(r'^([ \t]+)"', code, re.MULTILINE)
    unit = step[1] if step else "  "
    one_line = bool(members) and "\n" not in code[opening : members[0].start]
    margin = _margin(code, members[0].start) if members else _margin(code, opening) + unit
    written = json.dumps(value, ensure_ascii=False, indent=None if one_line else unit)
    written = written.replace("\n", newline + margin)
    if present:
        return text[: present.value_start] + written + text[present.end :]

    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    added = (" " if one_line else newline + margin) + label + written
    last = members[-1].end if members else opening + 1
    closing = _skip(code, last)
    # Behind any comment on the last member, which would otherwise seem to be about the new one.
    place = len(text[:closing].rstrip())
    if one_line and "\n" in text[place:closing]:
        added = newline + margin + added.lstrip()
    if not members and "\n" not in text[place:closing]:
        added += newline + _margin(code, opening)
    if "," in code[last:closing]:
        return f"{text[:place]}{added},{text[place:]}"
    return text[:last] + ("," if members else "") + text[last:place] + added + text[place:]


def _without(text: str, code: str, member: _Member, members: list[_Member], opening: int) -> str:
    start, following = len(text[: member.start].rstrip()), _skip(code, member.end)
    before, after = text[:start], text[member.end :]
    if (comma := code.find(",", member.end, following)) >= 0:
        after = text[member.end : comma] + text[comma + 1 :]
    elif len(members) > 1:
        comma = code.rindex(",", 0, member.start)
        before = text[:comma] + text[comma + 1 : start]
    if start == opening + 1 and after.lstrip().startswith(("}", "]")):
        return before + after.lstrip()
    # What followed on the member's line must not slip into a comment on the line above.
    shares_line = after.partition("\n")[0].strip() and "\n" in text[start : member.start]
    return before + (text[start : member.start] if shares_line else "") + after


def _span(strict: str, keys: Sequence[str | int]) -> tuple[int, int]:
    start, end = strict.index("{"), len(strict)
    for key in keys:
        # Of a repeated key, the last counts.
        member = {each.key: each for each in _members(strict, start)}[key]
        start, end = member.value_start, member.end
    return start, end


def _strict(text: str) -> str:
    return _blanked(_LAST_COMMA, _blanked(_COMMENT, text))


def _members(strict: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    position, is_object = opening + 1, strict[opening] == "{"
    while strict[start := _skip(strict, position)] not in "}]":
        key, position = _DECODER.raw_decode(strict, start) if is_object else (len(members), start)
        _, position = _DECODER.raw_decode(strict, value_start := _skip(strict, position))
        members.append(_Member(key, start, value_start, position))
    return members


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match outside a string, so that positions stay true."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)


def _skip(code: str, position: int) -> int:
    gap = _GAP.match(code, position)
    return gap.end() if gap else position


def _margin(code: str, position: int) -> str:
    line = code[code.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
