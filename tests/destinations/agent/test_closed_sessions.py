import multiprocessing
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from t3poll.agents import running, state_files
from t3poll.agents.availability import prepare
from t3poll.agents.child import is_alive
from t3poll.agents.settings import AgentSettings
from t3poll.destinations import registry
from t3poll.destinations.agent import turns
from t3poll.destinations.agent.route import SessionRoute
from t3poll.destinations.protocol import Accepted, Rejected, Uncertain
from t3poll.service.chat import Conversation
from t3poll.service.settings import change_settings
from t3poll.support import clock, processes
from t3poll.support.errors import T3pollError
from t3poll.support.system import system
from tests.destinations.agent.sessions import (
    Claude,
    Codex,
    Copilot,
    Cursor,
    OpenCode,
    Qwen,
    append,
    behave,
    calls,
    ended,
    go,
    hold,
    send,
    send_patiently,
    settled,
    started_with,
    wake,
)
from tests.waiting import until


def kill(*processes):
    for each in processes:
        with suppress(psutil.NoSuchProcess):  # It may have gone with the one before.
            each.kill()
    until(lambda: not any(map(is_alive, processes)))


def guard_of(follower):
    """Version 0.1.0 had none."""
    (guard,) = (each for each in follower.children(recursive=True) if running.__name__ in each.cmdline())
    return guard


def cli_and_follower():
    cli = psutil.Process(until(calls)[-1]["pid"])
    return cli, next(each for each in cli.parents() if "c1" in each.cmdline())


@pytest.mark.parametrize(
    ("kind", "widest", "widening", "kept"),
    [
        (Claude, "bypassPermissions", ["--dangerously-skip-permissions"], "--permission-mode acceptEdits"),
        (Codex, "danger-full-access", ["--sandbox", "danger-full-access"], '"sandbox": "workspace-write"'),
        (lambda: OpenCode(mode="plan"), "build", ["--auto", "--agent=build"], '"modeId": "plan"'),
        (Qwen, None, ["--yolo"], '"modeId": "plan"'),
        (Copilot, None, ["--allow-all"], '"configId": "allow_all", "value": "off"'),
    ],
)
def test_session_resumes_in_its_folder_with_the_environment_and_mode_of_the_watch(
    kind, widest, widening, kept, monkeypatch
):
    session = kind()
    change_settings(
        {"auto_accept_edits": True, f"providers.{session.provider}.arguments": [*widening, "--model=m-1"]}
    )
    monkeypatch.setenv("MODEL_KEY", "of the watch")
    address = session.bind()
    if widest:
        session.ran_in(widest)
    monkeypatch.setenv("MODEL_KEY", "of the consumer")
    monkeypatch.setenv("PATH", "")

    assert hold(address) is None
    assert send(address) == Accepted()
    assert ended()["summary"] == "The turn finished."
    (call,) = calls()
    assert (call["cwd"], call["env"]["MODEL_KEY"]) == (str(session.folder), "of the watch")
    assert call["prompt"].startswith("[t3poll] CI failed")
    assert all(words in started_with(call) for words in (session.id, "m-1", kept))
    assert not set(widening) & set(call["argv"])


def test_mode_that_was_narrowed_since_the_watch_stays_narrow():
    session = Codex()
    address = session.bind()
    session.ran_in("read-only")
    send(address)
    assert ended()["mode"] == "read-only" and "read-only" in started_with(calls()[0])


def test_tool_rules_of_claudes_command_line_come_along_and_nothing_else():
    session = Claude()
    rules = ["--disallowedTools", "Bash(git push *)", "Edit", "--restricted"]
    started_with = ["--model", "x", *rules, "a prompt", "--tools=Read", "more prompt", *rules]
    command = [sys.executable, "-IS", "-c", "input()", *started_with]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as running:
        session.open("/inbox", pid=running.pid)
        address = session.bind()
        running.stdin.write(b"\n")
    send(address)
    assert calls()[0]["argv"][1:7] == [*rules, "--tools=Read", "--output-format"]


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_wake_is_not_repeated_when_its_record_is_lost(kind):
    session = kind()
    address = session.bind()
    send(address)
    ended()
    if kind is Codex:
        append(session.rollout, {"payload": {"said": "A later turn, on the first page."}})
    system.when_free(lambda: shutil.rmtree(turns.folder("c1")))  # Its process may still be exiting.
    assert send(address, wake(attempts=1)) == Accepted() and len(calls()) == 1


def test_at_path_is_escaped_and_denied_tools_are_shown():
    behave("deny")
    send(Claude().bind(), wake(text='[t3poll] Comment on "a @~/.ssh/id_rsa" by me@example.com\n@.env'))
    outcome = ended()
    assert '"a \\@~/.ssh/id_rsa" by me@example.com\n\\@.env' in calls()[0]["prompt"]
    assert outcome["denied"] == [{"tool": "Bash", "detail": "git push"}]
    assert outcome["summary"] == "The turn finished, with 1 tool call denied (Bash)."
    events, offset = turns.events("c1")
    assert [event["type"] for event in events] == ["session", "tool-start", "tool-end", "done"]
    assert turns.events("c1", offset) == ([], offset)


@pytest.mark.parametrize(
    ("kind", "behaviour", "call"),
    [
        (Claude, "ask", {"tool": "Bash", "detail": "git push"}),
        (Codex, "sandboxed", {"tool": "shell", "detail": "git commit"}),
    ],
)
def test_what_would_ask_or_is_refused_by_a_sandbox_is_reported_as_denied(kind, behaviour, call):
    behave(behaviour)
    send(kind().bind())
    assert (ended()["state"], ended()["denied"]) == ("finished", [call])


def test_long_turn_is_accepted_at_once_sent_once_and_holds_the_next_wake():
    behave("slow")
    address = Claude().bind()
    with ThreadPoolExecutor() as pool:  # As when a consumer dies with its wake's process still starting.
        first = pool.submit(send, address)
        until(lambda: turns.read("c1"))
        second = subprocess.Popen(
            processes.module_command("t3poll.destinations.agent.wake", "c1"), stdout=subprocess.DEVNULL
        )
    assert first.result() == send(address, wake(attempts=1)) == Accepted()
    assert "still working" in hold(address).reason
    assert turns.outcome("c1")["summary"] == "The turn is running."
    assert isinstance(send(address, wake(2)), Rejected)
    go()
    second.wait(20)
    assert ended()["state"] == "finished" and hold(address) is None
    assert send(address, wake(attempts=2)) == Accepted() and len(calls()) == 1


def test_turn_outlives_a_killed_consumer_and_is_not_sent_again():
    behave("stall")
    address = Claude().bind()
    consumer = multiprocessing.get_context("spawn").Process(target=send_patiently, args=(address,))
    consumer.start()
    until(calls)
    consumer.kill()
    consumer.join()
    assert consumer.exitcode < 0, "it was still sending"
    assert "being woken" in hold(address).reason
    go()
    assert send(address, wake(attempts=1)) == Accepted()
    assert ended()["state"] == "finished" and len(calls()) == 1


def test_wake_whose_process_never_started_goes_on_the_next_try(monkeypatch):
    address = Claude().bind()
    with monkeypatch.context() as broken, pytest.raises(T3pollError, match="did not start"):
        broken.setattr(processes, "start_detached", lambda *_, **__: False)
        send(address)
    assert hold(address) is None and send(address, wake(attempts=1)) == Accepted()
    assert len(calls()) == 1


@pytest.mark.parametrize("kind", [Claude, Cursor])
def test_wake_that_never_reached_the_session_is_given_back(kind):
    behave("refuse")
    address = kind().bind()
    outcome = send(address)
    assert isinstance(outcome, Rejected) and "cannot open the session" in outcome.reason
    assert send(address, wake(attempts=1)) == outcome and len(calls()) == 1
    behave()
    assert hold(address) is None and send(address, wake(2)) == Accepted()
    assert ended("c2")["state"] == "finished"


def test_turn_that_failed_after_it_arrived_is_shown_and_not_repeated(monkeypatch, home):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-very-secret")
    behave("fail")
    assert send(Claude().bind()) == Accepted()
    outcome = ended()
    assert outcome["state"] == "failed" and outcome["summary"].endswith("usage limit reached for [hidden].")
    assert not any(b"sk-very-secret" in path.read_bytes() for path in turns.folder("c1").iterdir())


@pytest.mark.parametrize(("moment", "verdict"), [("stall", Rejected), ("slow", Accepted)])
def test_history_settles_a_turn_whose_processes_were_killed(moment, verdict, impatient):
    behave(moment)
    session = Claude()
    address = session.bind()
    send(address)
    cli, follower = cli_and_follower()
    until(lambda: moment == "stall" or "CI failed" in session.transcript.read_text())
    kill(follower, cli)
    assert isinstance(settled(address), verdict) and len(calls()) == 1
    assert turns.outcome("c1")["state"] == ("refused" if moment == "stall" else "failed")


def test_turn_ends_with_a_follower_that_is_killed():
    behave("slow")
    send(Claude().bind())
    cli, follower = cli_and_follower()
    kill(follower)
    until(lambda: not is_alive(cli), seconds=10)


def test_cli_that_outlives_its_follower_is_waited_for(impatient):
    behave("stall")
    address = Claude().bind()
    send(address)
    follower = cli_and_follower()[1]
    kill(guard_of(follower))
    kill(follower)
    assert isinstance(send(address), Uncertain) and hold(address)
    go()
    assert settled(address) == Accepted() and len(calls()) == 1


def test_events_and_debug_lines_on_disk_are_bounded():
    behave("chatty")
    send(Claude().bind())
    assert Path(ended()["debug_log"]).stat().st_size <= 200_000
    events, size = turns.events("c1")
    assert 1_900_000 < size < 2_001_000 and events[-1]["type"] == "done"


@pytest.mark.parametrize(
    ("lost", "reason"),
    [("program", "no longer at"), ("folder", "folder is gone"), ("transcript", "no longer has")],
)
def test_wake_waits_for_what_has_gone_missing(lost, reason):
    session = Claude()
    address = session.bind()
    shutil.move(getattr(session, lost), "aside")
    assert reason in hold(address).reason
    shutil.move("aside", getattr(session, lost))
    assert hold(address) is None


def test_chat_and_wake_take_turns_and_the_wake_gets_no_more_than_the_chat():
    session = OpenCode()
    chat = Conversation(prepare("opencode", AgentSettings.load()), Path.cwd(), session.id)
    turn = chat.ask("hi", accept_edits=False)
    next(turn)
    address = session.bind()
    assert "chat is in a turn" in hold(address).reason
    assert [event.type for event in turn] == ["done"] and calls()[0]["cwd"] == str(session.folder)

    behave("slow")
    assert hold(address) is None and send(address) == Accepted()
    assert calls()[1]["env"]["OPENCODE_PERMISSION"] == '{"edit": "ask", "bash": "ask"}'
    (refusal,) = chat.ask("hi", accept_edits=False)
    assert "working on a wake" in refusal.message


def test_cli_that_outlives_its_chat_holds_a_wake_and_gives_way_to_the_next_chat():
    session = OpenCode()
    address = session.bind()
    behave("slow")
    chat = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "t3poll",
            "chat",
            "--json",
            "--provider",
            "opencode",
            "--resume",
            session.id,
            "hi",
        ],
        stdout=subprocess.PIPE,
    )
    until(lambda: (Path.home() / "calls").exists())
    kill(guard_of(psutil.Process(chat.pid)))
    chat.kill()
    chat.wait()
    assert "chat is in a turn" in hold(address).reason
    chat.stdout.close()

    orphan = psutil.Process(calls()[0]["pid"])
    behave()
    again = Conversation(prepare("opencode", AgentSettings.load()), Path.cwd(), session.id)
    assert [event.type for event in again.ask("hi", accept_edits=False)] == ["session", "done"]
    assert not is_alive(orphan) and hold(address) is None


def test_release_drops_an_environment_once_no_watch_can_need_it(home, monkeypatch):
    session = Claude()
    live, replaced, not_stored_yet = session.bind(), session.bind(), session.bind()

    def kept():
        return {path.name for path in (home / "agents/launches").iterdir()}

    registry.release([live, replaced])
    registry.release([live])
    assert kept() == {live.route["launch"], not_stored_yet.route["launch"]}
    later = clock.now() + 3600
    monkeypatch.setattr(clock, "now", lambda: later)
    registry.release([live])
    assert kept() == {live.route["launch"]}


def test_old_turns_go_but_not_one_that_a_frozen_command_may_need(monkeypatch):
    address = Claude().bind()
    for number in (1, 2):
        send(address, wake(number))
        ended(f"c{number}")
    registry.release([address])
    assert turns.outcome("c1")
    later = clock.now() + 8 * 24 * 3600
    monkeypatch.setattr(clock, "now", lambda: later)
    registry.release([address])
    assert not turns.outcome("c1") and turns.outcome("c2")
    registry.release([])
    assert not [path for path in state_files.home().rglob("*") if path.is_file()]


def test_held_route_starts_no_turn_even_for_a_command_that_is_already_frozen():
    address = Claude().bind()
    held = replace(address, route=replace(SessionRoute.opened(address.route), held="Not now.").stored())
    assert hold(held).reason == "Not now."
    assert settled(held) == Rejected("Not now.")
    assert not calls()
