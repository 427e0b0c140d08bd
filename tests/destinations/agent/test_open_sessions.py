import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from t3poll.agents.availability import prepare
from t3poll.agents.settings import AgentSettings
from t3poll.destinations.agent import turns
from t3poll.destinations.protocol import Accepted, Rejected, Uncertain
from t3poll.service.chat import Conversation
from t3poll.support import clock
from t3poll.support.caller import Caller
from tests.destinations.agent.sessions import (
    FAKE_CLI,
    Claude,
    Codex,
    Copilot,
    OpenCode,
    Qwen,
    append,
    behave,
    bind_caller,
    calls,
    execute,
    hold,
    list_sessions,
    send,
    settled,
    wake,
)
from tests.programs import as_npm_installs
from tests.waiting import until

pytestmark = pytest.mark.usefixtures("impatient")


def posted(address, inbox):
    assert hold(address) is None
    assert isinstance(send(address), Uncertain)
    until(lambda: "being woken" not in hold(address).reason)
    (line,) = inbox.lines()
    return line


def skip_ahead(monkeypatch, seconds):
    monkeypatch.setattr(clock, "now", lambda: time.time() + seconds)


def held_for_approval(session, why):
    row = {"type": "system", "timestamp": clock.iso(time.time()), "content": f"Held peer message. {why}"}
    append(session.transcript, row)


def test_open_claude_gets_the_wake_in_its_inbox_and_is_not_resumed(inbox):
    session = Claude()
    session.open(inbox.path)
    address = session.bind()
    line = posted(address, inbox)
    assert line["session_id"] == session.id and line["message"]["content"].startswith("[t3poll] CI failed")

    append(session.transcript, {"type": "queue-operation", "content": line["message"]["content"]})
    assert isinstance(send(address), Uncertain)
    append(session.transcript, line)
    assert hold(address) is None and send(address) == Accepted()
    assert turns.outcome("c1")["state"] == "delivered"
    assert len(inbox.lines()) == 1 and not calls()


def test_claudes_inbox_gets_the_token_that_its_process_publishes(inbox):
    session = Claude()
    session.open(inbox.path)
    append(session.entry.with_name(f"{os.getpid()}.44a9.key"), {"peerToken": "ours"})
    append(session.entry.with_name(f"{os.getpid()}0.17bc.key"), {"peerToken": "another session's"})
    send(session.bind())
    auth, line = until(inbox.lines)
    assert (auth, line["type"]) == ({"type": "auth", "token": "ours"}, "user")


def test_claudes_inbox_otherwise_gets_the_token_that_its_mcp_servers_have(inbox):
    session = Claude()
    session.open(inbox.path)
    with ExitStack() as servers:
        for path, token in {"/nested": "another session's", inbox.path: "ours"}.items():
            given = {"CLAUDE_CODE_MESSAGING_SOCKET": path, "CLAUDE_CODE_MESSAGING_TOKEN": token}
            waits = [sys.executable, "-IS", "-c", "import sys; sys.stdin.read()"]
            servers.enter_context(subprocess.Popen(waits, stdin=subprocess.PIPE, env=os.environ | given))
        send(session.bind())
        assert until(inbox.lines)[0] == {"type": "auth", "token": "ours"}


@pytest.mark.parametrize(
    ("path", "status", "reason"),
    [
        ("/inbox", "busy", "in a turn"),
        ("/inbox", "waiting", "waiting for an answer"),
        (None, "idle", "no inbox"),
    ],
)
def test_claude_that_cannot_take_a_wake_holds_it(path, status, reason):
    session = Claude()
    session.open(path, status)
    assert reason in hold(session.bind()).reason


def test_claudes_own_list_of_open_sessions_comes_before_its_files(inbox):
    session = Claude()
    address = session.bind()
    list_sessions({"pid": os.getpid(), "sessionId": session.id, "status": "idle"})
    assert "no inbox" in hold(address).reason
    session.open(inbox.path)
    list_sessions({"pid": os.getpid(), "sessionId": session.id, "status": "busy"})
    assert "in a turn" in hold(address).reason


@pytest.mark.parametrize(
    ("kind", "sign"),
    [(Qwen, ".qwen/sessions/{pid}.json"), (Copilot, ".copilot/session-state/{id}/inuse.{pid}.lock")],
)
def test_wake_waits_while_an_acp_agents_own_cli_has_the_session(kind, sign):
    session = kind()
    address = session.bind()
    with subprocess.Popen([sys.executable, "-IS", "-c", "input()"], stdin=subprocess.PIPE) as cli:
        append(
            Path.home() / sign.format(pid=cli.pid, id=session.id), {"pid": cli.pid, "sessionId": session.id}
        )
        assert "has the session open" in hold(address).reason
        cli.stdin.write(b"\n")
    assert hold(address) is None


def test_session_that_opens_between_hold_and_send_is_not_resumed():
    session = Claude()
    address = session.bind()
    assert hold(address) is None
    session.open("/nobody listens")
    assert isinstance(settled(address), Rejected) and not calls()


def test_file_of_a_dead_claude_or_of_a_reused_pid_holds_nothing(inbox):
    session = Claude()
    address = session.bind()
    with subprocess.Popen([sys.executable, "-IS", "-c", ""]) as dead:
        pass
    session.open("/gone", "busy", pid=dead.pid)
    assert hold(address) is None
    session.open("/gone", "busy", started=1)
    assert hold(address) is None
    session.open(inbox.path, "busy", started=1)  # The clock has jumped, but it is there.
    assert hold(address)


def test_wake_that_claude_closed_on_is_given_back(inbox):
    session = Claude()
    session.open(inbox.path)
    address = session.bind()
    posted(address, inbox)
    session.close()
    assert isinstance(settled(address), Rejected)


@pytest.mark.parametrize(("why", "expires"), [("Review it below.", True), ('Your setting is "hold".', False)])
def test_wake_held_for_approval_goes_again_only_once_claude_has_dropped_it(why, expires, inbox, monkeypatch):
    session = Claude()
    session.open(inbox.path)
    address = session.bind()
    posted(address, inbox)
    held_for_approval(session, why)
    skip_ahead(monkeypatch, 240)
    assert "crossSessionInbound" in hold(address).reason
    skip_ahead(monkeypatch, 3600)
    if expires:
        assert isinstance(settled(address), Rejected)
    else:
        assert "crossSessionInbound" in hold(address).reason


def test_chat_does_not_resume_an_open_session():
    session = Claude()
    session.open("/inbox")
    (refusal,) = Conversation(prepare("claude", AgentSettings.load()), Path.cwd(), session.id).ask(
        "hi", accept_edits=False
    )
    assert "open elsewhere" in refusal.message and not calls()


def queued(address):
    assert isinstance(send(address), Uncertain)
    until(lambda: "queue" in hold(address).reason)


def test_open_codex_gets_the_wake_in_its_queue_between_turns(monkeypatch):
    session = Codex()
    address = session.bind()
    with session.open():
        session.event("task_started")
        assert "in a turn" in hold(address).reason
        session.event("task_complete")
        assert hold(address) is None
        queued(address)
        skip_ahead(monkeypatch, 3600)  # As after an interrupt, which pauses the queue.
        assert isinstance(send(address), Uncertain)
        ((message,),) = execute(session.queue, "delete from queued_items returning payload_json")
        append(session.rollout, {"payload": {"said": message}})
        assert send(address) == Accepted()
    assert [call["argv"][:3] for call in calls()] == [["queue", "--thread", session.id]]


def test_codex_from_npm_is_handed_the_wake_word_for_word():
    session = Codex()
    session.program.unlink()
    as_npm_installs("codex", FAKE_CLI)
    address, text = session.bind(), 'CI failed: "a" & b | c\n- 100% of %PATH% ^ <d>'
    with session.open():
        assert hold(address) is None
        send(address, wake(text=text))
        assert text in until(calls)[0]["prompt"]


def test_codex_exec_on_its_way_out_is_handed_nothing(monkeypatch):
    session = Codex()
    address = session.bind()
    with session.open():
        session.event("task_started", "exec")
        session.event("task_complete")
        assert "in a turn" in hold(address).reason
        skip_ahead(monkeypatch, 60)  # So it is a terminal that has the thread now.
        assert hold(address) is None


def test_wake_left_in_a_closed_codex_queue_is_given_back_only_once_it_is_out():
    session = Codex()
    address = session.bind()
    with session.open():
        queued(address)
    behave("refuse")
    until(lambda: "Open the thread" in send(address).reason or turns.outcome("c1")["error"])
    assert turns.outcome("c1")["state"] == "sending"
    behave()
    assert isinstance(settled(address), Rejected)
    assert not execute(session.queue, "select * from queued_items") and len(calls()) == 1


def test_wake_that_codex_would_not_queue_is_given_back():
    behave("refuse")
    session = Codex()
    with session.open():
        assert "`codex queue` failed" in settled(session.bind()).reason


def test_open_opencode_gets_the_wake_through_the_plugin_with_its_current_agent(inbox):
    session = OpenCode(mode="plan")
    session.open(inbox.path, "busy")
    address = session.bind()
    assert "in a turn" in hold(address).reason
    session.open(inbox.path)
    line = posted(address, inbox)
    assert (line["session"], line["agent"]) == (session.id, "plan")
    session.add_part({"text": line["text"]})
    assert send(address, wake(attempts=1)) == Accepted() and not calls()


def test_opencode_without_the_plugin_is_not_resumed_while_the_caller_runs():
    session = OpenCode()
    with subprocess.Popen([sys.executable, "-IS", "-c", "input()"], stdin=subprocess.PIPE) as host:
        environ = {**os.environ, "OPENCODE_PID": str(host.pid)}
        address = bind_caller(Caller(environ=environ, client="opencode", session=session.id))
        assert "wait until this OpenCode exits" in address.notes[0]
        assert "no way in" in hold(address).reason
        host.stdin.write(b"\n")
    assert hold(address) is None
