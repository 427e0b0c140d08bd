"""What is kept for one folder: its chats, which of them is open, and the message being written."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from t3poll.sidebar.handover import Handover
from t3poll.sidebar.journal import Journal, Prompt
from t3poll.support import clock
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_private, write_private
from t3poll.support.locks import Lock
from t3poll.support.text import one_line

PATIENCE = 5.0  # A window that reloads must first stop its turn.
ELSEWHERE = "This folder's chat is open in another window. Reconnect to move it here."
_FIRST_CHAT = "chat"


class EarlierChat(TypedDict):
    id: str
    title: str
    provider: str
    changedAt: str


class ChatStore:
    """One window writes to it. That lets go when another holds the second lock."""

    def __init__(self, folder: str) -> None:
        self._home = state_home() / "sidebar" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
        self._owner, self._successor = Lock(self._home / "owner.lock"), Lock(self._home / "successor.lock")
        self.handover = Handover(self._home / "turn", self._owner.is_held)

    def claim(self, *, take_over: bool) -> None:
        try:
            if take_over:
                self._successor.acquire(PATIENCE)
            if not self._owner.acquire(PATIENCE):
                raise T3pollError(ELSEWHERE)
        finally:
            self._successor.release()

    def is_wanted_elsewhere(self) -> bool:
        return self._successor.is_held()

    def release(self) -> None:
        self._owner.release()

    def current(self) -> Journal:
        return Journal(self._path(self._current_id()))

    def check(self, chat_id: str) -> None:
        if not self._path(chat_id).exists():
            raise T3pollError("That chat has been deleted.")

    def make_current(self, chat_id: str | None) -> None:
        """None begins a new one. The one that is left stays, unless it is empty."""
        left = self._path(self._current_id())
        write_private(self._home / "current", chat_id or os.urandom(8).hex())
        with suppress(OSError):
            if not left.stat().st_size:
                left.unlink()

    def delete(self, chat_id: str) -> None:
        if chat_id != self._current_id():
            self._path(chat_id).unlink(missing_ok=True)

    def earlier(self) -> list[EarlierChat]:
        """The latest first."""
        others = set(self._home.glob("*.jsonl")) - {self._path(self._current_id())}
        return [
            {
                "id": path.stem,
                "title": one_line(first.text, 100),
                "provider": first.provider,
                "changedAt": clock.iso(changed_at),
            }
            for changed_at, path in sorted(((path.stat().st_mtime, path) for path in others), reverse=True)
            if (first := _first_prompt(path))
        ]

    def draft(self) -> str | None:
        return self._read("draft")

    def keep_draft(self, text: str) -> None:
        # A half of a surrogate pair, as a key can leave for a moment, cannot be encoded.
        write_private(self._home / "draft", text.encode(errors="replace").decode())

    def _current_id(self) -> str:
        return self._read("current") or _FIRST_CHAT

    def _path(self, chat_id: str) -> Path:
        if not re.fullmatch(r"\w+", chat_id):
            raise T3pollError(f"{one_line(chat_id, 40)!r} is not a chat's id.")
        return self._home / f"{chat_id}.jsonl"

    def _read(self, name: str) -> str | None:
        try:
            return read_private(self._home / name)
        except FileNotFoundError:
            return None


def _first_prompt(path: Path) -> Prompt | None:
    return next((entry for entry in Journal(path).read() if isinstance(entry, Prompt)), None)
