from pathlib import Path

import pytest

from t3poll.agents.settings import AgentSettings
from tests.service.setup.support import files, load, save, text

CLAUDE = ".claude/settings.json"


@pytest.mark.parametrize(
    "own",
    [
        '{"permissions": {"allow": ["Read", "mcp__t3poll__list"], "deny": ["mcp__t3poll__stop"]}}',
        '{\r\n\t"permissions": {\r\n\t\t"allow": [\r\n\t\t\t"Bash(ls:*)" // why\r\n\t\t]\r\n\t}\r\n}',
        '{\n  "model": "opus"\n}\n',
    ],
)
def test_claude_is_allowed_the_tools_until_removal(setup, own):
    save(CLAUDE, own)
    assert any("Claude may call" in note for note in setup("--agent", "claude").result["notes"])
    assert text(CLAUDE).count('"mcp__t3poll"') == 1
    assert setup("--agent", "claude").result["files"] == []
    assert setup("--agent", "claude", "--remove").result["applied"]
    assert text(CLAUDE) == own


@pytest.mark.parametrize(
    "rules", [{"allow": ["mcp__t3poll"]}, {"ask": ["mcp__t3poll__*"]}, {"deny": ["mcp__t3poll"]}]
)
def test_the_users_own_rule_for_the_server_stands(setup, rules):
    save(CLAUDE, {"permissions": rules})
    for remove in ([], ["--remove"]):
        assert setup("--agent", "claude", *remove).result["applied"]
        assert load(CLAUDE)["permissions"] == rules


def unattended():
    return [name for name in ("claude", "codex") if AgentSettings.load().provider(name).unattended]


def test_unattended_is_explained_and_lasts_until_it_is_turned_off(setup, home):
    assert setup("--agent", "claude", "--agent", "codex").result["applied"]
    planned = setup("--agent", "claude", "--unattended", "--dry-run").result
    assert any("commit, push and reply" in note and "other people" in note for note in planned["notes"])
    assert unattended() == []

    assert setup("--agent", "claude", "--unattended").result["applied"]
    assert setup("--agent", "claude").result["files"] == []
    assert unattended() == ["claude"]
    assert setup("--agent", "claude", "--no-unattended").result["applied"]
    assert unattended() == []


@pytest.mark.parametrize(
    "own",
    [
        "# Mine\nmax_turns = 2\n",
        "[providers.claude]\nenabled = true\n",
        "[providers.codex]\nunattended = true\n",
    ],
)
def test_removal_turns_off_only_what_setup_turned_on(setup, home, own):
    settings = save(home / "config.toml", own)
    assert setup("--agent", "claude", "--unattended").result["applied"]
    assert "claude" in unattended()
    assert setup("--agent", "claude", "--agent", "codex", "--remove").result["applied"]
    assert text(settings) == own


def test_unattended_goes_into_the_settings_that_the_server_reads(setup, monkeypatch):
    assert setup("--agent", "codex", "--state-home", "theirs").result["applied"]
    monkeypatch.delenv("T3POLL_HOME")
    assert setup("--agent", "codex", "--unattended").result["applied"]
    assert load(Path("theirs", "config.toml")) == {"providers": {"codex": {"unattended": True}}}


def test_unattended_is_refused_for_t3_and_where_it_would_be_a_bypass(setup, stopped_t3):
    assert "needs --agent" in setup("--unattended").refusal
    assert "allowed everything" in setup("--agent", "cursor", "--unattended").refusal
    assert files() == {}
