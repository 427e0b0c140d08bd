"""A chat as it is shown: the rows that its journal adds up to.

All is worked out from the journal, so whatever a crash leaves of that is a whole chat.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from t3poll.agents import events
from t3poll.sidebar import markup
from t3poll.sidebar.journal import Journal, JournalEntry, Mode, Note, Prompt, Wake
from t3poll.support.text import printable

ProseKind = Literal["user", "wake", "text", "reasoning", "note", "error"]


class ProseRow(TypedDict):
    id: int
    kind: ProseKind
    html: str


class ToolRow(TypedDict):
    id: int
    kind: Literal["tool"]
    name: str
    detail: str
    status: str
    input: str
    output: str


@dataclass
class _Prose:
    id: int
    kind: ProseKind
    text: str

    def shown(self) -> ProseRow:
        render = markup.markdown if self.kind in ("text", "reasoning") else markup.linked
        return {"id": self.id, "kind": self.kind, "html": render(self.text)}


@dataclass
class _ToolCall:
    id: int
    start: events.ToolStart
    status: events.ToolStatus | Literal["running"] = "running"
    output: str = ""

    def shown(self) -> ToolRow:
        given = "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in self.start.input.items()
        )
        return {
            "id": self.id,
            "kind": "tool",
            "name": printable(self.start.name),
            "detail": printable(self.start.detail),
            "status": printable(self.status),
            "input": printable(given),
            "output": printable(self.output),
        }


class Transcript:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.provider: str | None = None
        self.session: str | None = None
        self.was_answered = False
        self.last_mode: Mode | None = None
        self.opener: Prompt | Wake | None = None  # Of a turn that has not ended.
        self.events_in_turn = 0
        self.wakes: set[str] = set()
        self._rows: list[_Prose | _ToolCall] = []
        self._changed: set[int] = set()
        self._prose: _Prose | None = None
        self._running: dict[str, _ToolCall] = {}
        self._usage: events.Usage | None = None
        self._usd: float | None = None
        for entry in journal.read():
            with suppress(TypeError):  # A spoilt line can still be JSON.
                self._apply(entry)

    def add(self, *entries: JournalEntry) -> None:
        for entry in entries:
            self._apply(entry)
        self.journal.append(entries)

    def rows(self, *, only_changed: bool) -> list[ProseRow | ToolRow]:
        chosen = [self._rows[place] for place in sorted(self._changed)] if only_changed else self._rows
        self._changed.clear()
        return [row.shown() for row in chosen]

    def footer(self) -> str:
        tokens = [self._usage.in_words()] if self._usage else []
        return " · ".join(tokens + ([] if self._usd is None else [events.Cost(usd=self._usd).in_words()]))

    def _apply(self, entry: JournalEntry) -> None:
        match entry:
            case Prompt():
                self.provider = entry.provider
                self._open_turn(entry, "user")
            case Wake():
                self.wakes.add(entry.command_id)
                self._open_turn(entry, "wake")
            case Note():
                self._say("note", entry.text)
            case Mode():
                self.last_mode = entry
            case _:
                self.events_in_turn += 1
                self._apply_event(entry)

    def _open_turn(self, entry: Prompt | Wake, kind: ProseKind) -> None:
        self.opener, self.events_in_turn = entry, 0
        self._say(kind, entry.text)

    def _apply_event(self, event: events.Event) -> None:
        self.was_answered |= not isinstance(event, events.SessionNamed | events.Error)
        match event:
            case events.SessionNamed():
                self.session = event.session_id
            case events.Text() | events.Reasoning():
                kind: ProseKind = "text" if isinstance(event, events.Text) else "reasoning"
                if not self._prose or self._prose.kind != kind:
                    self._prose = self._say(kind, "")
                self._prose.text += event.text
                self._changed.add(self._prose.id)
            case events.ToolStart():
                self._prose = None
                self._running[event.id] = _ToolCall(len(self._rows), event)
                self._append(self._running[event.id])
            case events.ToolEnd():
                self._end_call(event.id, event.status, event.output)
            case events.Done():
                self._count(event)
                self._close_turn()
            case events.Error():
                self._say("note" if event.cause == "cancelled" else "error", event.message)
                self._close_turn()

    def _count(self, done: events.Done) -> None:
        if (usage := done.usage) and self._usage and usage.covers == "turn":
            usage = replace(
                usage,
                input_tokens=usage.input_tokens + self._usage.input_tokens,
                cached_tokens=usage.cached_tokens + self._usage.cached_tokens,
                output_tokens=usage.output_tokens + self._usage.output_tokens,
            )
        self._usage = usage or self._usage
        if cost := done.cost:
            self._usd = cost.usd + ((self._usd or 0) if cost.covers == "turn" else 0)

    def _end_call(self, call_id: str, status: events.ToolStatus, output: str) -> None:
        if call := self._running.pop(call_id, None):
            call.status, call.output = status, output
            self._changed.add(call.id)

    def _close_turn(self) -> None:
        for call_id in list(self._running):
            self._end_call(call_id, "failed", "")
        self.opener = self._prose = None

    def _say(self, kind: ProseKind, text: str) -> _Prose:
        self._append(row := _Prose(len(self._rows), kind, text))
        return row

    def _append(self, row: _Prose | _ToolCall) -> None:
        self._rows.append(row)
        self._changed.add(row.id)
