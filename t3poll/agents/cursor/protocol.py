"""Cursor Agent. Written from its documentation and published captures, and never run against the CLI."""

from collections.abc import Iterator
from typing import Any, ClassVar

from t3poll.agents.adapter import (
    Adapter,
    Assignment,
    OwnSetting,
    UnknownLine,
    count,
    text_in,
    tool_end,
    tool_start,
)
from t3poll.agents.events import Done, Error, Event, Reasoning, SessionNamed, Text, ToolEnd, Usage


class Cursor(Adapter):
    provider = "cursor"
    title = "Cursor Agent"
    program = "cursor-agent"
    sign_in = "cursor-agent login"
    session_variables = r"CURSOR_(CONVERSATION_ID|AGENT)"
    own_settings: ClassVar = {
        "endpoint": OwnSetting("url", "The address of Cursor's API.", "CURSOR_API_ENDPOINT")
    }
    permission_arguments = r"-f|--(force|yolo|plan|approve-mcps)|--(mode|sandbox)[= ].+"
    mode_arguments = r"-f|--(force|yolo|plan|mode)\b"
    modes = ("ask", "agent")
    asking_mode = "ask"
    editing_mode = "agent"
    can_be_unattended = False  # Its only switch for commands allows everything.
    listens = False
    linger = 3.0

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._streamed = False  # The message in hand has already come as deltas.

    def arguments(self) -> list[str]:
        turn = self.assignment
        return [
            *("-p", *turn.arguments, "--output-format", "stream-json", "--stream-partial-output"),
            *("--trust", "--workspace", str(turn.folder)),
            *(["--mode", "ask"] if self.mode == "ask" else []),
            *(["--resume", turn.session] if turn.session else []),
        ]

    def begin(self) -> None:
        self.outbox.append(self.assignment.prompt)

    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        match line:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield SessionNamed(session)
            case {"type": "assistant", "message": message}:
                is_delta = "timestamp_ms" in line and "model_call_id" not in line
                if not self._streamed:
                    yield self.passage(Text, text_in(message))
                elif is_delta:
                    yield Text(text_in(message))
                self._streamed = is_delta
            case {"type": "thinking", "subtype": "delta", "text": str(text)}:
                yield Reasoning(text)
            case {"type": "tool_call", "call_id": str(call), "tool_call": dict(calls)}:
                self._streamed = False
                name, tool = _named(calls)
                if line.get("subtype") == "completed":
                    yield _end(call, tool.get("result"))
                else:
                    yield tool_start(call, name, tool.get("args"))
            case {"type": "result", "is_error": True}:
                yield Error(text_in(line.get("result")))
            case {"type": "result", "usage": dict(usage)}:
                tokens = Usage(
                    input_tokens=count(usage, "inputTokens", "cacheReadTokens", "cacheWriteTokens"),
                    cached_tokens=count(usage, "cacheReadTokens"),
                    output_tokens=count(usage, "outputTokens"),
                )
                yield Done(usage=tokens)
            case {"type": "result"}:
                yield Done()
            case {"type": "user" | "thinking"}:
                pass
            case _:
                raise UnknownLine


def _named(calls: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    for key, tool in calls.items():
        match tool:
            case {"args": {"providerIdentifier": server, "toolName": name, "args": arguments}}:
                return f"{server}.{name}", tool | {"args": arguments}
            case dict() if key.endswith("ToolCall"):
                return key.removesuffix("ToolCall"), tool
    raise UnknownLine


def _end(call: str, result: Any) -> ToolEnd:
    match result:
        case {"rejected": dict(detail)}:
            return tool_end(call, "denied", detail.get("reason"))
        case {"success": dict(detail)} | {"failure": dict(detail)} | {"error": dict(detail)}:
            output = [detail.get(key) for key in ("stdout", "stderr", "diffString", "content", "error")]
            return tool_end(
                call, "ok" if "success" in result and not detail.get("isError") else "failed", output
            )
    return tool_end(call, "failed", result)


ADAPTER = Cursor
