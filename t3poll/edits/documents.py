"""Files edited in memory, and the plan that gathers them. Nothing here reads or writes a disk."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from t3poll.edits import json_text, toml_text
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

Keys = tuple[str, ...]
Value = TypeVar("Value")

BOM = "\ufeff"
_KINDS: dict[type, str] = {dict: "a table of settings", list: "a list", str: "text", bool: "true or false"}


@dataclass(frozen=True, kw_only=True)
class Original:
    """A file as it was found."""

    target: Path  # A link, as into a dotfiles repository, stays a link.
    text: str | None  # With its BOM. None if there is no such file.
    is_link: bool = False


class EditedFile:
    def __init__(self, path: Path, original: Original) -> None:
        self.path = path
        self.original = original
        self.target = original.target
        self.before = original.text
        self.after = self.before
        self.needs_backup = True
        self.changes: list[str] = []  # For the plan. They never quote the file, which may hold secrets.

    def replace(self, text: str | None, change: str) -> None:
        if text != self.after:
            self.after = text
            self.changes.append(change)


class SettingsFile(EditedFile):
    """A TOML or JSON file."""

    def __init__(self, path: Path, original: Original) -> None:
        super().__init__(path, original)
        self._is_toml = path.suffix == ".toml"
        self._syntax = toml_text if self._is_toml else json_text
        self._newline = "\r\n" if "\r\n" in self.text else "\n"
        try:
            self._tree = self._syntax.parse(self.text)
        except (ValueError, RecursionError) as error:
            raise T3pollError(
                f"{path} is not valid {('TOML' if self._is_toml else 'JSON')}: {one_line(str(error), 150)}.",
                "Mend it there, and try again.",
            ) from None
        self.get((), dict)

    @property
    def text(self) -> str:
        text = (self.after or "").removeprefix(BOM)
        return text if text.strip() else self._syntax.BLANK

    def get(self, keys: Keys, kind: type[Value]) -> Value | None:
        value = (self.get(keys[:-1], dict) or {}).get(keys[-1]) if keys else self._tree
        if not isinstance(value, kind) and (value is not None or not keys):
            name = one_line(".".join(keys), 100) or "the top level"
            raise T3pollError(
                f"In {self.path}, {name} must be {_KINDS.get(kind, 'a number')}.", "Mend it there."
            )
        return value

    def set(self, keys: Keys, value: Any, change: str = "", *, comment: str = "") -> None:
        """Only what differs is rewritten. A `comment`, in TOML, lets `is_marked` know the line again."""
        before = self.after
        self._merge(keys, value, comment)
        if self.after != before:
            self.changes.append(change)

    def remove(self, keys: Keys, change: str) -> None:
        """The tables that this leaves empty go too, and so does a file with nothing left in it."""
        if self.get(keys, object) is None:
            return
        self.set(keys, None, change)
        while (keys := keys[:-1]) and not self._is_toml and json_text.source(self.text, keys) == "{}":
            self._put(keys, None, "")
        if self.after == self._syntax.BLANK and not self.original.is_link:
            self.after = None

    def put_item(self, keys: Keys, place: int | None, item: Any, change: str) -> None:
        """In a JSON list, which keeps its layout. No `place` appends, and no `item` removes."""
        items = self.get(keys, list)
        if items is None:
            self.set(keys, [item], change)
            return
        place = len(items) if place is None else place
        if items[place : place + 1] == [item]:
            return
        items[place : place + 1] = [] if item is None else [item]
        self._rewrite(keys, lambda: json_text.put(self.text, (*keys, place), item, self._newline))
        if json_text.source(self.text, keys) == "[]":
            self.remove(keys, change)
        else:
            self.changes.append(change)

    def is_marked(self, keys: Keys, comment: str) -> bool:
        return any(each.keys == keys and comment in each.text for each in toml_text.statements(self.text))

    def drop_comments(self, comments: list[str], change: str) -> None:
        """TOML's comments that fill a line."""
        kept = "".join(
            each.text for each in toml_text.statements(self.text) if each.text.strip() not in comments
        )
        if kept != self.text:
            self._store(kept)
            self.changes.append(change)

    def _merge(self, keys: Keys, value: Any, comment: str) -> None:
        present = self.get(keys, object)
        if isinstance(present, dict) and isinstance(value, dict):
            for key in present | value:
                self._merge((*keys, key), value.get(key), comment)
        elif present != value or type(present) is not type(value):  # To Python, 1 is True.
            while self.get(keys[:-1], dict) is None:
                keys, value = keys[:-1], {keys[-1]: value}
            self._put(keys, value, comment)

    def _put(self, keys: Keys, value: Any, comment: str) -> None:
        table = self.get(keys[:-1], dict)
        assert table is not None
        table[keys[-1]] = deepcopy(value)
        if self._is_toml:
            self._rewrite(keys, lambda: toml_text.put(self.text, keys, value, self._newline, comment))
        else:
            self._rewrite(keys, lambda: json_text.put(self.text, keys, value, self._newline))

    def _rewrite(self, keys: Keys, edit: Callable[[], str]) -> None:
        """Make in the text the change that the tree already has."""
        try:
            written = self._syntax.parse(text := edit())
        except ValueError:
            written = None
        # Reading it back shows that nothing else has changed.
        if written is None or _settings(written) != _settings(self._tree):
            raise T3pollError(
                f"{self.path} has {'.'.join(keys)} twice, or laid out in a way that t3poll cannot rewrite.",
                "Take it out, and try again.",
            )
        self._tree = written
        self._store(text)

    def _store(self, text: str) -> None:
        self.after = BOM + text if (self.before or "").startswith(BOM) else text


def _settings(value: Any, keys: Keys = ()) -> dict[Keys, str]:
    if not isinstance(value, dict):
        return {} if value is None else {keys: repr(value)}
    return {key: text for name, each in value.items() for key, text in _settings(each, (*keys, name)).items()}


Opened = TypeVar("Opened", bound=EditedFile)


class Plan:
    """The files that a run has looked at, as they are and as they should be."""

    def __init__(self, read: Callable[[Path], Original]) -> None:
        self._read = cache(read)
        self.files: dict[Path, EditedFile] = {}
        self.notes: list[str] = []

    @property
    def edits(self) -> list[EditedFile]:
        return [file for file in self.files.values() if file.after != file.before]

    def open(self, kind: type[Opened], path: Path) -> Opened:
        original = self._read(path)
        file = self.files.get(original.target)
        if not isinstance(file, kind):
            file = self.files[original.target] = kind(path, original)
        return file

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
