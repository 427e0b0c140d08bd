import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from t3poll.agents.availability import prepare
from t3poll.agents.claude import sessions as claude
from t3poll.agents.settings import AgentSettings
from t3poll.destinations import registry
from t3poll.destinations.agent import binding, launches
from t3poll.service.chat import Conversation
from t3poll.service.settings import change_settings
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from tests.agents.support import RECORDINGS, THREAD
from tests.destinations.agent.sessions import (
    Claude,
    Codex,
    Cursor,
    OpenCode,
    Qwen,
    append,
    behave,
    bind_caller,
    calls,
    go,
)
from tests.permissions import open_to_others
from tests.waiting import until


def over_mcp(provider, *, session=None, **variables):
    """The caller of the recorded `tools/call`."""
    meta = json.loads((RECORDINGS / provider / "mcp-request.json").read_text())["params"]["_meta"]
    client = meta.get("io.modelcontextprotocol/clientInfo", {"name": "opencode"})["name"]
    return Caller(environ={**os.environ, **variables}, client=client, meta=meta, session=session)


def in_shell(**variables):
    return Caller(environ={**os.environ, **variables})


def name_of(caller):
    address = bind_caller(caller)
    return address and address.name


@pytest.mark.parametrize(
    ("kind", "mode"), [(Claude, "acceptEdits"), (Codex, "workspace-write"), (OpenCode, "build")]
)
def test_address_has_the_sessions_own_folder_and_mode_and_no_secret(kind, mode, monkeypatch, home):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-very-secret")
    session = kind()
    address = session.bind()
    assert (address.kind, address.name) == ("agent", session.name)
    assert (address.route["folder"], address.route["mode"]) == (str(session.folder), mode)
    assert "sk-very-secret" not in json.dumps(address.route)
    assert not open_to_others(home)


def test_session_is_the_same_however_it_is_typed():
    session = Claude()
    assert binding.bind(f" `Claude: {session.id.upper()}` ", Caller()).key == session.bind().key


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("claude", "PROVIDER:SESSION"),
        ("gemini:1", "not a provider"),
        ("claude:*", "not a session id"),
        ("claude:unknown", "Claude Code has no session unknown"),
        (f"codex:{THREAD[:-1]}0", "Codex has no session.*env_vars"),
        ("opencode:ses_unknown", "OpenCode has no session"),
        ("cursor:unknown", "Cursor Agent has no session"),
        (f"qwen:{THREAD}", "Qwen Code has no session"),
    ],
)
def test_unknown_session_is_refused_and_leaves_nothing(spec, cause, home):
    Claude(), Codex(), OpenCode(), Cursor(), Qwen()
    with pytest.raises(T3pollError, match=cause):
        binding.bind(spec, Caller())
    assert not home.exists()


def test_missing_cli_is_refused():
    session = Claude()
    session.program.unlink()
    with pytest.raises(T3pollError, match="Claude Code was not found"):
        session.bind()


def test_session_outside_the_configured_home_is_found_in_the_callers():
    session = Claude()
    change_settings({"providers.claude.config_folder": "~/other account"})
    assert session.bind().route["mode"] == "acceptEdits"


def test_claudes_folder_is_not_where_its_shell_wandered():
    session = Claude()
    append(session.transcript, *[{"type": "user", "cwd": "/elsewhere", "long": "x" * 300_000}] * 3)
    assert session.bind().route["folder"] == str(session.folder)


@pytest.mark.parametrize(("entrypoint", "mode"), [("cli", "auto"), ("sdk-cli", "default")])
def test_mode_switch_counts_only_in_claudes_terminal(entrypoint, mode):
    session = Claude()
    session.ran_in("default", entrypoint)
    append(session.transcript, {"type": "permission-mode", "permissionMode": "auto"})
    append(session.transcript, {"type": "user", "message": {"permissionMode": "bypassPermissions"}})
    assert session.bind().route["mode"] == mode


@pytest.mark.parametrize("mode", [None, "someNewMode"])
def test_unknown_mode_is_the_narrowest_and_says_so(mode):
    address = Claude(mode=mode).bind()
    assert address.route["mode"] == "plan" and "narrowest (plan)" in address.notes[0]


def test_notes_say_what_cannot_be_promised():
    assert Claude().bind().notes == ()
    assert "crossSessionInbound" in Claude(mode="bypassPermissions").bind().notes[0]
    assert "only through its plugin" in OpenCode().bind().notes[0]
    cursor = " ".join(Cursor().bind().notes)
    assert all(
        words in cursor for words in ("unverified", "cannot tell whether", "folder is unknown", "(ask)")
    )


def test_key_that_codex_withheld_is_named_and_wastes_no_wake():
    session = Codex()
    (session.home / "config.toml").write_text(
        'model_provider = "own"\nmodel_providers.own.env_key = "OWN_KEY"'
    )
    address = binding.bind(session.name, Caller())
    assert (
        "without OWN_KEY" in address.notes[0] and "without OWN_KEY" in registry.reach(address).hold({}).reason
    )
    assert binding.bind(session.name, in_shell(OWN_KEY="k")).notes == ()


def test_claude_is_known_by_its_tool_call_not_by_its_stale_variable():
    before_clear, current = Claude("before"), Claude("current")
    append(current.transcript, {"type": "assistant", "message": {"id": "toolu_db08b79b8a96"}})
    assert name_of(over_mcp("claude", CLAUDE_CODE_SESSION_ID=before_clear.id)) == current.name


def test_claudes_subagent_is_known_by_the_process_behind_it(monkeypatch):
    monkeypatch.setattr(claude, "_TRANSCRIPT_LAG", 0)
    other, own = Claude("other"), Claude("own")
    other.open("/other.sock")
    assert name_of(over_mcp("claude", CLAUDE_CODE_SESSION_ID=other.id)) is None
    own.open("/own.sock")
    assert name_of(over_mcp("claude", CLAUDE_CODE_MESSAGING_SOCKET="/own.sock")) == own.name


def test_codex_is_known_by_the_calls_thread_whatever_variables_leaked():
    session = Codex()
    shutil.move(session.rollout, str(session.rollout).replace(THREAD, "01a2d4ef-92aa-7273-acb8-c78f8a83b8d2"))
    caller = over_mcp("codex", CODEX_THREAD_ID=THREAD, CLAUDECODE="1")
    assert name_of(caller) == "codex:01a2d4ef-92aa-7273-acb8-c78f8a83b8d2"


def test_opencodes_subagent_stands_for_the_session_that_started_it():
    root = OpenCode("ses_root")
    assert name_of(over_mcp("opencode", session=OpenCode("ses_child", parent=root.id).id)) == root.name


def test_opencode_without_the_plugin_is_known_only_while_one_call_runs():
    running = {"tool": "t3poll_watch", "state": {"status": "running"}}
    one, crashed, other = OpenCode("ses_one"), OpenCode("ses_crashed"), OpenCode("ses_other")
    crashed.add_part(running, age=3600)
    assert name_of(over_mcp("opencode")) is None
    one.add_part(running)
    assert name_of(over_mcp("opencode")) == one.name
    other.add_part(running)
    assert name_of(over_mcp("opencode")) is None


def test_shell_variables_count_only_inside_the_agent_that_set_them():
    session, thread, opencode, parent = Claude(), Codex(), OpenCode(), str(os.getppid())
    session.open("/inbox", pid=os.getppid())
    from_claude = {"CLAUDECODE": "1", "CLAUDE_PID": parent}
    assert name_of(in_shell(**from_claude)) == session.name
    assert name_of(in_shell(OPENCODE_PID=parent, T3POLL_OPENCODE_SESSION=opencode.id)) == opencode.name
    assert name_of(in_shell(CODEX_THREAD_ID=thread.id)) is None
    with thread.open():
        assert name_of(in_shell(CODEX_THREAD_ID=thread.id)) == thread.name
        assert name_of(in_shell(CODEX_THREAD_ID=thread.id, **from_claude)) is None
    session.open("/inbox")
    assert name_of(in_shell(CLAUDECODE="1", CLAUDE_PID=str(os.getpid()))) is None


def test_acp_agent_is_known_by_its_turn_and_woken_with_the_keys_that_it_withholds(monkeypatch):
    session = Qwen()
    behave("slow")
    monkeypatch.setenv("MODEL_KEY", "of the chat")
    turn = Conversation(prepare("qwen", AgentSettings.load()), session.folder).ask("hi", accept_edits=True)
    monkeypatch.delenv("MODEL_KEY")
    with ThreadPoolExecutor() as pool:
        pool.submit(list, turn)
        (server,) = dict(until(calls)[0]["requests"])["session/new"]["mcpServers"]
        mark = {each["name"]: each["value"] for each in server["env"] if each["name"] == "T3POLL_TURN"}
        caller = Caller(environ={**os.environ, **mark}, client="any")
        address = bind_caller(caller)
        go()
    assert (address.name, address.route["mode"]) == (session.name, "auto-edit")
    environment = launches.load(address.route["launch"]).environment
    assert environment["MODEL_KEY"] == "of the chat" and "T3POLL_TURN" not in environment
    assert name_of(caller) is None


def test_host_that_names_no_session_gives_none():
    assert name_of(in_shell(CURSOR_CONVERSATION_ID=Cursor().id)) is None
    assert name_of(Caller(client="Cursor")) is None
    assert name_of(Caller(folder=Path.cwd())) is None
