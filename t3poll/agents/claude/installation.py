"""Registering the MCP server with Claude Code."""

from t3poll.agents.registration import NAME, AgentRegistration, McpServer, ServerEntry
from t3poll.edits.documents import Plan, SettingsFile

# Claude otherwise begins a turn before the server has started, and without its tools.
DEFAULTS = {"type": "stdio", "alwaysLoad": True}
ASKS = "Claude asks before it calls a tool. For unattended turns, allow {} under /permissions."


class ClaudeRegistration(AgentRegistration):
    def _entry(self, plan: Plan) -> ServerEntry:
        path = self._home("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return ServerEntry(plan.open(SettingsFile, path), ("mcpServers", NAME))

    def add(self, plan: Plan, server: McpServer) -> None:
        self._entry(plan).write(server, {}, defaults=DEFAULTS)
        plan.note(ASKS.format(f"mcp__{NAME}"))


REGISTRATION = ClaudeRegistration
