"""What happens in a turn, the same for every provider. A turn's last event is its one Done or Error."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, get_args

from t3poll.support.text import one_line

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
    input: Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class ToolEnd:
    type: ClassVar = "tool-end"
    id: str
    status: ToolStatus
    output: str
    diff: str | None = None  # What an edit changed, where the CLI tells more than the call did.


@dataclass(frozen=True, kw_only=True)
class Approval:
    """The agent waits for leave to use a tool. Nothing is shortened, since all of it would be allowed."""

    type: ClassVar = "approval"
    id: str
    tool_id: str
    name: str
    input: Mapping[str, object]
    command: str | None = None
    diff: str | None = None
    paths: Sequence[str] = ()  # That the diff changes.
    reason: str = ""

    @property
    def scope(self) -> tuple[str, ...]:
        """What an answer for the rest of a chat covers: these files, or else this very call."""
        if self.diff is not None and self.command is None and self.paths:
            return ("files", *sorted(self.paths))
        return ("call", self.name, self.command or repr(self.input))


@dataclass(frozen=True, kw_only=True)
class Usage:
    input_tokens: int  # With the cached ones.
    cached_tokens: int
    output_tokens: int
    covers: Span = "turn"

    def in_words(self) -> str:
        cached = f" ({self.cached_tokens:,} cached)" if self.cached_tokens else ""
        return f"{self.input_tokens:,} tokens in{cached}, {self.output_tokens:,} out"


@dataclass(frozen=True, kw_only=True)
class Cost:
    usd: float
    covers: Span = "turn"

    def in_words(self) -> str:
        return f"${self.usd:.{2 if self.usd >= 0.1 else 4}f}"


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


Event = SessionNamed | Text | Reasoning | ToolStart | Approval | ToolEnd | Done | Error

_LAST_WORD = re.compile(r"(?<![!-~])[!-~]{1,2000}\Z")
_BY_TYPE: dict[str, type[Event]] = {kind.type: kind for kind in get_args(Event)}


def as_json(event: Event) -> dict[str, object]:
    return {"type": event.type, **asdict(event)}


def gist(end: ToolEnd) -> list[str]:
    """All of a tool's output that a terminal shows, and that a wake keeps."""
    said = [] if end.status == "ok" else [line for line in end.output.splitlines() if line.strip()]
    return [one_line(line) for line in said[-3:]]


def from_json(written: Mapping[str, Any]) -> Event:
    fields = dict(written)
    for name, figures in (("usage", Usage), ("cost", Cost)):
        if fields.get(name):
            fields[name] = figures(**fields[name])
    return _BY_TYPE[fields.pop("type")](**fields)


def redacted(events: Iterable[Event], redact: Callable[[str], str]) -> Iterator[Event]:
    """For storing. A secret may be streamed in pieces, so each word waits until it is whole."""
    held: Text | Reasoning | None = None
    for event in events:
        if held and type(event) is not type(held):
            yield type(held)(redact(held.text))
            held = None
        if isinstance(event, Text | Reasoning):
            text = (held.text if held else "") + event.text
            cut = word.start() if (word := _LAST_WORD.search(text)) else len(text)
            held = type(event)(text[cut:]) if word else None
            if cut:
                yield type(event)(redact(text[:cut]))
        else:
            yield from_json(_each_text(as_json(event), redact))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(inner, change) for name, inner in value.items()}
    if isinstance(value, list):
        return [_each_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
