"""What a chat's settings become for each CLI."""

import json
import re
from pathlib import Path

import pytest

from t3poll.agents.availability import prepare
from t3poll.agents.settings import AgentSettings
from t3poll.service.chat import Conversation
from t3poll.service.settings import change_settings
from t3poll.support.errors import T3pollError
from tests.agents.support import install
from tests.destinations.agent.sessions import (
    FAKE_CLI,
    Claude,
    Codex,
    Copilot,
    Cursor,
    OpenCode,
    Qwen,
    calls,
    started_with,
)


def ask(provider, session, *, accept_edits=False):
    chat = Conversation(prepare(provider, AgentSettings.load()), Path.cwd(), session)
    return list(chat.ask("hi", accept_edits=accept_edits))[-1]


def call_with(session, *arguments, accept_edits=False):
    change_settings({f"providers.{session.provider}.arguments": list(arguments)})
    assert ask(session.provider, session.id, accept_edits=accept_edits).type == "done"
    return calls()[-1]


@pytest.mark.parametrize(
    ("kind", "off", "on"),
    [
        (Claude, "--permission-mode default", "--permission-mode acceptEdits"),
        (Codex, '"sandbox": "read-only"', '"sandbox_workspace_write.network_access": false'),
        (Copilot, "--allow-tool=t3poll(stop) [", "--allow-tool=write"),
        (Cursor, "--mode ask", "--trust"),
        (OpenCode, '{"edit": "ask", "bash": "ask"}', '{"bash": "ask"}'),
        (Qwen, '"modeId": "default"', '"modeId": "auto-edit"'),
    ],
)
def test_auto_accept_is_off_by_default_and_opens_only_edits(kind, off, on):
    session = kind()
    without, accepting = (
        started_with(call) + call["env"].get("OPENCODE_PERMISSION", "")
        for call in (call_with(session), call_with(session, accept_edits=True))
    )
    assert off in without and on in accepting
    assert off not in accepting and not re.search("--(danger|force|auto|allow-all)|yolo", accepting)


def test_codexs_flags_beat_its_overrides_which_beat_its_profile():
    session = Codex()
    profile = (
        'model = "a"\nverbosity = "low"\napproval_policy = "untrusted"\ntools = { one = true, two = true }'
    )
    (session.home / "quick.config.toml").write_text(profile)
    arguments = ["-mc", "-c", "model=b", "-p", "quick", "--config=tools.two=false", "-s", "workspace-write"]
    call = call_with(session, *arguments, "--add-dir", "more", "--enable", "x")
    assert call["argv"] == [
        "app-server",
        "--config",
        "model=b",
        "--config",
        "tools.two=false",
        "--enable",
        "x",
    ]
    thread = dict(call["requests"])["thread/resume"]
    assert (thread["sandbox"], thread["approvalPolicy"]) == ("workspace-write", "untrusted")
    assert thread["config"] == {
        "model": "c",
        "verbosity": "low",
        "tools.one": True,
        "tools.two": False,
        "sandbox_workspace_write.writable_roots": [str(session.folder / "more")],
    }


def test_codex_keeps_its_approval_policy_and_is_not_made_to_trust_the_folder():
    thread = dict(call_with(Codex(), accept_edits=True)["requests"])["thread/resume"]
    assert (thread["approvalPolicy"], thread["approvalsReviewer"]) == (None, "user") and "cwd" not in thread


def test_opencodes_flags_are_set_on_the_loaded_session_before_the_prompt():
    call = call_with(OpenCode(), "-m", "a/b", "--variant=low", "--agent", "plan", "--pure")
    steps = [given.get("value") or given.get("modeId") or method for method, given in call["requests"]]
    assert steps == ["initialize", "session/load", "a/b", "low", "plan", "session/prompt"]
    assert call["argv"][:2] == ["acp", "--pure"] and call["env"]["OPENCODE_SERVER_PASSWORD"]


def test_chat_does_not_turn_a_denial_of_opencodes_into_a_question(monkeypatch):
    monkeypatch.setenv("OPENCODE_PERMISSION", '{"bash": "deny"}')
    assert json.loads(call_with(OpenCode())["env"]["OPENCODE_PERMISSION"]) == {"bash": "deny", "edit": "ask"}


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (Codex, ["--oss"]),
        (Codex, ["-i", "a.png"]),
        (OpenCode, ["--attach", "http://localhost"]),
        (Claude, ["--permission-prompt-tool", "mcp__a__b"]),
    ],
)
def test_argument_that_cannot_keep_its_meaning_is_refused_by_name(kind, arguments):
    with pytest.raises(T3pollError, match=f"cannot pass {arguments[0]} on"):
        call_with(kind(), *arguments)


def test_any_acp_agent_is_prompted_only_in_a_mode_that_was_chosen():
    with pytest.raises(T3pollError, match="No ACP agent is set"):
        ask("acp", None)
    change_settings({"providers.acp.binary": str(install("acp", FAKE_CLI))})
    assert "one of its modes: careful, bold" in ask("acp", None).message and not calls()
    change_settings({"providers.acp.mode": "careful"})
    assert ask("acp", "s1").type == "done"
    assert dict(calls()[0]["requests"])["session/set_mode"]["modeId"] == "careful"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["--model opus", "--verbose"], ["--model", "opus", "--verbose"]),
        (["--add-dir '/my code'"], ["--add-dir", "/my code"]),
        (['--settings {"model": "opus"}'], ["--settings", '{"model": "opus"}']),
        (["--name", "two words", "--prompt=-x y"], ["--name", "two words", "--prompt=-x y"]),
    ],
)
def test_option_and_its_value_in_one_item_reach_the_cli_as_words(given, words):
    assert call_with(Claude(), *given)["argv"][1 : 1 + len(words)] == words


def test_codex_keeps_an_activated_environment_by_using_no_login_shell(monkeypatch):
    session = Codex()
    assert "allow_login_shell" not in started_with(call_with(session))
    monkeypatch.setenv("VIRTUAL_ENV", str(Path.cwd()))
    assert '"allow_login_shell": false' in started_with(call_with(session))
