"""What the chat asks the user: a call that the agent waits to make, or one that it could not make."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

from t3poll.agents.events import Approval, as_json
from t3poll.service.chat import Answer
from t3poll.sidebar.code import code_html
from t3poll.sidebar.rows import edit_html, plain_html
from t3poll.sidebar.workspace import Workspace
from t3poll.support.text import counted, one_line, spelled_out

# The agent waits; a wake had nobody to ask; the turn ended first; or the CLI refused a wake without asking.
Occasion = Literal["waiting", "denied", "unanswered", "refused"]

_LINES_IN_SIGHT = 10
_GOING_ON = {
    Answer.ONCE: "Allow and go on",
    Answer.FOR_THIS_CHAT: "Allow for this chat",
    Answer.NO: "Dismiss",
}
_LABELS: dict[Occasion, dict[Answer, str]] = {
    "waiting": {Answer.ONCE: "Allow", Answer.FOR_THIS_CHAT: "Allow for this chat", Answer.NO: "Deny"},
    "denied": _GOING_ON,
    "unanswered": _GOING_ON,
    "refused": {Answer.ONCE: "Go on here", Answer.NO: "Dismiss"},
}
_WHY: dict[Occasion, str] = {
    "waiting": "",
    "denied": "A wake was denied this, since a wake cannot ask you.",
    "unanswered": "The turn ended before you answered.",
    "refused": "The agent's own rules or sandbox refused a wake this. In the chat it can ask you.",
}


class _Choice(TypedDict):
    answer: str
    label: str
    hint: str


class CardView(TypedDict):
    id: str
    title: str
    facts: str
    why: str
    html: str
    choices: list[_Choice]


@dataclass(frozen=True)
class Card:
    approval: Approval
    occasion: Occasion
    workspace: Workspace

    @cached_property
    def id(self) -> str:
        """Of all that is shown, so that a late click cannot answer the next question."""
        return hashlib.sha256(json.dumps([as_json(self.approval), self.occasion]).encode()).hexdigest()[:16]

    @cached_property
    def view(self) -> CardView:
        """Nothing is cut or dropped, since all of it would be allowed."""
        approval = self.approval
        if approval.command is None and approval.diff:
            text = spelled_out(approval.diff)
            title, html = "Make this edit?", edit_html(text, self.workspace)
        elif approval.command:
            text = spelled_out(approval.command)
            title, html = "Run this command?", f'<pre tabindex="0">{code_html(text, "bash")}</pre>'
        else:
            text = spelled_out(json.dumps(approval.input or approval.paths, ensure_ascii=False, indent=2))
            title, html = "Use this tool?", plain_html(text)
        facts = [one_line(approval.name, 80)]
        if len(approval.paths) > 1:
            facts.append(counted(len(approval.paths), "file"))
        if (lines := text.count("\n") + 1) > _LINES_IN_SIGHT:  # So that nothing hides below blank lines.
            facts.append(counted(lines, "line"))
        covered = "Further edits to the same files" if approval.scope[0] == "files" else "Exactly this call"
        hints = {Answer.FOR_THIS_CHAT: f"{covered}, in this chat. Never in a wake."}
        return {
            "id": self.id,
            "title": title,
            "facts": " · ".join(facts),
            "why": f"{_WHY[self.occasion]} {one_line(approval.reason)}".strip(),
            "html": html,
            "choices": [
                {"answer": answer.name, "label": label, "hint": hints.get(answer, "")}
                for answer, label in _LABELS[self.occasion].items()
            ],
        }
