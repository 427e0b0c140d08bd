"""What can be known of a session from outside. Here that is next to nothing; a provider adds more."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, TypedDict

from t3poll.agents import state_files, traces
from t3poll.agents.launch import Launch
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.files import private_file, read_private, write_private
from t3poll.support.locks import Lock

MARKER = "t3poll wake"  # Begins the last line of every wake.
_KEPT_CHATS = 1000


@dataclass(frozen=True, kw_only=True)
class Presence:
    """Some process has the session, so it must not be resumed."""

    pid: int = 0  # Where it is known.
    inbox: str | None = None
    wait: str | None = None  # Why it cannot take a message now.
    is_busy: bool = False  # With a turn, so that wait ends by itself.
    is_asking: bool = False


class LastTurn(NamedTuple):
    """As the session's history has it, whoever ran it."""

    at: float
    words: str = ""
    error: str | None = None
    resets_at: float | None = None  # The usage limit that it failed at.


class HostProcess(TypedDict):
    pid: int
    since: float


class Session:
    client: ClassVar[str | None] = None  # Its `clientInfo.name` over MCP.
    shell_variable: ClassVar[str | None] = None  # Set in the commands that it runs.
    is_named_early: ClassVar[bool] = False  # A turn names it before it has the prompt, so `has` must tell.
    where_to_look: ClassVar[str] = ""  # The mend for a session that is not found.

    def __init__(self, session_id: str, launch: Launch, host: HostProcess | None = None) -> None:
        self.id = session_id
        self.name = f"{launch.provider}:{session_id}"
        self.launch = launch
        self.host = host  # What `host_of` gave when the session asked for its watch.

    @classmethod
    def identify(cls, caller: Caller) -> str | None:
        """The id of the session that is calling, if that is certain."""
        return None

    @classmethod
    def host_of(cls, caller: Caller) -> HostProcess | None:
        """What the call shows of the process that has the session open, where nothing else will."""
        return None

    @property
    def chat_lock(self) -> Path:
        return state_files.session_file("chats", self.name).with_suffix(".lock")

    def exists(self) -> bool:
        return True

    def folder(self) -> Path | None:
        return None

    def title(self) -> str | None:
        return None

    def mode(self) -> str | None:
        """The mode that it last ran in, in its adapter's words."""
        path = state_files.session_file("chats", self.name)
        return read_private(path) or None if path.exists() else None

    def own_arguments(self) -> list[str]:
        """Those arguments of its running process that a resumed turn needs, to be allowed the same."""
        return []

    def remember_chat(self, mode: str | None, folder: Path) -> None:
        """Note the mode that t3poll's own chat gave it, since not every CLI does."""
        path = state_files.session_file("chats", self.name)
        write_private(path, mode or "")
        modes = [old for _, old in state_files.by_age(path.parent) if not old.suffix]
        for old in modes[_KEPT_CHATS:]:
            for suffix in ("", ".lock", ".cli", ".asks", ".folder"):
                old.with_suffix(suffix).unlink(missing_ok=True)

    def notes(self, *, is_caller: bool) -> list[str]:
        return [
            f"t3poll cannot tell whether this {self.launch.adapter.title} session is open. "
            "A wake resumes it in the background, so close it when you are done."
        ]

    def obstacle(self) -> str | None:
        """Why a resumed turn would be wasted."""
        return None

    def could_push(self, mode: str) -> bool:
        """Whether a resumed turn might, with nobody to approve it."""
        return bool(re.fullmatch(self.launch.adapter.pushing_modes, mode))

    def restore_mode(self, mode: str) -> None:
        """After a turn in a wider one, for a CLI that would keep that."""

    def last_turn(self) -> LastTurn | None:
        return None

    def person_wrote_at(self) -> float | None:
        return None

    def presence(self, *, at_a_glance: bool = False) -> Presence | None:
        """A glance starts no program, and is not sure enough to resume the session on."""
        if Lock(self.chat_lock).is_held() or self.chat_cli():
            if self.chat_lock.with_suffix(".asks").exists():
                return Presence(wait="A t3poll chat is waiting for an approval.", is_asking=True)
            return Presence(wait="A t3poll chat is in a turn in this session.", is_busy=True)
        return self._glance() if at_a_glance else self._presence()

    def _glance(self) -> Presence | None:
        return self._presence()

    def note_chat_cli(self, pid: int) -> None:
        """If the chat is killed outright, its CLI may live on without the lock."""
        write_private(self.chat_lock.with_suffix(".cli"), f"{pid} {clock.now()}")

    def note_chat_asking(self, is_asking: bool) -> None:
        note = self.chat_lock.with_suffix(".asks")
        with suppress(OSError):  # A full disk is no reason to cut the agent off.
            if is_asking:
                private_file(note)
            else:
                note.unlink()

    def chat_cli(self) -> int | None:
        """The process of a chat's turn, while it runs."""
        try:
            pid, since = read_private(self.chat_lock.with_suffix(".cli")).split()
        except FileNotFoundError:
            return None
        return int(pid) if traces.runs(int(pid), since=float(since)) else None

    def _presence(self) -> Presence | None:
        return None

    def post(self, text: str, opened: Presence) -> None:
        """Hand `text` to the open session. A T3pollError means that it will not arrive later."""
        raise NotImplementedError

    def has_history(self) -> bool:
        """Whether `has` can tell."""
        return False

    def has(self, marker: str) -> bool:
        """Whether a message with `marker` is in the history that the model sees."""
        return False

    def is_queued(self, marker: str) -> bool:
        """Whether the CLI has stored the message, to run it later."""
        return False

    def withdraw(self, marker: str) -> None:
        """Take the message out of a closed session's queue, where nothing would run it."""

    def turned_down(self, sent_at: float) -> bool:
        """Whether the open session is known not to have run the message that it was handed at `sent_at`."""
        return False

    def pending(self, opened: Presence, sent_at: float) -> str | None:
        """Why the process that was handed the message at `sent_at` may still take it."""
        return opened.wait or (
            f"{self.launch.adapter.title} has not taken the wake yet." if clock.now() - sent_at < 60 else None
        )
