"""What Codex needs in a server's entry, under T3 or alone."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from t3poll.agents.registration import McpServer, ServerEntry
from t3poll.edits.documents import Plan, SettingsFile
from t3poll.github.access import VARIABLES_READ

# Codex otherwise gives its servers about a second, then runs the turn without them. 0 makes it wait.
GRACE = "mcp_optional_startup_grace_ms"

# Codex withholds nearly every variable from a server. These are passed on by name, so no value is stored.
PASSED_ON = (*VARIABLES_READ, "CODEX_HOME", "LD_LIBRARY_PATH")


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
    names += [name for name in dict.fromkeys((*PASSED_ON, *passed_on)) if name not in names]
    if "default_tools_approval_mode" not in entry.fields:
        plan.note("Codex may call t3poll's tools without asking. They only read from GitHub.")
    # A turn that a wake starts has nobody to approve a call.
    defaults = {"default_tools_approval_mode": "approve", "startup_timeout_sec": 60}
    entry.write(server, {"enabled": enabled, "env_vars": names}, defaults=defaults, variables=variables)
