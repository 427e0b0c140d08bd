"""Registering the MCP server with Codex, and what its entry needs under T3 too."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from t3poll.agents.codex.hook import CodexHook
from t3poll.agents.hooks import Programs
from t3poll.agents.registration import MAY_CALL, NAME, AgentRegistration, McpServer, ServerEntry
from t3poll.edits.documents import Plan, SettingsFile

# Codex otherwise gives its servers about a second, then runs the turn without them. 0 makes it wait.
GRACE = "mcp_optional_startup_grace_ms"

# Codex withholds nearly every variable from a server. These are passed on by name, so no value is stored.
_ALWAYS_PASSED_ON = ("CODEX_HOME", "LD_LIBRARY_PATH")


def entry_in(plan: Plan, home: Path, name: str) -> ServerEntry:
    return ServerEntry(plan.open(SettingsFile, home / "config.toml"), ("mcp_servers", name))


def write_entry(
    plan: Plan,
    entry: ServerEntry,
    server: McpServer,
    *,
    enabled: bool,
    passed_on: Iterable[str] = (),
    variables: Mapping[str, str] = {},
) -> None:
    names = list(entry.document.get((*entry.keys, "env_vars"), list) or ())
    names += [
        name
        for name in dict.fromkeys((*server.variables_read, *_ALWAYS_PASSED_ON, *passed_on))
        if name not in names
    ]
    if "default_tools_approval_mode" not in entry.fields:
        plan.note(MAY_CALL.format("Codex"))
    # A turn that a wake starts has nobody to approve a call.
    defaults = {"default_tools_approval_mode": "approve", "startup_timeout_sec": 60}
    entry.write(server, {"enabled": enabled, "env_vars": names}, defaults=defaults, variables=variables)


class CodexRegistration(AgentRegistration):
    _MARK = "t3poll: wait for MCP servers to start"
    _ENOUGH_GRACE = 5000
    # A wake resumes the session with the server's environment, so that needs what a turn needs.
    _PASSED_ON = (
        "OPENAI_API_KEY", "CODEX_API_KEY", "SSH_AUTH_SOCK",
        "T3CODE_HOME", "T3POLL_BASE_DIR", "T3POLL_URL", "T3POLL_TOKEN_FILE",
    )  # fmt: skip

    def _entry(self, plan: Plan) -> ServerEntry:
        return entry_in(plan, self._home("CODEX_HOME", ".codex"), NAME)

    def add(self, plan: Plan, server: McpServer) -> None:
        entry = self._entry(plan)
        document = entry.document
        models = document.get(("model_providers",), dict) or {}
        keys = filter(None, (document.get(("model_providers", name, "env_key"), str) for name in models))
        write_entry(plan, entry, server, enabled=True, passed_on=(*self._PASSED_ON, *keys))
        grace = document.get((GRACE,), int)
        if grace is None:
            change = f"Set {GRACE} = 0, so that Codex waits for its MCP servers to start."
            document.set((GRACE,), 0, change, comment=self._MARK)
        elif 0 < grace < self._ENOUGH_GRACE:
            plan.note(f"With your {GRACE} = {grace}, a turn may begin without the tools. Set it to 0.")

    def hook(self, plan: Plan, known: Programs) -> CodexHook:
        home, shadow = self._home("CODEX_HOME", ".codex"), self._own_settings.get("shadow_home")
        return CodexHook(plan, home, self._hook_arguments, known, shadow)

    def remove(self, plan: Plan) -> None:
        super().remove(plan)
        document = self._entry(plan).document
        if document.is_marked((GRACE,), self._MARK):
            document.remove((GRACE,), f"Remove {GRACE}, which setup added.")


REGISTRATION = CodexRegistration
