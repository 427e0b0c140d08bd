"""The twelve troubles, and what the scripted model does about each."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from proof.scripted_model import Asked, Part, Refuse, Say, Shell, Tool

LIMIT_SECONDS = 150
PUSH = "git add -A && git commit -qm Fix && git push -q"
BROKEN: dict[str, str | None] = {"broken/test": ""}
MEND = Shell(f"git rm -q broken/test && {PUSH}")
UPDATE = Shell("git fetch -q && git merge -q --no-edit -X ours origin/main && git push -q")
REPLY = Shell("gh pr comment NUMBER --body \"$(printf 'Done.\\n<!-- t3poll -->')\"")
QUESTION = Tool(
    "AskUserQuestion",
    {
        "questions": [
            {
                "question": "Should the old format still be read?",
                "header": "Format",
                "multiSelect": False,
                "options": [
                    {"label": "Yes", "description": "Keep it"},
                    {"label": "No", "description": "Drop it"},
                ],
            }
        ]
    },
)


@dataclass(frozen=True)
class Trouble:
    name: str
    agent: str  # A provider, or `t3:` and one of T3's.
    files: dict[str, str | None] = field(default_factory=lambda: BROKEN)
    steps: dict[str, Sequence[Part]] = field(
        default_factory=lambda: {"CI failed": [MEND]}
    )  # By a wake's label.
    kind: str | None = None  # Of the need that it must end in. Otherwise it must be merged.
    reason: str = ""


TROUBLES = (
    Trouble("a plain failure", "claude"),
    Trouble("a flake", "codex", {"flaky": ""}, {"CI failed": [Shell("gh run rerun NUMBER")]}),
    Trouble("a conflict", "codex", {"shared.txt": "mine\n"}, {"Merge conflict": [UPDATE]}),
    Trouble(
        "a review",
        "t3:claudeAgent",
        {"unwelcome": ""},
        {"Changes requested": [Shell(f"git rm -q unwelcome && {PUSH}"), REPLY]},
    ),
    Trouble("a usage limit", "codex", steps={"Carry on": [MEND]}),
    Trouble(
        "a denied push",
        "claude",
        steps={
            "CI failed": [
                Shell("git rm -qf --ignore-unmatch broken/test; git commit -qm Fix"),
                Shell("git push -q"),
            ]
        },
        kind="denied",
        reason="git push",
    ),
    Trouble("a question", "t3:claudeAgent", steps={"CI failed": [QUESTION]}, kind="held", reason="question"),
    Trouble("a switched branch", "codex", kind="held", reason="uncommitted changes"),
    Trouble("a deleted worktree", "claude", kind="held", reason="folder is gone"),
    Trouble(
        "a fix that never works",
        "claude",
        steps={"CI failed": [Shell(f"echo >> tries && {PUSH}")]},
        kind="problem",
        reason="10 pushes",
    ),
    Trouble(
        "a killed consumer", "codex", steps={"CI failed": [Shell(f"touch working; sleep 8; {MEND.command}")]}
    ),
    Trouble("a red base", "t3:codex", {"built": ""}, {"Base recovered": [UPDATE]}),
)
NUMBERS = {trouble.name: number for number, trouble in enumerate(TROUBLES, 1)}


class Model:
    """It merges what is ready, and otherwise takes the trouble's steps for the wake's label."""

    def __init__(self) -> None:
        self.headlines: dict[int, list[str]] = {number: [] for number in NUMBERS.values()}
        self.limit_resets_at: int | None = None
        self.carried_on_at = 0.0
        self._left: dict[int, list[Part]] = {}

    def __call__(self, asked: Asked) -> Sequence[Part]:
        if not (task := re.search(r"Your task is number (\d+)", asked.body)):
            return [Say("Hello.")]
        number = int(task[1])
        wakes = re.findall(r"\[t3poll\] ([^:]+): https", asked.prompt)
        if wakes and not asked.after_tool:
            self.headlines[number].append(wakes[-1])
            if limit := self._limit(number, wakes[-1]):
                return [limit]
            self._left[number] = self._steps(number, wakes[-1], asked.prompt)
        if not self._left.get(number):
            return [Say(f"That is all that I can do for number {number}.")]
        step = self._left[number].pop(0)
        return [Shell(step.command.replace("NUMBER", str(number))) if isinstance(step, Shell) else step]

    def _steps(self, number: int, headline: str, prompt: str) -> list[Part]:
        if "\nReady to merge." in prompt:
            return [Shell("gh pr merge NUMBER")]
        steps = TROUBLES[number - 1].steps
        return list(next((steps[label] for label in steps if label in headline), ()))

    def _limit(self, number: int, headline: str) -> Refuse | None:
        if number != NUMBERS["a usage limit"]:
            return None
        self.limit_resets_at = self.limit_resets_at or int(time.time()) + LIMIT_SECONDS
        if "Carry on" in headline:
            self.carried_on_at = time.time()
        return Refuse(429, resets_at=self.limit_resets_at) if time.time() < self.limit_resets_at else None
