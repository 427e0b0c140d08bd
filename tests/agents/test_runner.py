import json
import os
import time
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from t3poll.agents import child, runner, running
from t3poll.agents.availability import default_provider, prepare, survey
from t3poll.agents.registry import adapter_for
from t3poll.agents.settings import AgentSettings
from t3poll.service.settings import change_settings
from t3poll.support.errors import T3pollError
from tests.agents.support import fake, outline, turn
from tests.permissions import needs_links
from tests.programs import stand_in
from tests.waiting import until

REPORT = """
heard = sys.stdin.read() if "--trust" in sys.argv else input()
report = dict(argv=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ), prompt=heard)
open(os.environ["HOME"] + "/report", "w").write(json.dumps(report))
"""

# A command in a process group of its own, as agents start them, which also ignores SIGTERM.
STUBBORN_TREE = """
import subprocess
begin()
deaf = "import signal as s, time; s.signal(s.SIGTERM, s.SIG_IGN); print(flush=True); time.sleep(60)"
words = [sys.executable, "-IS", "-c", deaf]
command = subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True)
command.stdout.readline()
text(f"{os.getpid()} {command.pid}")
time.sleep(60)
"""

LEAVES_ONE_RUNNING = """
import subprocess
left = subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(60)"], stdout=sys.stdout)
begin(); text(str(left.pid)); done()
"""


def started_with(provider, **options):
    fake(REPORT, provider)
    list(turn(provider, **options).events())
    return json.loads((Path.home() / "report").read_text())


def test_prompt_goes_to_stdin_in_the_folder_and_through_no_shell(tmp_path):
    folder = tmp_path / "my projét; $(touch x)"
    folder.mkdir()
    prompt = "naïve `touch y` --flag\n" * 20_000
    report = started_with("cursor", prompt=prompt, folder=folder)
    assert report["prompt"] == prompt
    assert report["cwd"] == report["env"]["PWD"] == str(folder)
    assert not list(folder.iterdir())


def test_events_come_while_the_cli_still_runs():
    fake('begin(); text("one")\nwhile not os.path.exists("seen"): time.sleep(0.01)\ntext("two"); done()')
    events = turn().events()
    assert outline([next(events), next(events)]) == ["session", "text: one"]
    Path("seen").touch()
    assert outline(events) == ["text: \n\ntwo", "done"]


def test_another_session_than_the_one_asked_for_is_stopped():
    fake('begin("other"); text("never shown"); time.sleep(60)')
    (error,) = turn(session="mine").events()
    assert (error.cause, error.message) == (
        "wrong-session",
        "Claude Code opened session other, not mine. It was stopped.",
    )


@pytest.mark.parametrize("session", ["--dangerously-skip-permissions", "../x", "*", ""])
def test_session_id_cannot_be_a_flag_or_a_path(session):
    fake("")
    with pytest.raises(T3pollError, match="not a session id"):
        turn(session=session)


@pytest.mark.parametrize("how", ["cancelled", "timeout", "abandoned", "failed"])
def test_whole_process_tree_ends(how, monkeypatch):
    monkeypatch.setattr(child, "_PATIENCE_BEFORE_KILL", 0.05)
    fake(STUBBORN_TREE)
    run = turn(timeout=600)
    events = run.events()
    next(events)
    tree = [psutil.Process(int(pid)) for pid in next(events).text.split()]
    if how == "cancelled":
        run.cancel()
    if how == "timeout":
        monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 600))
    if how == "failed":
        tree[0].kill()
    if how == "abandoned":
        events.close()
    else:
        assert [event.cause for event in events] == [how]
    until(lambda: not any(map(child.is_alive, tree)), seconds=5)


def test_abandoned_turn_is_ended_though_no_environment_can_be_read(monkeypatch, home):
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    fake("begin(); time.sleep(600)")
    events = turn(timeout=20).events()
    next(events)
    (note,) = home.glob("agents/running/*")
    running.end_abandoned_turn(note.name)
    assert "before the turn was done" in list(events)[-1].message


def test_turn_ends_though_something_left_running_holds_the_pipe(monkeypatch):
    monkeypatch.setattr(child, "_PATIENCE_AFTER_EXIT", 0.1)
    fake(LEAVES_ONE_RUNNING)
    _, text, last = turn().events()
    left = psutil.Process(int(text.text))
    assert last.type == "done" and child.is_alive(left)
    left.kill()


def test_claude_that_is_refused_again_and_again_is_told_to_sign_in():
    retry = 'dict(type="system", subtype="api_retry", error_status=401, attempt=attempt)'
    fake(f"begin()\nfor attempt in range(1, 6): print(json.dumps({retry}), flush=True)\nsys.stdin.read()")
    assert "Run `claude` to sign in" in list(turn().events())[-1].message


def test_cursor_that_lingers_after_its_result_is_done(monkeypatch):
    monkeypatch.setattr(adapter_for("cursor"), "linger", 0.05)
    fake("begin(); done(); time.sleep(60)", "cursor")
    assert outline(turn("cursor").events()) == ["session", "done"]


def test_crash_closes_open_tools_and_quotes_stderr_without_the_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-very-secret")
    fake("""
begin(); say(type="assistant", message={"content": [{"type": "tool_use", "id": "t", "name": "Bash"}]})
sys.exit("\\x1b[31mError: bad key sk-very-secret\\n    at main.js:1")""")
    run = turn()
    events = list(run.events())
    assert outline(events) == ["session", "tool-start: Bash", "tool-end: failed", "error"]
    assert events[-1].message.endswith("exited with code 1 before the turn was done: Error: bad key [hidden]")
    assert run.stderr[0] == "Error: bad key [hidden]"


@pytest.mark.parametrize("provider", ["claude", "codex", "cursor", "qwen"])
def test_odd_lines_are_kept_for_debugging_and_end_nothing(provider):
    odd = [
        b"Update available",
        b"[1]",
        b'{"type":"new"}',
        b"\xff\xfe",
        b"[" * 5000,
        b'{"type":["assistant"]}',
    ]
    ending = b'{"type":"result"}\r\n{"id":1,"error":{"message":"The end"}}'
    fake(f"sys.stdout.buffer.write({b'@'.join([*odd, ending]).replace(b'@', bytes([10]))!r})", provider)
    seen = []
    (last,) = turn(provider, on_debug=lambda *line: seen.append(line)).events()
    assert last.type == "done" or last.message == "The end"
    assert [line[:4] for _, line in seen[: len(odd)]] == [line[:4].decode(errors="replace") for line in odd]


def test_endless_line_is_not_held_in_memory(monkeypatch):
    monkeypatch.setattr(child, "LINE_LIMIT", 100_000)
    fake('begin(); print("x" * 20_000_000); text("after"); done()')
    run = turn()
    tracemalloc.start()
    events = outline(run.events())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert events == ["session", "text: after", "done"]
    assert peak < 5_000_000


def test_subagents_words_are_not_the_answer():
    fake("""
say(type="assistant", parent_tool_use_id="t", message={"content": [{"type": "text", "text": "x"}]})
done()""")
    assert outline(turn().events()) == ["done"]


def test_missing_folder_is_an_error_event(tmp_path):
    fake("")
    (error,) = turn(folder=tmp_path / "gone").events()
    assert "Cannot start Claude Code" in error.message and "gone" in error.message


def test_settings_reach_the_cli_and_another_sessions_variables_do_not(monkeypatch):
    for name in (
        "CLAUDECODE",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CODEX_THREAD_ID",
        "OPENCODE_PID",
        "T3POLL_THREAD_ID",
    ):
        monkeypatch.setenv(name, "leaked")
    change_settings(
        {
            "providers.claude.arguments": ["--model", "a b"],
            "providers.claude.environment": {"EXTRA": "1"},
            "providers.claude.config_folder": "~/work claude",
            "providers.cursor.endpoint": "https://cursor.example.com",
        }
    )
    report = started_with("claude", session="s1", mode="plan")
    assert report["argv"][1:3] == ["--model", "a b"]
    assert report["argv"][-4:] == ["--permission-mode", "plan", "--resume", "s1"]
    assert report["env"]["CLAUDE_CONFIG_DIR"] == str(Path.home() / "work claude")
    assert report["env"]["EXTRA"] == "1" and "leaked" not in report["env"].values()
    assert started_with("cursor")["env"]["CURSOR_API_ENDPOINT"] == "https://cursor.example.com"


@needs_links
def test_shadow_home_shares_threads_but_not_the_sign_in():
    shared, shadow = Path.home() / ".codex", Path.home() / "second"
    shared.mkdir()
    for name in ("auth.json", "config.toml"):
        (shared / name).write_text(name)
    change_settings({"providers.codex.shadow_home": "~/second"})
    for _ in range(2):
        assert started_with("codex")["env"]["CODEX_HOME"] == str(shadow)
    assert (shadow / "sessions").resolve() == shared / "sessions"
    assert (shadow / "config.toml").read_text() == "config.toml"
    assert not (shadow / "auth.json").exists()


def test_survey_tells_ready_from_missing_and_disabled(tmp_path):
    fake("", "codex")
    stand_in(tmp_path / "my opencode", "")
    settings = change_settings(
        {"providers.codex.enabled": False, "providers.opencode.binary": str(tmp_path / "my opencode")}
    )
    assert [found.state for found in survey(settings)] == [
        "missing",
        "disabled",
        "missing",
        "ready",
        *["missing"] * 3,
    ]
    assert default_provider(settings) == "opencode"
    with pytest.raises(T3pollError, match="Codex is turned off"):
        prepare("codex", settings)


def test_cli_in_the_open_folder_is_never_run(monkeypatch):
    stand_in(Path.cwd() / "claude", "")
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    with pytest.raises(T3pollError, match="Claude Code was not found"):
        prepare("claude", AgentSettings.load())


@pytest.mark.parametrize(
    ("provider", "at_watch", "now", "narrower"),
    [
        ("claude", "acceptEdits", "bypassPermissions", "acceptEdits"),
        ("claude", "auto", "plan", "plan"),
        ("codex", "workspace-write", "workspace-write+network+auto-review", "workspace-write"),
        ("codex", "workspace-write+network", "danger-full-access", "workspace-write+network"),
        ("codex", "danger-full-access", "danger-full-access", "danger-full-access"),
        ("codex", "profile:ci", "profile:ci", "profile:ci"),
        ("codex", "profile:ci", "danger-full-access", "read-only"),
        ("opencode", "plan", "build", "plan"),
        ("opencode", "build+no-shell", "plan+no-edits", "plan+no-edits"),
        ("cursor", "agent", "ask", "ask"),
        ("qwen", "yolo", "auto-edit", "auto-edit"),
    ],
)
def test_narrower_mode_allows_nothing_that_either_forbids(provider, at_watch, now, narrower):
    assert adapter_for(provider).narrower(at_watch, now) == narrower
