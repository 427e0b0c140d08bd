import os
import subprocess
import sys
from pathlib import Path

import pytest

from t3poll.agents.opencode.installation import PLUGIN
from t3poll.github.access import Access
from tests.service.setup.support import CODEX, files, load, save, text

OPENCODE = ".config/opencode/opencode.json"
PLACES = {
    "claude": (".claude.json", "mcpServers"),
    "codex": (CODEX, "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "opencode": (OPENCODE, "mcp"),
}


def entry(agent):
    name, table = PLACES[agent]
    return load(name)[table]["t3poll"]


@pytest.mark.parametrize("agent", PLACES)
def test_a_registration_is_made_once_and_removed_without_trace(setup, server, agent):
    assert setup("--agent", agent).result["applied"]
    if agent == "opencode":
        assert (entry(agent)["type"], entry(agent)["command"]) == ("local", [str(server), "mcp"])
    else:
        assert (entry(agent)["command"], entry(agent)["args"]) == (str(server), ["mcp"])
    assert setup("--agent", agent).result["files"] == []
    assert setup("--agent", agent, "--remove").result["applied"]
    assert files() == {}


def test_an_outdated_opencode_plugin_is_replaced(setup):
    plugin = save(".config/opencode/plugins/t3poll.js", "// old")
    assert setup("--agent", "opencode").result["applied"]
    assert plugin.read_bytes() == PLUGIN.read_bytes()


def test_opencodes_entry_is_updated_in_the_file_that_has_it(setup, server):
    save(f"{OPENCODE}c", "{}")
    save(OPENCODE, {"mcp": {"t3poll": {"type": "local", "command": ["t3poll", "mcp"], "enabled": False}}})
    assert setup("--agent", "opencode").result["applied"]
    assert (entry("opencode")["command"][0], entry("opencode")["enabled"]) == (str(server), True)
    assert text(f"{OPENCODE}c") == "{}"


def test_the_agents_own_folder_is_followed(setup, t3poll, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/work")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path.home() / "xdg"))
    assert t3poll("config", "set", "providers.codex.home", "~/second").code == 0
    assert setup("--agent", "claude", "--agent", "codex", "--agent", "opencode").result["applied"]
    assert {path.relative_to(Path.home()).parts[0] for path in files()} == {"work", "second", "xdg"}


def test_what_the_user_added_to_the_entry_stays_and_is_not_shown(setup):
    save(
        CODEX,
        '[mcp_servers.t3poll]\ncommand = "t3poll"  # mine\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
        'default_tools_approval_mode = "prompt"\nenv = { GH_TOKEN = "secret" }\n',
    )
    done = setup("--agent", "codex")
    assert done.result["applied"] and "secret" not in done.out

    kept = entry("codex")
    assert (kept["default_tools_approval_mode"], kept["env"]["GH_TOKEN"]) == ("prompt", "secret")
    assert kept["env_vars"][0] == "MINE" and "# mine" in text(CODEX)


@pytest.mark.parametrize("remove", [[], ["--remove"]])
def test_another_server_of_the_same_name_is_left_alone(setup, remove):
    save(".claude.json", {"mcpServers": {"t3poll": {"type": "http", "url": "https://example.com"}}})
    assert "some other server" in setup("--agent", "claude", *remove).refusal


def test_codex_waits_for_the_server_unless_the_user_chose_otherwise(setup):
    assert setup("--agent", "codex").result["applied"]
    assert load(CODEX)["mcp_optional_startup_grace_ms"] == 0

    save(CODEX, "mcp_optional_startup_grace_ms = 500\n")
    assert any("Set it to 0" in note for note in setup("--agent", "codex").result["notes"])
    assert setup("--agent", "codex", "--remove").result["applied"]
    assert text(CODEX) == "mcp_optional_startup_grace_ms = 500\n"


@pytest.mark.parametrize(
    "variables",
    [
        {"GH_TOKEN": "secret", "https_proxy": "http://me:secret@proxy:8080", "SSL_CERT_FILE": "/ca.pem"},
        {"GH_HOST": "git.example.com", "GH_ENTERPRISE_TOKEN": "secret", "REQUESTS_CA_BUNDLE": "/ca.pem"},
        {"GH_CONFIG_DIR": "/gh", "ALL_PROXY": "proxy:1", "NO_PROXY": "github.com"},
    ],
)
def test_codex_passes_on_what_reaching_github_takes_by_name(setup, monkeypatch, variables):
    save(CODEX, '[model_providers.mine]\nenv_key = "MY_KEY"\n')
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    host = variables.get("GH_HOST", "github.com")
    access = Access.of_this_process(host)
    done = setup("--agent", "codex")

    assert "secret" not in done.out + text(CODEX)
    assert "MY_KEY" in entry("codex")["env_vars"]
    for name in variables.keys() - entry("codex")["env_vars"]:
        monkeypatch.delenv(name)
    assert Access.of_this_process(host) == access


def test_the_real_server_is_checked_and_imports_nothing_from_the_working_folder(t3poll):
    save("t3poll.py", "raise SystemExit('hijacked')")
    assert t3poll("setup", "--agent", "claude", "--yes").result["applied"]

    command = [entry("claude")["command"], *entry("claude")["args"], "--help"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": "."}, capture_output=True, text=True)
    assert "over MCP" in done.stdout, done.stderr


def test_a_t3poll_in_a_cache_is_not_registered(t3poll, setup, monkeypatch):
    cache = save("cache/CACHEDIR.TAG", "").parent
    monkeypatch.setattr(sys, "prefix", str(cache / "archive-v0" / "abc"))
    assert "uv tool install" in t3poll("setup", "--agent", "claude", "--yes").refusal
    assert setup("--agent", "claude").result["applied"]


def test_the_state_folder_can_be_named(setup):
    assert setup("--agent", "cursor", "--state-home", "my state").result["applied"]
    assert entry("cursor")["env"]["T3POLL_HOME"] == str(Path.home() / "my state")
