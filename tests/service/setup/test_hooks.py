from pathlib import Path
from types import SimpleNamespace

import pytest

from t3poll.support.system import system
from tests.programs import stand_in
from tests.service.setup.support import CODEX, SETTINGS, files, load, save, text

CLAUDE, HOOKS = ".claude/settings.json", ".codex/hooks.json"
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "other hook codex", "timeout": 60}]}
APP_SERVER = """
import json, os, sys
for call in map(json.loads, sys.stdin):
    [group] = json.load(open(os.environ["CODEX_HOME"] + "/hooks.json"))["hooks"]["PostToolUse"]
    hooks = [group["hooks"][0] | {"enabled": True, "trustStatus": STATUS}]
    print(json.dumps({"id": call["id"], "result": {"data": [{"hooks": hooks}]}}), flush=True)
"""


def handlers(name, event="PostToolUse"):
    groups = load(name).get("hooks", {}).get(event, []) if (Path.home() / name).exists() else []
    return [handler for group in groups for handler in group["hooks"]]


def key(group, home=".codex"):
    return f"{(Path.home() / home).resolve() / 'hooks.json'}:post_tool_use:{group}:0"


def trust():
    return {name: state["trusted_hash"] for name, state in load(CODEX)["hooks"]["state"].items()}


def findings(t3poll):
    return [
        (row["status"], row["summary"]) for row in t3poll("doctor").json["checks"] if row["check"] == "hook"
    ]


def test_claude_gets_the_hook_beside_the_users_own_until_removal(setup, server, make_server):
    theirs = {"type": "command", "command": "other hook claude"}
    before = text(save(CLAUDE, {"hooks": {"PostToolUse": [{"hooks": [theirs]}]}}))
    assert setup("--agent", "claude", "--runtime-path", make_server("older")).result["applied"]
    assert setup("--agent", "claude").result["applied"]
    ours = {"type": "command", "command": str(server), "args": ["hook", "claude"], "timeout": 30}
    assert (handlers(CLAUDE), handlers(CLAUDE, "PostToolUseFailure")) == ([theirs, ours], [ours])
    assert setup("--agent", "claude", "--remove").result["applied"]
    assert text(CLAUDE) == before


def test_codex_is_asked_to_trust_this_hook_alone(setup, server):
    save(HOOKS, {"hooks": {"PostToolUse": [THEIRS]}})
    assert any("until you trust it" in note for note in setup("--agent", "codex").result["notes"])
    assert handlers(HOOKS)[1]["command"] == system.shell_line([str(server), "hook", "codex"])
    assert list(trust()) == [key(1)]


def test_trust_has_the_hash_that_codex_makes(setup, monkeypatch):
    """Codex 0.177.4 listed this hash for this hook."""
    monkeypatch.setattr("t3poll.agents.codex.hook.system", SimpleNamespace(shell_line=lambda _: "echo hi"))
    own = {"type": "command", "command": "t3poll hook codex", "timeout": 60}
    save(HOOKS, {"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [own]}]}})
    assert setup("--agent", "codex").result["applied"]
    assert trust() == {key(0): "sha256:2d6286664c1c61ec982e9ac313a330eba1787cc2c214fef4dec2dc1eddf1fbae"}


def test_hooks_that_move_up_keep_their_trust(setup):
    assert setup("--agent", "codex").result["applied"]
    save(HOOKS, {"hooks": {"PostToolUse": [*load(HOOKS)["hooks"]["PostToolUse"], THEIRS]}})
    save(CODEX, f"{text(CODEX)}\n[hooks.state.'{key(1)}']\ntrusted_hash = 'theirs'\n")
    assert setup("--agent", "codex", "--remove").result["applied"]
    assert (handlers(HOOKS), trust()) == (THEIRS["hooks"], {key(0): "theirs"})


def test_trust_follows_a_hook_that_was_moved_and_otherwise_stays_as_codex_wrote_it(setup):
    assert setup("--agent", "codex").result["applied"]
    ours = trust()[key(0)]
    save(HOOKS, {"hooks": {"PostToolUse": [THEIRS, *load(HOOKS)["hooks"]["PostToolUse"]]}})
    assert setup("--agent", "codex").result["applied"]
    assert trust()[key(1)] == ours
    save(CODEX, text(CODEX).replace(ours, "granted in Codex"))
    assert setup("--agent", "codex").result["files"] == []


@pytest.mark.parametrize(
    ("where", "name"), [("claude", CLAUDE), ("codex", HOOKS), (None, CLAUDE), (None, HOOKS)]
)
def test_no_auto_watch_leaves_it_out_until_it_is_asked_for(setup, stopped_t3, where, name):
    options = ["--agent", where] if where else []
    assert setup(*options).result["applied"] and handlers(name)
    assert setup(*options, "--no-auto-watch").result["applied"]
    assert setup(*options).result["files"] == handlers(name) == []
    assert setup(*options, "--auto-watch").result["applied"] and handlers(name)


def test_t3s_hook_goes_into_the_home_that_t3_gives_the_cli(setup, stopped_t3):
    providers = {"claudeAgent": {"homePath": "~/work"}, "codex": {"shadowHomePath": "~/shadow"}}
    save(SETTINGS, {"providers": providers})
    before = files()
    assert setup().result["applied"]
    [ours] = handlers("work/settings.json")
    assert ours["args"] == ["hook", "claude", "--t3", str(Path.home() / ".t3"), "claudeAgent"]
    assert key(0, "shadow") in trust()
    assert setup("--remove").result["applied"]
    assert files() == before


def test_removing_t3s_hook_leaves_the_agents_own(setup, stopped_t3):
    assert setup().result["applied"] and setup("--agent", "codex", "--agent", "claude").result["applied"]
    assert setup("--remove").result["applied"]
    assert setup("--agent", "codex", "--agent", "claude").result["files"] == []


def test_doctor_sees_a_hook_that_would_be_skipped(setup, t3poll):
    save(CLAUDE, {"disableAllHooks": True})
    assert setup("--agent", "claude", "--agent", "codex").result["applied"]
    stand_in("codex", APP_SERVER.replace("STATUS", "'modified'"))
    assert findings(t3poll) == [
        ("warning", "Claude Code: Claude runs no hooks."),
        ("warning", "Codex: Codex does not trust the hook, and skips it."),
    ]
    stand_in("codex", APP_SERVER.replace("STATUS", "'trusted'"))
    assert findings(t3poll)[1][0] == "ok"
