"""The lines of a log that are most worth reading, to be shown in whatever room there is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from t3poll.excerpts.blocks import blocks_of
from t3poll.excerpts.lines import GAP_BYTES, cost, with_gaps
from t3poll.excerpts.sifting import sift
from t3poll.excerpts.steps import Line, steps_of
from t3poll.excerpts.weighing import weigh

_TELLING = 0.35
_DULL_SURCHARGE = 3  # So that passing tests do not fill all that is ample.


@dataclass(frozen=True)
class Excerpt:
    total: int  # How many lines the log has.
    lines: tuple[Line, ...]  # The best first.

    def best(self, room: int, *, ample: int | None = None) -> Iterator[Line]:
        """Past `ample` bytes, room goes only to lines that tell of a failure."""
        taken: set[int] = set()
        used, dull = GAP_BYTES, 0
        for line in self.lines:
            neighbours = (line.number - 1 in taken) + (line.number + 1 in taken)
            needed = cost(line.text) + GAP_BYTES * (1 - neighbours)
            is_wanted = (
                ample is None or line.worth >= _TELLING or used + needed + _DULL_SURCHARGE * dull <= ample
            )
            if is_wanted and used + needed <= room:
                used += needed
                dull += needed * line.signal.is_dull
                taken.add(line.number)
                yield line
            elif needed < room // 2:  # Else it is this line that is too long, and others may fit.
                return

    def text(self, room: int, *, ample: int | None = None) -> str:
        lines = {line.number: line.text for line in self.best(room, ample=ample)}
        return with_gaps(lines, self.total) if self.lines else ""


def excerpt_of(chunks: Iterable[bytes], room: int) -> Excerpt:
    """It holds what can be shown in `room` bytes."""
    steps = steps_of(sift(blocks_of(chunks)))
    weigh(steps)
    total = steps[-1][-1].number if steps else 0
    ranked = sorted((line for step in steps for line in step if line.worth), key=lambda line: -line.worth)
    return Excerpt(total, tuple(Excerpt(total, tuple(ranked)).best(room)))
