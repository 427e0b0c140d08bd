"""A chat as it is kept: a line of JSON for each thing that happened."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

from t3poll.agents import events
from t3poll.service.following import ProvenMode
from t3poll.support.files import private_file
from t3poll.support.stored import Format

_FORMAT = Format("this chat")


@dataclass(frozen=True, kw_only=True)
class Prompt:
    type: ClassVar = "user"
    text: str
    provider: str


@dataclass(frozen=True, kw_only=True)
class Wake:
    type: ClassVar = "wake"
    command_id: str
    text: str


@dataclass(frozen=True)
class Note:
    type: ClassVar = "note"
    text: str


@dataclass(frozen=True, kw_only=True)
class Mode(ProvenMode):
    type: ClassVar = "mode"


@dataclass(frozen=True, kw_only=True)
class Answered:
    type: ClassVar = "answered"
    tool_id: str
    allowance: str | None = None  # For the rest of the chat.


@dataclass(frozen=True, kw_only=True)
class Watched:
    type: ClassVar = "watched"
    watch_id: str
    url: str


@dataclass(frozen=True, kw_only=True)
class Unwatched:
    type: ClassVar = "unwatched"
    watch_id: str
    text: str | None  # None where a wake has told of its end.


@dataclass(frozen=True)
class Seen:
    """The user has had the wakes so far in view."""

    type: ClassVar = "seen"


_OwnEntry = Prompt | Wake | Note | Mode | Answered | Watched | Unwatched | Seen
JournalEntry = events.Event | _OwnEntry

_OWN: dict[str, type[_OwnEntry]] = {kind.type: kind for kind in get_args(_OwnEntry)}


def stored(entry: JournalEntry) -> dict[str, object]:
    return _FORMAT.stamped({"type": entry.type, **asdict(entry)})


def opened(written: Mapping[str, Any]) -> JournalEntry:
    fields = _FORMAT.opened(written)
    return _OWN[fields.pop("type")](**fields) if fields["type"] in _OWN else events.from_json(fields)


class Journal:
    def __init__(self, path: Path) -> None:
        self.problem: str | None = None
        self.path = private_file(path)
        self._unsaved = ""

    def read(self) -> Iterator[JournalEntry]:
        with self.path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):  # One spoilt line must not cost the chat.
                    yield opened(json.loads(line))

    def append(self, entries: Sequence[JournalEntry]) -> None:
        """Also tries again what could not be saved before."""
        for entry in entries:
            # The line break comes first, so that a torn line spoils no other.
            self._unsaved += "\n" + json.dumps(stored(entry))
        if not self._unsaved:
            return
        try:
            with self.path.open("ab", buffering=0) as file:
                while self._unsaved:
                    self._unsaved = self._unsaved[file.write(self._unsaved.encode()) :]
            self.problem = None
        except OSError as error:  # A full disk is no reason to cut the agent off.
            self.problem = f"The chat cannot be saved: {error.strerror} ({self.path})."
