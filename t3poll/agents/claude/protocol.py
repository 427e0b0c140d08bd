"""Claude Code's flags, and stream-json in both directions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from t3poll.agents.adapter import (
    COMPACT,
    COMPACTED,
    OUTPUT_LIMIT,
    OWN_TOOLS,
    SERVER,
    Adapter,
    Assignment,
    OwnSetting,
    UnknownLine,
    count,
    diff_of,
    text_in,
    tool_end,
    tool_start,
)
from t3poll.agents.events import Cost, Done, Error, Event, Reasoning, SessionNamed, Text, ToolStatus, Usage
from t3poll.support.text import shorten

_SIGN_IN_TRIES = 5  # Enough for it to refresh a token.
_LARGEST_OLD_FILE = 2_000_000
_ALLOW_OWN_TOOLS = "--allowedTools=" + ",".join(f"mcp__{SERVER}__{tool}" for tool in OWN_TOOLS)
# Rules, not a mode: these last one turn, and the user's `deny` and `ask` rules come before them.
ALLOW_UNATTENDED = "--allowedTools=Bash,PowerShell,Edit(./**)"
_DENIED = "The user did not allow this, or was not there to be asked."
_ASK_IN_WORDS = "The user cannot see this form. Ask in your answer instead."


class Claude(Adapter):
    provider = "claude"
    title = "Claude Code"
    program = "claude"
    sign_in = "claude"
    session_variables = (
        r"CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|CODE_(SESSION_ID|CHILD_SESSION|ENTRYPOINT|MESSAGING_\w+))"
    )
    own_settings: ClassVar = {
        "config_folder": OwnSetting(
            "folder", "Claude's config folder (CLAUDE_CONFIG_DIR).", "CLAUDE_CONFIG_DIR"
        )
    }
    permission_arguments = r"--permission-mode[= ].+|--dangerously-skip-permissions"
    mode_arguments = permission_arguments
    modes = ("plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions")
    asking_mode = "default"
    editing_mode = "acceptEdits"
    pushing_modes = "auto|bypassPermissions"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._streamed = False  # The block in hand has already come as deltas.
        self._denied: set[str] = set()  # By its own rules, with nobody asked.

    def arguments(self) -> list[str]:
        session = self.assignment.session
        return [
            *("-p", *self.assignment.arguments, "--output-format", "stream-json", "--verbose"),
            *("--input-format", "stream-json", "--include-partial-messages"),
            *(_ALLOW_OWN_TOOLS, "--permission-prompt-tool", "stdio"),
            *([ALLOW_UNATTENDED] if self.assignment.unattended else []),
            *(["--permission-mode", self.mode] if self.mode else []),
            *(["--resume", session] if session else []),
        ]

    @classmethod
    def check_arguments(cls, arguments: Sequence[str]) -> None:
        if taken := [word for word in arguments if word.startswith("--permission-prompt")]:
            cls.options_in(taken, {})

    def begin(self) -> None:
        self.send(type="user", message={"role": "user", "content": self.assignment.prompt})

    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        from_subagent = bool(line.get("parent_tool_use_id"))
        match line:
            case {"type": "stream_event", "event": event} if not from_subagent:
                yield from self._delta(event)
            case {"type": "control_request", "request_id": request_id, "request": dict(request)}:
                yield from self._asked(request_id, request)
            case {"type": "system", "subtype": "compact_boundary"} if self.assignment.prompt.startswith(
                COMPACT
            ):
                yield self.passage(Text, COMPACTED)
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield SessionNamed(session)
            case {"type": "system", "subtype": "permission_denied", "tool_use_id": str(call)}:
                self._denied.add(call)
            case {"subtype": "api_retry", "error_status": 401, "attempt": int(attempt)} if (
                attempt >= _SIGN_IN_TRIES
            ):
                self.linger = 3.0  # It would go on trying for minutes, and say nothing.
                yield Error("Claude Code's sign-in is refused (401).")
            case {"type": "assistant", "error": str()}:
                pass  # Not the model's words. The result repeats them.
            case {
                "tool_use_result": {"filePath": str(path), "structuredPatch": [_, *_] as hunks},
                "message": {"content": [{"tool_use_id": str(call)} as result]},
            }:
                yield replace(tool_end(call, "ok", result.get("content")), diff=_patch(path, hunks))
            case {"type": "assistant" | "user" as role, "message": {"content": list(blocks)}}:
                for block in blocks:
                    yield from self._block(block, with_prose=role == "assistant" and not from_subagent)
            case {"type": "result", "is_error": True}:
                yield Error(text_in(line.get("errors") or line.get("result") or line.get("subtype")))
            case {"type": "result"}:
                yield _done(line)
            case {"type": "stream_event" | "user"} | {
                "type": "system",
                "subtype": "status" | "thinking_tokens",
            }:
                pass
            case _:
                raise UnknownLine

    def _asked(self, request_id: object, request: dict[str, Any]) -> Iterator[Event]:
        def respond(subtype: str, **fields: object) -> None:
            self.send(
                type="control_response", response={"subtype": subtype, "request_id": request_id, **fields}
            )

        def reply(allow: bool, why_not: str = _DENIED) -> None:
            allowed = {"behavior": "allow", "updatedInput": request["input"]}
            respond("success", response=allowed if allow else {"behavior": "deny", "message": why_not})

        match request:
            case {"subtype": "can_use_tool", "tool_name": "AskUserQuestion", "input": _}:
                reply(False, _ASK_IN_WORDS)
            case {"subtype": "can_use_tool", "tool_name": str(name), "input": dict(given)}:
                yield self.approval(
                    reply,
                    tool_id=str(request.get("tool_use_id")),
                    name=f"{name}, outside the sandbox" if given.get("dangerouslyDisableSandbox") else name,
                    input=given,
                    reason=text_in(request.get("decision_reason")),
                    **_subject(name, given),
                )
            case _:
                respond("error", error="t3poll does not support this request.")

    def _delta(self, event: object) -> Iterator[Event]:
        kind: type[Text] | type[Reasoning]
        match event:
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                kind = Text
            case {"delta": {"type": "thinking_delta", "thinking": str(text)}}:
                kind = Reasoning
            case {"type": "content_block_start"}:
                self._streamed = False
                return
            case _:
                return
        yield kind(text) if self._streamed else self.passage(kind, text)
        self._streamed = True

    def _block(self, block: Any, *, with_prose: bool) -> Iterator[Event]:
        match block:
            case {"type": "text", "text": str(text)} | {"type": "thinking", "thinking": str(text)} if (
                with_prose
            ):
                if text and not self._streamed:
                    yield self.passage(Text if block["type"] == "text" else Reasoning, text)
                self._streamed = False
            case {"type": "tool_use", "id": str(call), "name": str(name)}:
                yield tool_start(call, name, block.get("input"))
            case {"type": "tool_result", "tool_use_id": str(call)}:
                status: ToolStatus = "failed" if block.get("is_error") else "ok"
                yield tool_end(call, "denied" if call in self._denied else status, block.get("content"))
                self._denied.discard(call)


def _subject(tool: str, given: dict[str, Any]) -> dict[str, object]:
    """Of Claude's own tools alone: another tool's `command` may be only half of what it does."""
    match tool, given:
        case "Bash" | "PowerShell", {"command": str(command)}:
            return {"command": command}
        case "Write", {"file_path": str(path), "content": str(new)}:
            return {"diff": diff_of(path, _present_text(path), new), "paths": [path]}
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            if old and old in (whole := _present_text(path)):
                old, new = whole, whole.replace(old, new, -1 if given.get("replace_all") else 1)
            return {"diff": diff_of(path, old, new), "paths": [path]}
    return {}


def _patch(path: str, hunks: Sequence[dict[str, Any]]) -> str:
    lines = [f"--- {path}", f"+++ {path}"]
    for hunk in hunks:
        lines += ["@@ -{oldStart},{oldLines} +{newStart},{newLines} @@".format(**hunk), *hunk["lines"]]
    return shorten("\n".join(lines), OUTPUT_LIMIT)


def _present_text(path: str) -> str:
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size <= _LARGEST_OLD_FILE:
            return Path(path).read_text(encoding="utf-8", errors="replace")
    return ""


def _done(result: dict[str, Any]) -> Done:
    usage, cost = result.get("usage"), result.get("total_cost_usd")
    return Done(
        usage=Usage(
            input_tokens=count(
                usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
            ),
            cached_tokens=count(usage, "cache_read_input_tokens"),
            output_tokens=count(usage, "output_tokens"),
        ),
        cost=Cost(usd=cost, covers="session") if isinstance(cost, int | float) else None,
    )


ADAPTER = Claude
