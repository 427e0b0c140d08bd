"""A chat as it stands: the rows, the offer and the watches that its journal adds up to.

All is worked out from the journal, so whatever a crash leaves of that is a whole chat.
"""

from contextlib import suppress
from dataclasses import replace

from t3poll.agents import events
from t3poll.sidebar.cards import Card
from t3poll.sidebar.journal import (
    Answered,
    Journal,
    JournalEntry,
    Mode,
    Note,
    Prompt,
    Seen,
    Unwatched,
    Wake,
    Watched,
)
from t3poll.sidebar.rows import Prose, ProseKind, ProseRow, ToolCall, ToolRow
from t3poll.sidebar.workspace import Workspace


class Transcript:
    def __init__(self, journal: Journal, workspace: Workspace) -> None:
        self.journal = journal
        self.provider: str | None = None
        self.session: str | None = None
        self.was_answered = False
        self.last_mode: Mode | None = None
        self.opener: Prompt | Wake | None = None  # Of a turn that has not ended.
        self.events_in_turn = 0
        self.wakes: set[str] = set()
        self.unseen_wakes = 0
        self.watched: dict[str, str] = {}  # The URL of each watch that was live when last seen, by its id.
        self.allowances: set[str] = set()
        self.offer: Card | None = None  # A call that was not made, for want of someone to allow it.
        self._workspace = workspace
        self._unanswered: dict[str, Card] = {}  # In this turn, by tool call.
        self._rows: list[Prose | ToolCall] = []
        self._changed: set[int] = set()
        self._prose: Prose | None = None
        self._running: dict[str, ToolCall] = {}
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
        return [row.shown(self._workspace) for row in chosen]

    def footer(self) -> str:
        tokens = [self._usage.in_words()] if self._usage else []
        return " · ".join(tokens + ([] if self._usd is None else [events.Cost(usd=self._usd).in_words()]))

    def _apply(self, entry: JournalEntry) -> None:
        match entry:
            case Prompt():
                self.provider, self.offer = entry.provider, None
                self._open_turn(entry, "user")
            case Wake():
                self.wakes.add(entry.command_id)
                self.unseen_wakes += 1
                self._open_turn(entry, "wake")
            case Note():
                self._say("note", entry.text)
            case Mode():
                self.last_mode = entry
            case Answered():
                self._note_answer(entry)
            case Watched():
                self.watched[entry.watch_id] = entry.url
            case Unwatched():
                url = self.watched.pop(entry.watch_id, None)
                if entry.text:
                    self._say("note", entry.text).pull = url
            case Seen():
                self.unseen_wakes = 0
            case _:
                self.events_in_turn += 1
                self._apply_event(entry)

    def _open_turn(self, entry: Prompt | Wake, kind: ProseKind) -> None:
        self.opener, self.events_in_turn, self._unanswered = entry, 0, {}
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
                self._running[event.id] = ToolCall(len(self._rows), event)
                self._append(self._running[event.id])
            case events.Approval():
                self._note_question(event)
            case events.ToolEnd():
                self._end_call(event)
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

    def _note_question(self, approval: events.Approval) -> None:
        is_in_wake = isinstance(self.opener, Wake)
        card = Card(approval, "denied" if is_in_wake else "unanswered", self._workspace)
        self._unanswered[approval.tool_id] = card
        if call := self._running.get(approval.tool_id):
            call.status, call.diff = "running" if is_in_wake else "waiting", approval.diff
            self._changed.add(call.id)

    def _note_answer(self, answer: Answered) -> None:
        self.allowances.update(filter(None, [answer.allowance]))
        self._unanswered.pop(answer.tool_id, None)
        self.offer = None
        if call := self._running.get(answer.tool_id):
            call.status = "running"
            self._changed.add(call.id)

    def _end_call(self, end: events.ToolEnd) -> None:
        if not (call := self._running.pop(end.id, None)):
            return
        call.status, call.output, call.diff = end.status, end.output, end.diff or call.diff
        self._changed.add(call.id)
        if end.status != "denied":
            self._unanswered.pop(end.id, None)
        elif isinstance(self.opener, Wake) and end.id not in self._unanswered:
            refused = events.Approval(id="", tool_id=end.id, name=call.start.name, input=call.start.input)
            self._unanswered[end.id] = Card(refused, "refused", self._workspace)

    def _close_turn(self) -> None:
        # The first is enough: the turn that goes on from there can ask about the others.
        self.offer = next(iter(self._unanswered.values()), self.offer)
        for call_id in list(self._running):
            self._end_call(events.ToolEnd(id=call_id, status="failed", output=""))
        self.opener = self._prose = None

    def _say(self, kind: ProseKind, text: str) -> Prose:
        self._append(row := Prose(len(self._rows), kind, text))
        return row

    def _append(self, row: Prose | ToolCall) -> None:
        self._rows.append(row)
        self._changed.add(row.id)
