"""What every destination has in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

# A destination's own notes between calls, as JSON. The ledger stores it after `hold` and after `send`.
Memo = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Address:
    """All that any consumer, whatever its environment, needs to reach a destination. No secrets."""

    kind: str
    key: str  # The same for the same thread or session, however it was reached.
    name: str  # The thread id, or PROVIDER:SESSION.
    title: str
    route: Mapping[str, Any]  # JSON.
    notes: tuple[str, ...] = ()  # For the result of `watch`. Not stored.


@dataclass(frozen=True, kw_only=True)
class Command:
    """A frozen wake. It is stored before it is sent, and every retry repeats it."""

    command_id: str
    message_id: str
    text: str
    created_at: float
    attempts: int = 0  # Earlier sends that were begun. Any of them may have arrived.


@dataclass(frozen=True)
class Hold:
    reason: str
    seconds: float = 3.0  # Until the next look.


@dataclass(frozen=True)
class Accepted:
    sequence: int | None = None


@dataclass(frozen=True)
class Rejected:
    """The message is known to be absent, and its ids are spent."""

    reason: str


@dataclass(frozen=True)
class Uncertain:
    """The message may have arrived. Only the same command may follow."""

    reason: str


Outcome = Accepted | Rejected | Uncertain


class Destination(Protocol):
    """Made anew for each try. A `T3pollError` from any method means: back off, then try the same again."""

    def hold(self, memo: Memo) -> Hold | None:
        """Why a message must wait, or None if it may go now."""

    def send(self, command: Command, memo: Memo) -> Outcome:
        """Called right after a `hold` that gave None. Returns within seconds, whatever the agent does."""
