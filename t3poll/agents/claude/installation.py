"""Registering the MCP server with Claude Code, and allowing its tools."""

from t3poll.agents.claude.hook import ClaudeHook
from t3poll.agents.hooks import Programs
from t3poll.agents.registration import MAY_CALL, NAME, AgentRegistration, McpServer, ServerEntry
from t3poll.edits.documents import Plan, SettingsFile

# Claude otherwise begins a turn before the server has started, and without its tools.
DEFAULTS = {"type": "stdio", "alwaysLoad": True}
RULE = f"mcp__{NAME}"

_ALLOWED = ("permissions", "allow")
# JSON has no comment to tell our rule from the same one of the user's, so the server's entry says so.
_ADDED = "T3POLL_SETUP_ALLOWED"


class ClaudeRegistration(AgentRegistration):
    def _entry(self, plan: Plan) -> ServerEntry:
        path = self._home("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return ServerEntry(plan.open(SettingsFile, path), ("mcpServers", NAME))

    def add(self, plan: Plan, server: McpServer) -> None:
        settings, variables = self._settings(plan), {}
        rules = [
            rule
            for kind in ("allow", "ask", "deny")
            for rule in settings.get(("permissions", kind), list) or ()
        ]
        if RULE not in rules and f"{RULE}__*" not in rules:
            settings.put_item(_ALLOWED, None, RULE, f"Allow {RULE}.")
            variables[_ADDED] = RULE
            plan.note(MAY_CALL.format("Claude"))
        self._entry(plan).write(server, {}, defaults=DEFAULTS, variables=variables)

    def remove(self, plan: Plan) -> None:
        if _ADDED in self._entry(plan).variables:
            settings = self._settings(plan)
            if RULE in (allowed := settings.get(_ALLOWED, list) or []):
                settings.put_item(_ALLOWED, allowed.index(RULE), None, f"Remove the rule {RULE}.")
        super().remove(plan)

    def hook(self, plan: Plan, known: Programs) -> ClaudeHook:
        return ClaudeHook(self._settings(plan), self._hook_arguments, known)

    def _settings(self, plan: Plan) -> SettingsFile:
        return plan.open(SettingsFile, self._home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json")


REGISTRATION = ClaudeRegistration
