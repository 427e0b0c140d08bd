"""A stream of bytes as numbered blocks of lines, so that most work on a huge log is not done line by line."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

BLOCK_BYTES = 32_768
OVERLAP_BYTES = 1_024  # Between the pieces of one line, so that a short text is whole in one of them.
_MANY_LINES = 4_096

_STAMP = re.compile("\n\ufeff?" r"\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_RED = re.compile(rb"\x1b\[(?:\d;)*(?:31|91|41)[;m]")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\x1b\a"))  # The last two begin and end sequences.


class Block(NamedTuple):
    """Whole lines, without the last one's ending. A longer line is a block for each of its pieces."""

    first: int
    last: int
    data: bytes

    def text(self) -> str:
        """Without stamps and colour."""
        text = self.data.translate(None, _CONTROLS).decode(errors="replace")
        return _COLOUR.sub("", _STAMP.sub("\n", f"\n{text}"))[1:]

    def red_lines(self) -> set[int]:
        lines = self.data.split(b"\n") if _RED.search(self.data) else ()
        return {number for number, line in enumerate(lines, self.first) if _RED.search(line)}


def blocks_of(chunks: Iterable[bytes]) -> Iterator[Block]:
    """They do not depend on where the chunks end."""
    held, first = bytearray(), 1
    for chunk in chunks:
        held += chunk
        while len(held) > BLOCK_BYTES:
            is_crowded = held.count(b"\n", 0, BLOCK_BYTES) > _MANY_LINES
            end = held.find(b"\n", _MANY_LINES) if is_crowded else held.rfind(b"\n", 0, BLOCK_BYTES)
            if end < 0:
                yield Block(first, first, bytes(held[:BLOCK_BYTES]))
                del held[: BLOCK_BYTES - OVERLAP_BYTES]
            else:
                block = _whole_lines(first, bytes(held[:end]))
                yield block
                first = block.last + 1
                del held[: end + 1]
    if held:
        yield _whole_lines(first, bytes(held).removesuffix(b"\n"))


def _whole_lines(first: int, data: bytes) -> Block:
    return Block(first, first + data.count(b"\n"), data)
