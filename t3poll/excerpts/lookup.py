"""The lines of a log that someone asks for: a range, those that hold a text, or both."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from t3poll.excerpts.blocks import BLOCK_BYTES, OVERLAP_BYTES, Block, blocks_of
from t3poll.excerpts.lines import GAP_BYTES, clipped, cost, with_gaps

LONGEST_SEARCH = OVERLAP_BYTES // 4
_CONTEXT = 2


@dataclass(kw_only=True)
class Passage:
    lines: dict[int, str] = field(default_factory=dict)
    total: int = 0  # How many lines the log has.
    matches: int = 0
    resume: int | None = None  # The first line that was asked for and did not fit.

    @property
    def text(self) -> str:
        return with_gaps(self.lines, self.total) if self.lines else ""


def look_up(chunks: Iterable[bytes], wanted: range, search: str, room: int) -> Passage:
    """`search` is plain text, in any letter case. `room` is in bytes of JSON."""
    finder = _Finder(wanted, search.lower(), room)
    for block in blocks_of(chunks):
        finder.read(block)
    return finder.passage


class _Finder:
    def __init__(self, wanted: range, search: str, room: int) -> None:
        self.passage = Passage()
        self._wanted = wanted
        self._search = search
        self._room = room - GAP_BYTES
        # No character takes over 12 bytes, so the first line always fits.
        self._longest = min(room // 14, BLOCK_BYTES // 8)
        self._before: deque[tuple[int, str]] = deque(maxlen=_CONTEXT)
        self._last_match = -_CONTEXT

    def read(self, block: Block) -> None:
        self.passage.total = block.last
        first, stop = max(block.first, self._wanted.start), min(block.last + 1, self._wanted.stop)
        if first >= stop or (self.passage.resume and not self._search):
            return
        # What a progress bar drew over is there to be found too.
        text = block.text().replace("\r", " ")
        if self.passage.resume and self._search not in text.lower():
            return
        lines = text.split("\n")[first - block.first : stop - block.first]
        if self.passage.resume:
            self._count(lines, first)
        elif self._search in text.lower():
            self._take(enumerate(lines, first))
        else:
            numbers = range(first, stop)
            for edge in (slice(_CONTEXT), slice(max(_CONTEXT, len(lines) - _CONTEXT), None)):
                self._take(zip(numbers[edge], lines[edge], strict=True))

    def _count(self, lines: list[str], first: int) -> None:
        counted = first == self._last_match  # In an earlier piece of it.
        self.passage.matches += sum([self._search in line.lower() for line in lines[counted:]])
        if self._search in lines[-1].lower():
            self._last_match = first + len(lines) - 1

    def _take(self, lines: Iterator[tuple[int, str]]) -> None:
        for number, line in lines:
            at = line.lower().find(self._search)
            if at >= 0 and number != self._last_match:
                self.passage.matches += 1
                self._last_match = number
                if not self._show({number: clipped(line, self._longest, keep=at)}):
                    self.passage.resume = self.passage.resume or number
                self._show_context(self._before)
            elif number <= self._last_match + _CONTEXT:
                self._show_context([(number, line)])
            else:
                self._before.append((number, line))

    def _show_context(self, lines: Iterable[tuple[int, str]]) -> None:
        shown = self.passage.lines
        self._show({number: clipped(line) for number, line in lines if number not in shown})
        self._before.clear()

    def _show(self, lines: dict[int, str]) -> bool:
        shown = self.passage.lines
        needed = sum(cost(text) + GAP_BYTES * (number - 1 not in shown) for number, text in lines.items())
        if self.passage.resume or needed > self._room:
            return False
        self._room -= needed
        shown |= lines
        return True
