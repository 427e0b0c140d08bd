"""How much each line is worth: by what it says, what it is near, and how often the like is said.

A line that opens a failure's report is worth 1. Distances are in characters.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from t3poll.excerpts.lines import GAP_BYTES
from t3poll.excerpts.signals import CLEAN_UP, RUNNER_ERROR, Signal
from t3poll.excerpts.steps import Line

_OTHER_STEP = 0.3  # What a step that did not fail counts for.
_COMMAND = 0.9
_CONTEXT = 0.9  # Of the line that it surrounds.

# The distances at which worth has halved.
_BEFORE_THE_END = 2_000
_AFTER_THE_END = 200
_BEFORE_A_SIGNAL = 400
_AFTER_A_SIGNAL = 2_500

# How quickly worth falls with each earlier line that is the same, has the same shape, or is of the same kind.
_SAME_TEXT = 1.5
_SAME_SHAPE = 0.08
_SAME_SIGNAL = 0.3
_SAME_KIND = 0.1

_DULL_SHARE = 0.3
_COMMON_SHARE = 0.5  # For a line that opens as many others do.
_COMMON_FROM = 30
_OPENING = 12


def weigh(steps: Sequence[Sequence[Line]]) -> None:
    work = [step for step in steps if _last_error(step) is not None or not step[0].text.startswith(CLEAN_UP)]
    errors = {place: end for place, step in enumerate(work) if (end := _last_error(step)) is not None}
    # A log can break off before the runner says which step failed.
    ends = errors or {len(work) - 1: len(step) - 1 for step in work[-1:]}
    for place, step in enumerate(work):
        _weigh_signals(step, 1.0 if place in ends else _OTHER_STEP)
        if place in ends:
            _raise(step[0], _COMMAND)
            _weigh_end(step, ends[place], 1.0)
        elif place + 1 in ends:  # A step can fail only to report on the one before it.
            _weigh_end(step, len(step) - 1, _OTHER_STEP / 2)
    lines = [line for step in work for line in step]
    _discount_repeats(lines)
    _bridge_short_gaps(lines)


def _last_error(step: Sequence[Line]) -> int | None:
    return max((place for place, line in enumerate(step) if line.text.startswith(RUNNER_ERROR)), default=None)


def _weigh_end(step: Sequence[Line], end: int, scale: float) -> None:
    """Whatever the tool, it tends to say last why it stops. What is dull does not push that away."""
    openings = Counter(line.shape[:_OPENING] for line in step)
    for lines, half in ((step[end::-1], _BEFORE_THE_END), (step[end:], _AFTER_THE_END)):
        distance = 0.0
        for line in lines:
            is_common = openings[line.shape[:_OPENING]] > _COMMON_FROM
            share = _DULL_SHARE if line.signal.is_dull else _COMMON_SHARE if is_common else 1.0
            _raise(line, scale * share / (1 + distance / half))
            distance += share * len(line.text)


def _weigh_signals(step: Sequence[Line], scale: float) -> None:
    shapes: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    strengths = []
    for line in step:
        repeats = (1 + _SAME_SIGNAL * shapes[line.shape]) * (1 + _SAME_KIND * kinds[line.kind]) ** 0.5
        strengths.append(scale * line.signal.strength / repeats)
        shapes[line.shape] += 1
        kinds[line.kind] += 1
    _spread(zip(step, strengths, strict=True), _AFTER_A_SIGNAL)
    _spread(zip(reversed(step), reversed(strengths), strict=True), _BEFORE_A_SIGNAL)


def _spread(strengths: Iterable[tuple[Line, float]], half: int) -> None:
    source, distance = 0.0, 0
    for line, strength in strengths:
        if line.signal.is_dull:
            source *= _DULL_SHARE
        carried = source / (1 + distance / half)
        _raise(line, max(strength, carried))
        distance += len(line.text)
        if line.signal is not Signal.ECHO and _CONTEXT * strength >= carried:
            source, distance = _CONTEXT * strength, 0


def _discount_repeats(lines: Sequence[Line]) -> None:
    texts: Counter[str] = Counter()
    shapes: Counter[str] = Counter()
    for line in sorted(lines, key=lambda line: -line.worth):
        text = line.text.strip()
        line.worth *= bool(text) / (1 + _SAME_TEXT * texts[text]) / (1 + _SAME_SHAPE * shapes[line.shape])
        shapes[line.shape] += not texts[text]
        texts[text] += 1


def _bridge_short_gaps(lines: Sequence[Line]) -> None:
    """Lines that are shorter than the mark for them come with their neighbours."""
    for start, line in enumerate(lines):
        length = 0
        for end in range(start + 1, len(lines) - 1):
            length += len(lines[end].text) + 2
            if length > GAP_BYTES or lines[end].worth >= line.worth:
                break
            for between in lines[start + 1 : end + 1]:
                _raise(between, min(line.worth, lines[end + 1].worth))


def _raise(line: Line, worth: float) -> None:
    if worth > line.worth:
        line.worth = worth
