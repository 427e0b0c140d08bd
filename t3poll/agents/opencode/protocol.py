"""OpenCode. A mode is one of its agents, perhaps followed by `+` and a limit on edits and the shell."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from t3poll.agents.adapter import Adapter, UnknownLine, count, text_in, tool_end, tool_start
from t3poll.agents.events import Cost, Done, Error, Event, Reasoning, SessionNamed, Text, ToolStatus, Usage

# Left alone it edits, and runs any command with no sandbox. With no terminal, "ask" is a refusal.
_LIMITS = {"no-edits": {"edit": "ask", "bash": "ask"}, "no-shell": {"bash": "ask"}}
_REFUSALS = ("The user rejected permission", "The user has specified a rule")


class OpenCode(Adapter):
    provider = "opencode"
    title = "OpenCode"
    program = "opencode"
    sign_in = "opencode auth login"
    session_variables = r"OPENCODE|OPENCODE_PID|T3POLL_OPENCODE_SESSION"
    permission_arguments = r"--auto|--agent[= ].+"
    modes = ("plan+no-edits",)  # Agents are the user's own, and have no order.
    asking_mode = "+no-edits"
    editing_mode = "+no-shell"

    def __init__(self, mode: str | None) -> None:
        super().__init__(mode)
        self._agent, _, self._limit = (mode or "").partition("+")
        self._spent: Counter[str] = Counter()
        self._cost = 0.0

    @classmethod
    def narrower(cls, one: str, other: str) -> str:
        (agent, _, limit), (other_agent, _, other_limit) = one.partition("+"), other.partition("+")
        limits = [name for name in _LIMITS if name in (limit, other_limit)]
        return "+".join(["plan" if other_agent == "plan" else agent, *limits[:1]])

    def arguments(self, own: Sequence[str], session: str | None, folder: Path) -> list[str]:
        return [
            *("run", *own, "--format", "json", "--thinking", "--dir", str(folder)),
            *(["--agent", self._agent] if self._agent else []),
            *(["--session", session] if session else []),
        ]

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        if not self._limit:
            return {}
        try:
            rules = dict(json.loads(environment.get("OPENCODE_PERMISSION", "{}")))
        except (ValueError, TypeError):
            rules = {}
        return {"OPENCODE_PERMISSION": json.dumps(rules | _LIMITS[self._limit])}

    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        if isinstance(session := line.get("sessionID"), str):
            yield SessionNamed(session)
        match line:
            case {"type": "text" | "reasoning" as kind, "part": {"text": str(text)}}:
                yield self.passage(Text if kind == "text" else Reasoning, text)
            case {"type": "tool_use", "part": {"callID": str(call), "tool": str(name), "state": dict(state)}}:
                yield tool_start(call, name, state.get("input"))
                yield tool_end(call, _status(state), state.get("error") or state.get("output"))
            case {"type": "step_finish", "part": {"tokens": dict(tokens)} as step}:
                self._spent.update(
                    input=count(tokens, "input") + count(tokens.get("cache"), "read", "write"),
                    cached=count(tokens.get("cache"), "read"),
                    output=count(tokens, "output", "reasoning"),
                )
                self._cost += cost if isinstance(cost := step.get("cost"), int | float) else 0
            case {"type": "error", "error": dict(error)}:
                yield Error(text_in(error.get("data")) or text_in(error.get("name")))
            case {"type": "step_start"}:
                pass
            case _:
                raise UnknownLine

    def heed(self, stderr_line: str) -> Error | None:
        if self._agent and "Falling back to default agent" in stderr_line:
            return Error(f"OpenCode cannot run the agent {self._agent}, and its default may allow more.")
        return None

    def ending_at_exit(self) -> Done | None:
        if not self._spent:
            return None
        usage = Usage(
            input_tokens=self._spent["input"],
            cached_tokens=self._spent["cached"],
            output_tokens=self._spent["output"],
        )
        return Done(usage=usage, cost=Cost(usd=self._cost))


def _status(state: dict[str, Any]) -> ToolStatus:
    match state:
        case {"error": str(error)} if error.startswith(_REFUSALS):
            return "denied"
        case {"status": "completed", "metadata": {"exit": code}}:
            return "ok" if code == 0 else "failed"
        case {"status": "completed"}:
            return "ok"
    return "failed"


ADAPTER = OpenCode
