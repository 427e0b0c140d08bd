"""What every destination has in common. `list` loads this, so it imports little."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, NamedTuple, TypedDict

from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError

# A destination's own notes between calls, as JSON. The ledger stores it after `hold` and after `send`.
Memo = dict[str, object]


@dataclass(frozen=True, kw_only=True)
class Address:
    """All that any consumer, whatever its environment, needs to reach a destination. No secrets."""

    kind: str
    key: str  # The same for the same thread or session, however it was reached.
    name: str  # The thread id, or PROVIDER:SESSION.
    title: str
    route: Mapping[str, object]  # JSON, which only its kind reads.
    notes: tuple[str, ...] = ()  # For the result of `watch`. Not stored.


@dataclass(frozen=True, kw_only=True)
class Command:
    """A frozen wake. It is stored before it is sent, and every retry repeats it."""

    command_id: str
    message_id: str
    text: str
    created_at: float
    attempts: int = 0  # Earlier sends that were begun. Any of them may have arrived.
    unattended: bool = False  # Its user has allowed that for this turn.
    # What must be in no record of the turn. Asking may start gh.
    secrets: Callable[[], Sequence[str]] = field(default=list, compare=False, repr=False)


@dataclass(frozen=True)
class Hold:
    reason: str
    seconds: float = 3.0  # Until the next look.
    passes: bool = False  # By itself, so nobody is told of it however long it lasts.


@dataclass(frozen=True)
class Accepted:
    sequence: int | None = None


@dataclass(frozen=True)
class Rejected:
    """The message is known to be absent, and its ids are spent."""

    reason: str
    may_have_run: bool = False  # It was handed over, so it counts as a wake.


@dataclass(frozen=True)
class Uncertain:
    """The message may have arrived. Only the same command may follow."""

    reason: str


Outcome = Accepted | Rejected | Uncertain


class DeniedCall(TypedDict):
    tool: str
    detail: str


class TurnView(TypedDict):
    """What the agent made of a wake, as `list` and `log` show it."""

    state: str
    summary: str
    session: str
    mode: str | None
    started_at: str
    ended_at: str | None
    error: str | None
    denied: list[DeniedCall]
    usage: Mapping[str, object] | None
    cost: Mapping[str, object] | None
    debug_log: str | None


class Description(NamedTuple):
    """A destination's part of a watch's view."""

    thread_id: str | None = None
    agent: str | None = None
    waiting: str | None = None  # Why news that is owed waits, where no try has given a reason.


class Doing(StrEnum):
    WORKING = "working"
    ASKING = "asking"  # For an approval or an answer.
    FAILED = "failed"  # Its last turn did.
    IDLE = "idle"
    UNKNOWN = "unknown"


class Activity(NamedTuple):
    """What an agent is doing, as far as that can be seen."""

    doing: Doing
    reason: str = ""  # What it asks, or why it failed.
    may_retry: bool = True
    resets_at: float | None = None  # The usage limit that it failed at.
    denied: Sequence[DeniedCall] = ()  # In its last turn.
    was_unattended: bool = False


class Conversation(NamedTuple):
    last_words: str | None = None  # The agent's.
    person_wrote_at: float | None = None


class Destination(ABC):
    """One kind of place that wakes go to. Its module imports what is heavy only where that is used.

    An instance is made anew for each try. A `T3pollError` from `hold` or `send` means: back off, then try
    the same again.
    """

    kind: ClassVar[str]  # Stored in the ledger.
    served_by_consumer: ClassVar[bool] = True  # Otherwise whoever waits there delivers to itself.

    def __init__(self, address: Address) -> None:
        self.address = address

    @classmethod
    def is_calling(cls, caller: Caller) -> bool:
        """Whether the call comes from a destination of this kind. Uses no network."""
        return False

    @classmethod
    @abstractmethod
    def bind(cls, name: str | None, caller: Caller, pr_url: str) -> Address:
        """The destination with this name, or without one the caller's own."""

    def hand_over(self) -> None:
        """The watch has been stored or has failed, so `release` now decides about what `bind` saved."""
        return

    @abstractmethod
    def hold(self, memo: Memo) -> Hold | None:
        """Why a message must wait, or None if it may go now."""

    @abstractmethod
    def send(self, command: Command, memo: Memo) -> Outcome:
        """Called right after a `hold` that gave None. Returns within seconds, whatever the agent does."""

    @classmethod
    @abstractmethod
    def describe(cls, name: str) -> Description:
        """Uses no network, and loads no library."""

    @abstractmethod
    def activity(self) -> Activity:
        """Asked every few seconds during a turn, so it starts no program."""

    def conversation(self) -> Conversation:
        """Asked rarely."""
        return Conversation()

    def folder(self) -> Path | None:
        """Where the agent works, if that is on this machine. Asked after a `hold` that gave None."""
        return None

    def is_in_turn(self, pr_url: str) -> bool:
        """Whether t3poll is running a turn there about this pull request, other than the caller's own."""
        return False

    def interrupt(self, pr_url: str) -> None:
        """End that turn."""
        return

    @classmethod
    def turn_of(cls, command_id: str) -> TurnView | None:
        """None unless the command went to this kind, and its turn is on record."""
        return None

    @classmethod
    def upkeep(cls, in_use: Sequence[Address]) -> list[T3pollError]:
        """Slow chores, such as renewing a credential. Returns what failed."""
        return []

    @classmethod
    def release(cls, in_use: Sequence[Address]) -> None:
        """Delete the secrets and records that none of `in_use` needs. Quick, and uses no network."""
        return

    def cannot_push(self) -> T3pollError | None:
        """Why a turn that nobody attends could not."""
        return None

    @classmethod
    def check(cls, in_use: Sequence[Address]) -> list[T3pollError]:
        """What would stop a wake, which a quiet watch would not notice until it has news."""
        return []
