"""Codex. A mode is a sandbox or `profile:NAME`, then any of `+network` and `+auto-review`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from t3poll.agents.adapter import UUID, Adapter, OwnSetting, UnknownLine, count, text_in, tool_end, tool_start
from t3poll.agents.events import (
    Done,
    Error,
    Event,
    Reasoning,
    SessionNamed,
    Text,
    ToolStart,
    ToolStatus,
    Usage,
)
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_folder

# Made ahead, so that a shadow home links to them instead of growing its own.
_SHARED_FOLDERS = ("sessions", "archived_sessions", "thread-writer-locks")
_OF_ONE_ACCOUNT = ("auth.json", "models_cache.json", "log", "tmp")


class Codex(Adapter):
    provider = "codex"
    title = "Codex"
    program = "codex"
    sign_in = "codex login"
    session_pattern = UUID  # Asked to resume anything else, it starts a new thread.
    session_variables = r"CODEX_(THREAD_ID|SESSION_ID|TOOL_CALL_ID|CI|SANDBOX\w*)"
    own_settings: ClassVar = {
        "home": OwnSetting("folder", "Codex's home (CODEX_HOME).", "CODEX_HOME"),
        "shadow_home": OwnSetting("folder", "A second home that shares all but the sign-in with the first."),
    }
    permission_arguments = (
        r"-s[= ]?[a-z-]+|--sandbox[= ].+"
        r"|--(approve-for-me|dangerously-bypass-approvals-and-sandbox|yolo)"
        r"|(-c|--config)[= ]?(sandbox_|approval|default_permissions|permissions).+"
    )
    mode_arguments = r"-s|--(sandbox|approve-for-me|dangerously-bypass-approvals|yolo)|sandbox_mode"
    modes = ("read-only", "workspace-write", "danger-full-access")
    asking_mode = "read-only"
    editing_mode = "workspace-write"
    routine_stderr = r"WARNING: This thread is configured to ask|- To "

    def __init__(self, mode: str | None) -> None:
        super().__init__(mode)
        self._running: set[str] = set()

    @classmethod
    def prepare_environment(cls, settings: Mapping[str, str], environment: dict[str, str]) -> None:
        super().prepare_environment(settings, environment)
        if "shadow_home" in settings:
            shadow = Path(settings["shadow_home"]).expanduser()
            _link_shadow(Path(settings.get("home", "~/.codex")).expanduser(), shadow)
            environment["CODEX_HOME"] = str(shadow)

    @classmethod
    def narrower(cls, one: str, other: str) -> str:
        (first, *extras), (second, *others) = one.split("+"), other.split("+")
        if second == "danger-full-access":
            others.append("network")
        if first == "danger-full-access":
            extras.append("network")
        sandbox = super().narrower(first, second)
        shared = {*extras} & {*others} - (set() if sandbox == "workspace-write" else {"network"})
        return "+".join([sandbox, *sorted(shared, reverse=True)])

    def arguments(self, own: Sequence[str], session: str | None, folder: Path) -> list[str]:
        return [
            *("exec", *own, "--json", "--skip-git-repo-check", *self._permissions()),
            *(["resume", session] if session else []),
            "-",
        ]

    def _permissions(self) -> Iterator[str]:
        if not self.mode:
            return
        sandbox, *extras = self.mode.split("+")
        if sandbox in self.modes:  # A thread keeps a named profile by itself.
            yield from ("-s", sandbox)
        if sandbox == "workspace-write":
            yield from ("-c", f"sandbox_workspace_write.network_access={json.dumps('network' in extras)}")
        if "auto-review" not in extras:
            yield from ("-c", "approvals_reviewer=user")

    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        match line:
            case {"type": "thread.started", "thread_id": str(thread)}:
                yield SessionNamed(thread)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                yield self.passage(Text, text)
            case {"type": "item.completed", "item": {"type": "reasoning", "text": str(text)}}:
                yield self.passage(Reasoning, text)
            case {"type": "item.started", "item": {"id": str(call)} as item}:
                yield _start(call, item)
                self._running.add(call)
            case {"type": "item.completed", "item": {"id": str(call)} as item}:
                if call not in self._running:
                    yield _start(call, item)
                self._running.discard(call)
                output = item.get("aggregated_output") or item.get("error") or item.get("result")
                yield tool_end(call, self._status(item), output)
            case {"type": "turn.completed"}:
                usage = Usage(
                    input_tokens=count(line.get("usage"), "input_tokens"),
                    cached_tokens=count(line.get("usage"), "cached_input_tokens"),
                    output_tokens=count(line.get("usage"), "output_tokens"),
                    covers="session",
                )
                yield Done(usage=usage)
            case {"type": "turn.failed"}:
                yield Error(_readable(text_in(line.get("error"))))
            case {"type": "turn.started"}:
                pass
            case _:
                raise UnknownLine  # Also its warnings and its "Reconnecting", which end nothing.

    def _status(self, item: Mapping[str, Any]) -> ToolStatus:
        status = item.get("status", "completed")
        if status == "completed":
            return "ok"
        # The stream does not say why an edit failed, but a read-only sandbox refuses every one.
        forbidden_edit = item["type"] == "file_change" and (self.mode or "").startswith("read-only")
        unapproved = "approval is unavailable" in text_in(item.get("error"))
        return "denied" if status == "declined" or forbidden_edit or unapproved else "failed"


def _start(call: str, item: Mapping[str, Any]) -> ToolStart:
    match item:
        case {"type": "command_execution", "command": command}:
            return tool_start(call, "shell", {"command": command})
        case {"type": "file_change", "changes": list(changes)}:
            paths = [str(change.get("path")) for change in changes if isinstance(change, dict)]
            return tool_start(call, "edit", {"path": ", ".join(paths), "changes": changes})
        case {"type": "mcp_tool_call", "server": server, "tool": tool}:
            return tool_start(call, f"{server}.{tool}", item.get("arguments"))
        case {"type": "web_search"}:
            return tool_start(call, "web_search", {"query": item.get("query")})
    raise UnknownLine


def _readable(message: str) -> str:
    """Codex passes some API errors on as the JSON that it got."""
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(message)["error"]["message"])
    return message


def _link_shadow(home: Path, shadow: Path) -> None:
    """Let `shadow` share the threads and settings of `home`. What it already has is left alone."""
    if shadow.resolve() == home.resolve():
        raise T3pollError("providers.codex.shadow_home must be another folder than Codex's home.")
    private_folder(shadow)
    for name in _SHARED_FOLDERS:
        private_folder(home / name)
    for entry in home.iterdir():
        # SQLite follows the link to a database, and keeps its side files there.
        if entry.name not in _OF_ONE_ACCOUNT and not entry.name.endswith(("-wal", "-shm", "-journal")):
            with suppress(FileExistsError):
                (shadow / entry.name).symlink_to(entry, target_is_directory=entry.is_dir())


ADAPTER = Codex
