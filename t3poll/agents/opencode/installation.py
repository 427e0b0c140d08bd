"""Registering the MCP server with OpenCode, and installing t3poll's plugin."""

from pathlib import Path

from t3poll.agents.registration import NAME, AgentRegistration, McpServer, ServerEntry
from t3poll.edits.documents import EditedFile, Plan, SettingsFile
from t3poll.support.files import read_text

PLUGIN = Path(__file__).with_name("plugin.js")


class OpenCodeRegistration(AgentRegistration):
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
        change = "Install the plugin that names the calling session, wakes open ones, and runs the hook."
        self._plugin(plan).replace(read_text(PLUGIN), change)

    def remove(self, plan: Plan) -> None:
        for entry in self._entries(plan):
            entry.remove()
        self._plugin(plan).replace(None, "Remove the plugin.")

    def _plugin(self, plan: Plan) -> EditedFile:
        return plan.open(EditedFile, self._config_folder() / "plugins" / f"{NAME}.js")

    def _config_folder(self) -> Path:
        return self._home("XDG_CONFIG_HOME", ".config") / "opencode"


REGISTRATION = OpenCodeRegistration
