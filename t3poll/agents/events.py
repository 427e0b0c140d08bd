"""What happens in a turn, the same for every provider. A turn's last event is its one Done or Error."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

ToolStatus = Literal["ok", "failed", "denied"]
Span = Literal["turn", "session"]


@dataclass(frozen=True)
class SessionNamed:
    type: ClassVar = "session"
    session_id: str


@dataclass(frozen=True)
class Text:
    """A piece of Markdown. Pieces in a row join as they are."""

    type: ClassVar = "text"
    text: str


@dataclass(frozen=True)
class Reasoning:
    type: ClassVar = "reasoning"
    text: str


@dataclass(frozen=True, kw_only=True)
class ToolStart:
    type: ClassVar = "tool-start"
    id: str
    name: str
    detail: str  # One line: the command, the path or the like.
    input: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ToolEnd:
    type: ClassVar = "tool-end"
    id: str
    status: ToolStatus
    output: str


@dataclass(frozen=True, kw_only=True)
class Usage:
    input_tokens: int  # With the cached ones.
    cached_tokens: int
    output_tokens: int
    covers: Span = "turn"


@dataclass(frozen=True, kw_only=True)
class Cost:
    usd: float
    covers: Span = "turn"


@dataclass(frozen=True, kw_only=True)
class Done:
    type: ClassVar = "done"
    usage: Usage | None = None
    cost: Cost | None = None


@dataclass(frozen=True)
class Error:
    type: ClassVar = "error"
    message: str
    cause: Literal["failed", "cancelled", "timeout", "wrong-session"] = "failed"


Event = SessionNamed | Text | Reasoning | ToolStart | ToolEnd | Done | Error


def as_json(event: Event) -> dict[str, Any]:
    return {"type": event.type, **asdict(event)}
