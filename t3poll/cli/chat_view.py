"""One turn on a terminal. What is finished goes to the scrollback; only the rest is redrawn."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from markdown_it import MarkdownIt
from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.padding import Padding
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from t3poll.agents import events
from t3poll.support.text import one_line, printable, spelled_out

# With HTML on, rich would drop `<T>` from a sentence.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_MARKS = {"ok": ("✓", "green"), "failed": ("✗", "red"), "denied": ("⊘", "yellow")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_LIVE_CHARACTERS = 6000
_SPLIT_EVERY = 0.05


@dataclass(frozen=True)
class _Prose:
    source: str
    is_reasoning: bool
    last_lines: int | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        # Without hyperlinks, a link shows where it goes.
        style = "dim italic" if self.is_reasoning else "none"
        markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark", style=style)
        markdown.parsed = _PARSER.parse(printable(self.source))
        lines = console.render_lines(Padding(markdown, (0, 0, 0, 2 * self.is_reasoning)), options, pad=False)
        for edge in (0, -1):  # Lists, code and tables bring margins, and the view sets its own.
            while lines and not "".join(segment.text for segment in lines[edge]).strip():
                lines.pop(edge)
        for line in lines[-(self.last_lines or len(lines)) :]:
            # Markdown's character references can spell what was just removed.
            yield from (Segment(printable(segment.text), segment.style) for segment in line)
            yield Segment.line()


class TurnDisplay:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._prose = ""
        self._is_reasoning = False
        self._split_at = 0.0
        self._running: dict[str, events.ToolStart] = {}
        self._after_tool = False
        self._began = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")
        self._live = self._new_live()

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def debug(self, source: str, line: str) -> None:
        self._print(Text(f"{source}: {line}", "dim"))

    def show(self, event: events.Event) -> None:
        match event:
            case events.Text() | events.Reasoning():
                if self._is_reasoning != isinstance(event, events.Reasoning):
                    self._finish_prose()
                    self._is_reasoning = not self._is_reasoning
                self._prose += event.text.replace("\r", "")
                self._finish_whole_blocks()
            case events.ToolStart():
                self._finish_prose()
                self._running[event.id] = event
            case events.ToolEnd():
                self._finish_tool(event)
            case events.Done():
                self._finish_prose()
                self._print(Text(f"\n{_footer(event, time.monotonic() - self._began)}", "dim"))
            case events.Error():
                self._finish_prose()
                self._print(Text(f"\n{event.message}", "yellow" if event.cause == "cancelled" else "red"))

    @contextmanager
    def asking(self, approval: events.Approval) -> Iterator[None]:
        """Show all that would be allowed, and leave the terminal to whoever reads the answer."""
        self._finish_prose()
        self._live.stop()
        self._console.print(Text.assemble(("\n? ", "bold yellow"), (one_line(approval.name, 80), "bold")))
        # Behind a bar, which no line of it can leave to pass for t3poll's own words.
        for line in _to_approve(approval):
            line.expand_tabs(4)
            width = max(1, self._console.width - 2)
            for piece in chop_cells(line.plain, width) or [""]:
                self._console.print(Text.assemble(("│ ", "yellow"), (piece, line.style)), soft_wrap=True)
        self._after_tool = False
        try:
            yield
        finally:
            self._live = self._new_live()
            self._live.start()

    def _new_live(self) -> Live:
        return Live(
            console=self._console, get_renderable=self._unfinished, transient=True, refresh_per_second=10
        )

    def _print(self, *parts: RenderableType) -> None:
        self._live.refresh()  # Or the old picture of what is now finished would be drawn again below it.
        self._console.print(Group(*parts))

    def _finish_whole_blocks(self) -> None:
        if time.monotonic() < self._split_at:
            return
        began = time.monotonic()
        lines = self._prose.split("\n")
        # The last line is still growing, and may yet turn out to belong to the block before it.
        tokens = _PARSER.parse("\n".join(lines[:-1]))
        starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
        self._split_at = time.monotonic() + max(_SPLIT_EVERY, 10 * (time.monotonic() - began))
        if len(starts) > 1:
            self._prose, rest = "\n".join(lines[: starts[-1]]), "\n".join(lines[starts[-1] :])
            self._finish_prose()
            self._prose = rest

    def _finish_prose(self) -> None:
        prose, self._prose = self._prose, ""
        if prose.strip():
            self._print(Text(), _Prose(prose, self._is_reasoning))
            self._after_tool = False

    def _finish_tool(self, end: events.ToolEnd) -> None:
        if not (start := self._running.pop(end.id, None)):
            return
        rows = [] if self._after_tool else [Text()]
        rows.append(_tool_row(Text(*_MARKS[end.status]), start, "" if end.status == "ok" else end.status))
        rows += [Text(f"  {line}", "dim", no_wrap=True, overflow="ellipsis") for line in events.gist(end)]
        self._print(*rows)
        self._after_tool = True

    def _unfinished(self) -> RenderableType:
        """Called from the thread that redraws."""
        frame = self._spinner.render(time.monotonic())
        assert isinstance(frame, Text)
        rows: list[RenderableType] = [_tool_row(frame, start, "") for start in [*self._running.values()][-8:]]
        if not rows:
            rows.append(Text.assemble(frame, (f" {time.monotonic() - self._began:.0f} s", "dim")))
        if (prose := self._prose).strip():
            room = max(1, self._console.height - len(rows) - 2)
            if len(prose) > _LIVE_CHARACTERS:  # Its first line says what kind of block it is.
                prose = prose[:200].partition("\n")[0] + "\n" + prose[-_LIVE_CHARACTERS:]
            return Group(Text(), _Prose(prose, self._is_reasoning, room), *rows)
        return Group(*rows) if self._after_tool else Group(Text(), *rows)


def _to_approve(approval: events.Approval) -> Iterator[Text]:
    if approval.reason:
        yield Text(one_line(approval.reason), "dim")
    if approval.command is None and approval.diff:
        for line in spelled_out(approval.diff).split("\n"):
            yield Text(line, _DIFF_STYLES.get(line[:1], ""))
    else:
        whole = approval.command or json.dumps(approval.input or approval.paths, ensure_ascii=False, indent=2)
        yield from map(Text, spelled_out(whole).split("\n"))


def _tool_row(mark: Text, start: events.ToolStart, status: str) -> Text:
    word = (f" {status}", mark.style) if status else ""
    parts = (mark, " ", (start.name, "bold"), word, (f"  {start.detail}", "dim"))
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def _footer(done: events.Done, seconds: float) -> str:
    scope = {"turn": "", "session": " this session"}
    parts = [spent.in_words() + scope[spent.covers] for spent in (done.usage, done.cost) if spent]
    return " · ".join([*parts, f"{seconds:.1f} s"])
