"""Keeping a bounded part of a log of any size: its end, and the blocks that promise most."""

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from t3poll.excerpts.blocks import Block
from t3poll.excerpts.signals import RUNNER_ERROR, STEP_START, TELLTALES, Signal, match

_KEPT_BYTES = 3_000_000
_BYTES_FOR_A_LINE = 60  # What it costs to weigh one, however short it is.
_BLOCKS_AT_THE_END = 3
_HALF_AS_FRESH = 20  # After so many blocks with one kind of line.
_NEIGHBOUR = 0.9
_MOST_SHAPES = 20_000
_MOST_SAMPLES = 12
_SAMPLE_BYTES = 300
_TELLTALES = tuple(word.encode() for word in TELLTALES)
_NO_DIGITS = bytes.maketrans(b"0123456789", b"1" * 10)


@dataclass(order=True, slots=True)
class _Candidate:
    promise: float
    earliness: int
    block: Block = field(compare=False)

    @property
    def cost(self) -> int:
        return len(self.block.data) + _BYTES_FOR_A_LINE * (self.block.last - self.block.first)


def sift(blocks: Iterable[Block]) -> list[Block]:
    """In their order. A log of a usual size is kept whole."""
    kept: list[_Candidate] = []
    latest: deque[_Candidate] = deque()
    promises = _Promise()
    cost, inherited = 0, 0.0
    for place, block in enumerate(blocks):
        promise = promises.of(block)
        # What explains a line can be in the block before it or after it.
        if latest:
            latest[-1].promise = max(latest[-1].promise, _NEIGHBOUR * promise)
        latest.append(_Candidate(max(promise, inherited), -place, block))
        inherited = _NEIGHBOUR * promise
        if len(latest) > _BLOCKS_AT_THE_END:
            cost += latest[0].cost
            heapq.heappush(kept, latest.popleft())
            while cost > _KEPT_BYTES:
                cost -= heapq.heappop(kept).cost
    return [each.block for each in sorted((*kept, *latest), key=lambda each: -each.earliness)]


class _Promise:
    """What a block says that those before it have not."""

    def __init__(self) -> None:
        self._shapes: set[int] = set()
        self._kinds: Counter[str] = Counter()

    def of(self, block: Block) -> float:
        samples = list(dict.fromkeys(_samples(self._new_lines(block))))[:_MOST_SAMPLES]
        matches = set(map(match, Block(0, 0, b"\n".join(samples)).text().split("\n")))
        promise = max(self._fresh(found.row) * found.signal.strength for found in matches)
        if RUNNER_ERROR.encode() in block.data:
            promise += self._fresh(RUNNER_ERROR)
        if STEP_START.encode() in block.data:
            promise += self._fresh(STEP_START) * Signal.HINT.strength
        return promise

    def _new_lines(self, block: Block) -> bytes:
        if len(self._shapes) > _MOST_SHAPES:
            self._shapes.clear()
        shapes = dict.fromkeys(block.data.translate(_NO_DIGITS).split(b"\n"))
        new = [shape for shape in shapes if hash(shape) not in self._shapes]
        self._shapes.update(map(hash, new))
        return b"\n".join(new)

    def _fresh(self, kind: str) -> float:
        self._kinds[kind] += 1
        return 1 / (1 + self._kinds[kind] / _HALF_AS_FRESH)


def _samples(text: bytes) -> Iterator[bytes]:
    for word in _TELLTALES:
        if (first := text.find(word)) >= 0:
            for at in (first, text.rfind(word)):
                start = max(text.rfind(b"\n", 0, at) + 1, at - _SAMPLE_BYTES // 2)
                yield text[start : start + _SAMPLE_BYTES].partition(b"\n")[0]
