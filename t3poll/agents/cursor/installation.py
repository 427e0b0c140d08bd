"""Registering the MCP server with Cursor Agent."""

from pathlib import Path

from t3poll.agents.registration import NAME, AgentRegistration, McpServer, ServerEntry
from t3poll.edits.documents import Plan, SettingsFile


class CursorRegistration(AgentRegistration):
    def _entry(self, plan: Plan) -> ServerEntry:
        return ServerEntry(
            plan.open(SettingsFile, Path.home() / ".cursor" / "mcp.json"), ("mcpServers", NAME)
        )

    def add(self, plan: Plan, server: McpServer) -> None:
        self._entry(plan).write(server, {})
        plan.note(f"Approve it with `cursor-agent mcp enable {NAME}`. Support for Cursor is unverified.")


REGISTRATION = CursorRegistration
