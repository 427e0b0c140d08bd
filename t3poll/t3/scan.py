"""Finding a few objects by their `id` in a JSON answer of many megabytes, without building the rest."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from t3poll.support.web import Stream

# Bytes that are always in view on either side of an id. T3's longest message has 120,000 characters.
REACH = 500_000

# Within a JSON string every quote is escaped, so nobody's text can match.
_ID = re.compile(r'"id"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")')
_DECODER = json.JSONDecoder()

# One character a byte. Decoded as UTF-8, a single emoji would make the whole text four times as large.
_BYTEWISE = "latin-1"


@dataclass(frozen=True)
class Sighting:
    id: str
    window: str
    position: int

    def record(self) -> dict[str, Any] | None:
        """The object that has this id, or None if it is cut off or too large."""
        start = self.position
        while (start := self.window.rfind("{", 0, start)) >= 0:
            # A nearer brace may stand in a string, or open an object that ends before the id.
            with suppress(ValueError, RecursionError):
                _, end = _DECODER.raw_decode(self.window, start)
                if end > self.position:
                    record: dict[str, Any] = json.loads(self.window[start:end].encode(_BYTEWISE))
                    return record if record.get("id") == self.id else None
        return None


def sightings(response: Stream, ids: Collection[str]) -> Iterator[Sighting]:
    spellings = {
        json.dumps(id, ensure_ascii=escaped).encode().decode(_BYTEWISE): id
        for id in ids
        for escaped in (True, False)
    }
    overlap = max(map(len, spellings)) + 20
    before = current = b""
    for after in chain(response.iter_bytes(REACH), [b""]):
        window = b"".join((before, current, after)).decode(_BYTEWISE)
        end = len(before) + len(current)
        for match in _ID.finditer(window, len(before), end + overlap):
            if match[1] in spellings and match.start() < end:
                yield Sighting(spellings[match[1]], window, match.start())
        before, current = current, after
