"""Blocks as lines that know their signal, in the steps of the job."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from t3poll.excerpts.blocks import Block
from t3poll.excerpts.lines import LONGEST_LINE, clipped
from t3poll.excerpts.signals import CLEAN_UP, GROUP_END, STEP_START, TELLTALES, Match, Signal, match

_NUMBERS = re.compile(r"\d[\da-f.]*")
_ZERO_OR_NOT = str.maketrans("23456789", "1" * 8)  # All that a pattern asks of a digit.
_TELLTALE = re.compile("|".join(map(re.escape, TELLTALES)))


@dataclass(slots=True, kw_only=True)
class Line:
    number: int
    text: str
    shape: str  # The same for lines that differ only in their numbers.
    signal: Signal
    kind: str
    worth: float = 0.0


def steps_of(blocks: Iterable[Block]) -> list[list[Line]]:
    steps: list[list[Line]] = []
    for line in _lines(blocks):
        if steps and (earlier := steps[-1][-1]).number == line.number:  # Pieces of one long line.
            steps[-1][-1] = max(line, earlier, key=lambda piece: piece.signal.strength)
        elif not steps or line.text.startswith((STEP_START, *CLEAN_UP)):
            steps.append([line])
        else:
            steps[-1].append(line)
    for step in steps:
        for line in _preamble(step):
            line.signal = Signal.ROUTINE
    return steps


def _lines(blocks: Iterable[Block]) -> Iterator[Line]:
    for block in blocks:
        red = block.red_lines()
        remembered_match = cache(match)
        for number, raw in enumerate(block.text().split("\n"), block.first):
            drawn = raw.rstrip().rpartition("\r")[2]  # A progress bar redraws itself.
            telltale = _TELLTALE.search(drawn) if len(drawn) > LONGEST_LINE else None
            text = clipped(drawn, keep=telltale.start() if telltale else 0)
            found = remembered_match(text.translate(_ZERO_OR_NOT))
            if number in red and found.signal in (Signal.HINT, Signal.NONE):
                found = Match(Signal.RED, "red")
            shape = _NUMBERS.sub("0", text.strip())
            yield Line(number=number, text=text, shape=shape, signal=found.signal, kind=found.row)


def _preamble(step: list[Line]) -> list[Line]:
    """The runner prints a step's script and settings first. An error in there is one that it might print."""
    if not step[0].text.startswith(STEP_START):
        return []
    return step[: next((place + 1 for place, line in enumerate(step) if line.text == GROUP_END), 1)]
