"""A chat as it is kept: a line of JSON for each thing that happened."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from t3poll.agents import events
from t3poll.service.following import ProvenMode
from t3poll.support.files import private_file, write_private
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


JournalEntry = events.Event | Prompt | Wake | Note | Mode

_OWN: dict[str, type[Prompt | Wake | Note | Mode]] = {
    Prompt.type: Prompt,
    Wake.type: Wake,
    Note.type: Note,
    Mode.type: Mode,
}


class Journal:
    def __init__(self, path: Path) -> None:
        self.problem: str | None = None
        self._path = private_file(path)
        self._unsaved = ""

    def read(self) -> Iterator[JournalEntry]:
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):  # One spoilt line must not cost the chat.
                fields = _FORMAT.opened(json.loads(line))
                yield (
                    _OWN[fields.pop("type")](**fields) if fields["type"] in _OWN else events.from_json(fields)
                )

    def append(self, entries: Sequence[JournalEntry]) -> None:
        """Also tries again what could not be saved before."""
        for entry in entries:
            # The line break comes first, so that a torn line spoils no other.
            self._unsaved += "\n" + json.dumps(_FORMAT.stamped({"type": entry.type, **asdict(entry)}))
        if not self._unsaved:
            return
        try:
            with self._path.open("ab", buffering=0) as file:
                while self._unsaved:
                    self._unsaved = self._unsaved[file.write(self._unsaved.encode()) :]
            self.problem = None
        except OSError as error:  # A full disk is no reason to cut the agent off.
            self.problem = f"The chat cannot be saved: {error.strerror} ({self._path})."

    def emptied(self) -> "Journal":
        write_private(self._path, "")
        return Journal(self._path)
