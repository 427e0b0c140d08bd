"""A model on loopback that the agent CLIs can all talk to, and that does as it is told.

`script` gets each request and returns the parts of the answer:

    model = ScriptedModel(lambda asked: [Say("Done.")] if asked.after_tool else [Shell("echo hi")])
    environment = model.configure(home, project)
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from t3poll.simulator.server import LoopbackServer, Request, Response, json_response

DUMMY_KEY = "dummy-key"


@dataclass(frozen=True)
class Say:
    text: str
    pause: float = 0  # Seconds between words.


@dataclass(frozen=True)
class Think:
    text: str


@dataclass(frozen=True)
class Shell:
    command: str
    escalated: bool = False  # Codex asks to leave its sandbox for it.


@dataclass(frozen=True)
class Write:
    path: Path
    content: str = "written"


@dataclass(frozen=True)
class Mcp:
    """A call to a tool of an MCP server."""

    tool: str
    arguments: dict[str, Any]
    server: str = "t3poll"


@dataclass(frozen=True)
class Tool:
    """A call to a tool that only one CLI has."""

    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Refuse:
    """An HTTP error in place of the whole answer."""

    status: int
    resets_at: int | None = None  # Makes it a usage limit, as each maker's server tells of one.


Part = Say | Think | Shell | Write | Mcp | Tool | Refuse


@dataclass(frozen=True, kw_only=True)
class Asked:
    provider: str
    prompt: str  # All that the user's side has said since the model last spoke.
    tool_result: str | None  # Set when the model is asked to go on after its own tool call.
    body: str  # The whole request, history and all.

    @property
    def after_tool(self) -> bool:
        return self.tool_result is not None


class ScriptedModel:
    def __init__(self, script: Callable[[Asked], Sequence[Part]]) -> None:
        self.script = script
        self.asked: list[Asked] = []  # Without side jobs, such as titles.
        self.bodies: list[str] = []  # With them.
        self._server = LoopbackServer(self._answer)
        self.url = self._server.url

    def close(self) -> None:
        self._server.close()

    def configure(self, home: Path, project: Path) -> dict[str, str]:
        """Point the CLIs under `home` at this model, with telemetry off. Gives their variables."""
        files = {
            ".claude/.claude.json": json.dumps(
                {
                    "hasCompletedOnboarding": True,
                    "customApiKeyResponses": {"approved": [DUMMY_KEY]},
                    "projects": {str(project): {"hasTrustDialogAccepted": True}},
                }
            ),
            ".codex/config.toml": _CODEX_CONFIG.format(url=self.url, project=json.dumps(str(project))),
            ".qwen/settings.json": json.dumps(
                {
                    "general": {"enableAutoUpdate": False},
                    "privacy": {"usageStatisticsEnabled": False},
                    "memory": {"enableManagedAutoMemory": False},  # Its own turns would look like repeats.
                    "security": {"auth": {"selectedType": "openai"}},
                }
            ),
            # Not in the environment, where Codex would read them too.
            ".qwen/.env": f"OPENAI_BASE_URL={self.url}/qwen\nOPENAI_API_KEY={DUMMY_KEY}\nOPENAI_MODEL=qwen\n",
            ".config/opencode/opencode.json": json.dumps(
                {
                    "model": "scripted/scripted",
                    "autoupdate": False,
                    "share": "disabled",
                    "enabled_providers": ["scripted"],
                    "provider": {
                        "scripted": {
                            "npm": "@ai-sdk/openai-compatible",
                            "options": {"baseURL": f"{self.url}/v1", "apiKey": DUMMY_KEY},
                            "models": {"scripted": {}, "other": {"variants": {"low": {}, "high": {}}}},
                        }
                    },
                }
            ),
        }
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        return dict.fromkeys(_SWITCHES, "1") | {
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CODEX_HOME": str(home / ".codex"),
            "SCRIPTED_API_KEY": DUMMY_KEY,
            "npm_config_offline": "true",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/copilot",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "scripted",
        }

    def _answer(self, request: Request) -> Response:
        if request.path not in _DIALECTS:
            return json_response({"error": {"message": "not scripted"}}, 404)
        provider, frames = _DIALECTS[request.path]
        body = json.loads(request.body)
        self.bodies.append(request.body.decode())
        parts: Sequence[Part] = [Say("A title")]
        if body.get("tools"):
            prompt, tool_result = _latest(body.get("messages") or body["input"])
            asked = Asked(
                provider=provider, prompt=prompt, tool_result=tool_result, body=request.body.decode()
            )
            self.asked.append(asked)
            parts = self.script(asked)
        if isinstance(parts[0], Refuse):
            return _refusal(parts[0])
        return Response(200, frames(parts), {"Content-Type": "text/event-stream"})


def _refusal(refuse: Refuse) -> Response:
    kind = "usage_limit_reached" if refuse.resets_at else "invalid_request_error"
    error = {"type": kind, "message": f"scripted {refuse.status}", "resets_at": refuse.resets_at}
    response = json_response({"type": "error", "error": error}, refuse.status)
    limits = {
        "x-should-retry": "false",
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(refuse.resets_at),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "x-codex-primary-used-percent": "100",
        "x-codex-primary-reset-at": str(refuse.resets_at),
    }
    return replace(response, headers={**response.headers, **limits}) if refuse.resets_at else response


_SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING", "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS", "OPENCODE_DISABLE_LSP_DOWNLOAD",
)  # fmt: skip

_ESCALATION = {"sandbox_permissions": "require_escalated", "justification": "It writes a file."}

_CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 0
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_updates = false, api_key_model_discovery = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects.{project}]
trust_level = "trusted"
"""


def _latest(messages: list[dict[str, Any]]) -> tuple[str, str | None]:
    """The text and the tool result that follow the model's last words, in any of the three dialects."""
    texts: list[str] = []
    result = None
    for message in messages:
        content = message.get("content") or []
        if message.get("role") == "assistant" or message.get("type") == "function_call":
            texts, result = [], None
        elif message.get("role") == "tool" or message.get("type") == "function_call_output":
            result = json.dumps(message.get("output", content))
        elif message.get("role") == "user":
            result = None  # A denied tool can end a turn, and leave its result just before the next prompt.
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_result":
                    result = json.dumps(block.get("content"))
                else:
                    texts.append(block.get("text", ""))
    return "\n".join(texts), result


def _new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(6).hex()}"


def _words(part: Say) -> Iterator[str]:
    for word in re.findall(r"\s*\S+\s*", part.text):
        time.sleep(part.pause)
        yield word


def _frame(kind: str, **fields: Any) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def _claude_frames(parts: Sequence[Part]) -> Iterator[bytes]:
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "claude-opus-5-6"}
    usage = {"input_tokens": 10, "output_tokens": 1}
    yield _frame("message_start", message=message | {"content": [], "usage": usage})
    for index, part in enumerate(parts):
        block: dict[str, Any]
        if isinstance(part, Say):
            block = {"type": "text", "text": ""}
            deltas: Any = ({"type": "text_delta", "text": word} for word in _words(part))
        elif isinstance(part, Think):
            block = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": part.text},
                {"type": "signature_delta", "signature": "c2ln"},
            ]
        else:
            name, arguments = _call("claude", part)
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": arguments}]
        yield _frame("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield _frame("content_block_delta", index=index, delta=delta)
        yield _frame("content_block_stop", index=index)
    reason = "end_turn" if isinstance(parts[-1], Say) else "tool_use"
    yield _frame("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 5})
    yield _frame("message_stop")


def _codex_frames(parts: Sequence[Part]) -> Iterator[bytes]:
    response = {"id": _new_id("resp")}
    yield _frame("response.created", response=response)
    for part in parts:
        item: dict[str, Any]
        if isinstance(part, Say):
            content = [{"type": "output_text", "text": "".join(_words(part))}]
            item = {"type": "message", "role": "assistant", "id": _new_id("msg"), "content": content}
        elif isinstance(part, Think):
            summary = [{"type": "summary_text", "text": part.text}]
            item = {"type": "reasoning", "id": _new_id("rs"), "summary": summary}
        else:
            name, arguments = _call("codex", part)
            item = {"type": "function_call", "call_id": _new_id("call"), "name": name, "arguments": arguments}
            if isinstance(part, Mcp):
                item["namespace"] = f"mcp__{part.server}"
        yield _frame("response.output_item.done", item=item)
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield _frame("response.completed", response=response | {"usage": usage})


def _completion_frames(provider: str, parts: Sequence[Part]) -> Iterator[bytes]:
    def chunk(delta: dict[str, Any], finish: str | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({'id': 'chat', 'choices': [choice], **fields})}\n\n".encode()

    for index, part in enumerate(parts):
        if isinstance(part, Say):
            yield from (chunk({"content": word}) for word in _words(part))
        elif isinstance(part, Think):
            yield chunk({"reasoning_content": part.text})
        else:
            name, arguments = _call(provider, part)
            call = {"index": index, "id": _new_id("call"), "type": "function"}
            yield chunk({"tool_calls": [call | {"function": {"name": name, "arguments": arguments}}]})
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    yield chunk({}, "stop" if isinstance(parts[-1], Say) else "tool_calls", usage=usage)
    yield b"data: [DONE]\n\n"


def _call(provider: str, part: Part) -> tuple[str, str]:
    """The tool's name in this CLI, and its arguments as JSON."""
    calls: dict[str, tuple[str, dict[str, Any]]]
    if isinstance(part, Shell):
        described = {"command": part.command, "description": "Run a command"}
        calls = {
            "claude": ("Bash", described),
            "codex": ("exec_command", {"cmd": part.command} | (_ESCALATION if part.escalated else {})),
            "opencode": ("bash", described),
            "copilot": ("bash", described),
            "qwen": ("run_shell_command", described),
        }
    elif isinstance(part, Write):
        patch = f"*** Begin Patch\n*** Add File: {part.path}\n+{part.content}\n*** End Patch"
        calls = {
            "claude": ("Write", {"file_path": str(part.path), "content": part.content}),
            "codex": ("exec_command", {"cmd": f"apply_patch <<'PATCH'\n{patch}\nPATCH"}),
            "opencode": ("write", {"filePath": str(part.path), "content": part.content}),
            "copilot": ("create", {"path": str(part.path), "file_text": part.content}),
            "qwen": ("write_file", {"file_path": str(part.path), "content": part.content}),
        }
    elif isinstance(part, Tool):
        calls = {provider: (part.name, part.arguments)}
    else:
        assert isinstance(part, Mcp)
        prefixes = {"codex": "", "opencode": f"{part.server}_", "copilot": f"{part.server}-"}
        calls = {provider: (prefixes.get(provider, f"mcp__{part.server}__") + part.tool, part.arguments)}
    name, arguments = calls[provider]
    return name, json.dumps(arguments)


_DIALECTS: dict[str, tuple[str, Callable[[Sequence[Part]], Iterator[bytes]]]] = {
    "/v1/messages": ("claude", _claude_frames),
    "/v1/responses": ("codex", _codex_frames),
    "/v1/chat/completions": ("opencode", partial(_completion_frames, "opencode")),
    "/copilot/chat/completions": ("copilot", partial(_completion_frames, "copilot")),
    "/qwen/chat/completions": ("qwen", partial(_completion_frames, "qwen")),
}
