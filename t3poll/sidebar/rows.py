"""The rows of a chat, and what the page is sent for each."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Literal, NotRequired, TypedDict

from t3poll.agents import events
from t3poll.agents.adapter import edit_in
from t3poll.sidebar import markup
from t3poll.sidebar.code import diff_html
from t3poll.sidebar.wake_markup import wake_html
from t3poll.sidebar.workspace import Workspace
from t3poll.support.text import one_line, printable

ProseKind = Literal["user", "wake", "text", "reasoning", "note", "error"]


class ProseRow(TypedDict):
    id: int
    kind: ProseKind
    html: str
    pull: NotRequired[str]


class ToolRow(TypedDict):
    id: int
    kind: Literal["tool"]
    name: str
    detail: str
    detailHtml: str
    status: str
    why: str
    isEdit: bool
    inputHtml: str
    output: str


@dataclass
class Prose:
    id: int
    kind: ProseKind
    text: str
    pull: str | None = None  # To offer to watch again.

    def shown(self, workspace: Workspace) -> ProseRow:
        if self.kind == "wake":
            html = wake_html(self.text)
        elif self.kind in ("text", "reasoning") or (self.kind == "user" and "```" in self.text):
            html = markup.markdown(self.text, workspace)
        else:
            html = markup.linked(self.text, workspace)
        row: ProseRow = {"id": self.id, "kind": self.kind, "html": html}
        return {**row, "pull": self.pull} if self.pull else row


@dataclass
class ToolCall:
    id: int
    start: events.ToolStart
    status: events.ToolStatus | Literal["running", "waiting"] = "running"
    output: str = ""
    diff: str | None = None  # Where more is known than its input tells.

    def shown(self, workspace: Workspace) -> ToolRow:
        diff, detail = self.diff or edit_in(self.start.input), printable(self.start.detail)
        why = one_line(self.output.strip().rpartition("\n")[2]) if self.status == "denied" else ""
        return {
            "id": self.id,
            "kind": "tool",
            "name": printable(self.start.name),
            "detail": detail,
            "detailHtml": markup.file_link(detail, workspace),
            "status": printable(self.status),
            "why": why,
            "isEdit": bool(diff),
            "inputHtml": edit_html(printable(diff), workspace)
            if diff
            else plain_html(printable(input_text(self.start.input))),
            # That an edit worked is all that its output says.
            "output": "" if diff and self.status == "ok" else printable(self.output),
        }


def edit_html(diff: str, workspace: Workspace) -> str:
    return diff_html(diff, lambda path: markup.file_link(path, workspace))


def plain_html(text: str) -> str:
    return f'<pre tabindex="0">{escape(text)}</pre>' if text else ""


def input_text(given: Mapping[str, object]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in given.items()
    )
