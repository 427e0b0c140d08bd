"""Claude Code's flags, and the stream of `claude -p`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from t3poll.agents.adapter import Adapter, OwnSetting, UnknownLine, count, text_in, tool_end, tool_start
from t3poll.agents.events import Cost, Done, Error, Event, Reasoning, SessionNamed, Text, ToolStatus, Usage

_SIGN_IN_TRIES = 5  # Enough for it to refresh a token.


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

    def __init__(self, mode: str | None) -> None:
        super().__init__(mode)
        self._streamed = False  # The block in hand has already come as deltas.
        self._denied: set[str] = set()

    def arguments(self, own: Sequence[str], session: str | None, folder: Path) -> list[str]:
        return [
            *("-p", *own, "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
            *(["--permission-mode", self.mode] if self.mode else []),
            *(["--resume", session] if session else []),
        ]

    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        from_subagent = bool(line.get("parent_tool_use_id"))
        match line:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield SessionNamed(session)
            case {"type": "system", "subtype": "permission_denied", "tool_use_id": str(call)}:
                self._denied.add(call)
            case {"subtype": "api_retry", "error_status": 401, "attempt": int(attempt)} if (
                attempt >= _SIGN_IN_TRIES
            ):
                self.lingers = True  # It would go on trying for minutes, and say nothing.
                yield Error("Claude Code's sign-in is refused (401).")
            case {"type": "stream_event", "event": event} if not from_subagent:
                yield from self._delta(event)
            case {"type": "assistant", "error": str()}:
                pass  # Not the model's words. The result repeats them.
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
