"""Registering with an agent CLI itself, for all of its sessions."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from t3poll import config
from t3poll.agents.adapter import adapter_for
from t3poll.agents.codex import installation as codex
from t3poll.agents.opencode.sessions import PLUGIN
from t3poll.agents.registration import NAME, McpServer, ServerEntry
from t3poll.edits.documents import EditedFile, Plan, SettingsFile
from t3poll.support.environment import path_variable
from t3poll.support.files import read_text

# Claude otherwise begins a turn before the server has started, and without its tools.
CLAUDE_DEFAULTS = {"type": "stdio", "alwaysLoad": True}
CLAUDE_ASKS = "Claude asks before it calls a tool. For unattended turns, allow {} under /permissions."


class Agent(ABC):
    provider: ClassVar[str]

    def __init__(self, folder: Path | None = None) -> None:
        adapter, settings = adapter_for(self.provider), config.load().provider(self.provider)
        self.title = adapter.title
        self.options = f"--agent {self.provider}"
        self._folder = folder
        # As for a wake, t3poll's own settings say which of several accounts is meant.
        own = {variable: settings.own.get(name) for name, variable in adapter.setting_variables.items()}
        self._environ = {**os.environ, **settings.environment} | {k: v for k, v in own.items() if v}

    def entry(self, plan: Plan) -> ServerEntry | None:
        return entry if (entry := self._entry(plan)).fields else None

    def remove(self, plan: Plan) -> None:
        self._entry(plan).remove()

    @abstractmethod
    def add(self, plan: Plan, server: McpServer) -> None: ...

    @abstractmethod
    def _entry(self, plan: Plan) -> ServerEntry: ...

    def _home(self, variable: str, usual: str) -> Path:
        return self._folder or path_variable(variable, self._environ) or Path.home() / usual


class Claude(Agent):
    provider = "claude"

    def _entry(self, plan: Plan) -> ServerEntry:
        path = self._home("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return ServerEntry(plan.open(SettingsFile, path), ("mcpServers", NAME))

    def add(self, plan: Plan, server: McpServer) -> None:
        self._entry(plan).write(server, {}, defaults=CLAUDE_DEFAULTS)
        plan.note(CLAUDE_ASKS.format(f"mcp__{NAME}"))


class Codex(Agent):
    provider = "codex"

    _MARK = "t3poll: wait for MCP servers to start"
    _ENOUGH_GRACE = 5000
    # A wake resumes the session with the server's environment, so that needs what a turn needs.
    _PASSED_ON = (
        "OPENAI_API_KEY", "CODEX_API_KEY", "SSH_AUTH_SOCK",
        "T3CODE_HOME", "T3POLL_BASE_DIR", "T3POLL_URL", "T3POLL_TOKEN_FILE",
    )  # fmt: skip

    def _entry(self, plan: Plan) -> ServerEntry:
        return codex.entry_in(plan, self._home("CODEX_HOME", ".codex"), NAME)

    def add(self, plan: Plan, server: McpServer) -> None:
        entry = self._entry(plan)
        document = entry.document
        models = document.get(("model_providers",), dict) or {}
        keys = filter(None, (document.get(("model_providers", name, "env_key"), str) for name in models))
        codex.write_entry(plan, entry, server, enabled=True, passed_on=(*self._PASSED_ON, *keys))
        grace = document.get((codex.GRACE,), int)
        if grace is None:
            change = f"Set {codex.GRACE} = 0, so that Codex waits for its MCP servers to start."
            document.set((codex.GRACE,), 0, change, comment=self._MARK)
        elif 0 < grace < self._ENOUGH_GRACE:
            plan.note(f"With your {codex.GRACE} = {grace}, a turn may begin without the tools. Set it to 0.")

    def remove(self, plan: Plan) -> None:
        super().remove(plan)
        document = self._entry(plan).document
        if document.is_marked((codex.GRACE,), self._MARK):
            document.remove((codex.GRACE,), f"Remove {codex.GRACE}, which setup added.")


class Cursor(Agent):
    provider = "cursor"

    def _entry(self, plan: Plan) -> ServerEntry:
        return ServerEntry(
            plan.open(SettingsFile, Path.home() / ".cursor" / "mcp.json"), ("mcpServers", NAME)
        )

    def add(self, plan: Plan, server: McpServer) -> None:
        self._entry(plan).write(server, {})
        plan.note(f"Approve it with `cursor-agent mcp enable {NAME}`. Support for Cursor is unverified.")


class OpenCode(Agent):
    provider = "opencode"

    def _entries(self, plan: Plan) -> list[ServerEntry]:
        """OpenCode merges these files, and the first wins."""
        paths = [self._config_folder() / name for name in ("opencode.jsonc", "opencode.json", "config.json")]
        present = [path for path in paths if path.exists()] or [paths[1]]
        return [
            ServerEntry(plan.open(SettingsFile, path), ("mcp", NAME), "environment", True) for path in present
        ]

    def _entry(self, plan: Plan) -> ServerEntry:
        return max(self._entries(plan), key=lambda entry: bool(entry.fields))

    def add(self, plan: Plan, server: McpServer) -> None:
        self._entry(plan).write(server, {"type": "local", "enabled": True})
        change = "Install the plugin that tells t3poll which session calls, and wakes open sessions."
        self._plugin(plan).replace(read_text(PLUGIN), change)

    def remove(self, plan: Plan) -> None:
        for entry in self._entries(plan):
            entry.remove()
        self._plugin(plan).replace(None, "Remove the plugin.")

    def _plugin(self, plan: Plan) -> EditedFile:
        return plan.open(EditedFile, self._config_folder() / "plugins" / f"{NAME}.js")

    def _config_folder(self) -> Path:
        return self._home("XDG_CONFIG_HOME", ".config") / "opencode"


AGENTS: dict[str, type[Agent]] = {kind.provider: kind for kind in (Claude, Codex, Cursor, OpenCode)}
