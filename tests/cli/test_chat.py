import io
import json
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from rich.console import Console

from t3poll.agents import events
from t3poll.agents.availability import prepare
from t3poll.agents.settings import AgentSettings
from t3poll.cli.chat import command
from t3poll.cli.chat_terminal import TerminalChat
from t3poll.cli.chat_view import TurnDisplay
from t3poll.service.chat import Conversation
from t3poll.service.settings import change_settings
from t3poll.support.errors import T3pollError
from tests.agents.support import fake

ECHO = """
resumed = sys.argv[-1] if "--resume" in sys.argv else None
prompt = sys.stdin.read()
begin(resumed or "s-" + prompt[:5].strip()); text(f"{prompt} in {resumed}"); done()
"""
REPORT_PERMISSIONS = (
    'open("permissions", "w").write(" ".join([*sys.argv, os.environ.get("OPENCODE_PERMISSION", "")]))'
)


@pytest.fixture(autouse=True)
def own_signal_handlers():
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in usual.items():
        signal.signal(number, handler)


def chat(*arguments, stdin=None):
    result = CliRunner().invoke(command, arguments, input=stdin)
    return [json.loads(line) for line in result.stdout.splitlines()], result.exception


def shown(*happenings, terminal=False):
    console = Console(file=io.StringIO(), width=80, force_terminal=terminal)
    with TurnDisplay(console) as view:
        for event in happenings:
            view.show(event)
    return console.file.getvalue()


def test_json_prints_one_typed_event_a_line():
    fake(ECHO)
    lines, failure = chat("--json", "--resume", "claude:s7", "-", stdin="\ufeffhéllo")
    assert [line["type"] for line in lines] == ["session", "text", "done"] and not failure
    assert lines[1]["text"] == "héllo in s7"
    assert lines[2]["usage"]["input_tokens"] == 1200 and lines[2]["cost"]["usd"] == 0.5


def test_failed_turn_is_an_event_and_a_failure():
    fake('sys.exit("Error: no credit")')
    lines, failure = chat("--json", "hi")
    assert lines[-1]["type"] == "error" and isinstance(failure, T3pollError) and "no credit" in str(failure)


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [(["--provider", "codex", "hi"], None, "Codex was not found"), (["-"], b"\xff", "not UTF-8")],
)
def test_turn_that_cannot_start_says_why(arguments, stdin, cause):
    fake(ECHO)
    assert cause in str(chat(*arguments, stdin=stdin)[1])


@pytest.mark.parametrize(
    ("provider", "off", "on"),
    [
        ("claude", "--permission-mode default", "--permission-mode acceptEdits"),
        ("codex", "-s read-only", "-s workspace-write -c sandbox_workspace_write.network_access=false"),
        ("cursor", "--mode ask", "--trust"),
        ("opencode", '{"edit": "ask", "bash": "ask"}', '{"bash": "ask"}'),
    ],
)
def test_auto_accept_is_off_by_default_and_opens_only_edits(provider, off, on):
    fake(REPORT_PERMISSIONS, provider)
    chat("hi")
    assert off in Path("permissions").read_text()
    change_settings({"auto_accept_edits": True})
    chat("hi")
    assert on in (given := Path("permissions").read_text())
    assert off not in given and not re.search("--(danger|force|auto)", given)


def test_users_own_mode_argument_stands():
    fake(REPORT_PERMISSIONS)
    change_settings({"providers.claude.arguments": ["--permission-mode=plan"]})
    chat("hi")
    assert re.findall(r"--permission-mode\S*", Path("permissions").read_text()) == ["--permission-mode=plan"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_to_the_chat_ends_the_cli(number, t3poll_command):
    fake("begin(str(os.getpid())); time.sleep(60)")
    with subprocess.Popen(
        [t3poll_command, "chat", "hi"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as running:
        cli = psutil.Process(int(json.loads(running.stdout.readline())["session_id"]))
        running.send_signal(number)
        assert running.wait(20) != 0
    assert not cli.is_running()


def test_follow_ups_share_a_session_until_new(monkeypatch, capsys):
    fake(ECHO)
    monkeypatch.setattr("sys.stdin", io.StringIO("second\n\n/new codex\n/new\nthird\n"))
    settings = AgentSettings.load()
    TerminalChat(Conversation(prepare("claude", settings), Path.cwd()), settings, debug=False).run("first")
    screen = capsys.readouterr().out
    assert re.findall(r"\w+ in (?:None|s-\w+)", screen) == [
        "first in None",
        "second in s-first",
        "third in None",
    ]
    assert "claude · codex (missing)" in screen and "Codex was not found" in screen
    assert "1,200 tokens in, 0 out · $0.50 this session" in screen
    assert screen.rstrip().endswith("t3poll chat --resume claude:s-third")


def test_markdown_looks_the_same_streamed_as_whole(monkeypatch):
    monkeypatch.setattr("t3poll.cli.chat_view._SPLIT_EVERY", 0)
    source = "Use **Vec<T>**.\n\n1. one\n\n2. two\n\n```\na\n\nb\n```\n\nEnd.\n\nReally.\n"
    streamed = shown(*map(events.Text, source), events.Done())
    assert streamed.split()[:-2] == shown(events.Text(source), events.Done()).split()[:-2]
    assert streamed.split()[:-2] == ["Use", "Vec<T>.", "1", "one", "2", "two", "a", "b", "End.", "Really."]


def test_tool_row_shows_while_it_runs_and_then_how_it_ended():
    start = events.ToolStart(id="t", name="Bash", detail="git push", input={})
    console = Console(file=io.StringIO(), force_terminal=True, color_system=None)
    with TurnDisplay(console) as view:
        view.show(start)
        view.debug("stderr", "redraws")
        assert re.search("[⠀-⣿] Bash  git push", console.file.getvalue())
        view.show(events.ToolEnd(id="t", status="denied", output="Needs approval"))
    assert "⊘ Bash denied  git push\n  Needs approval" in console.file.getvalue()


def test_model_output_cannot_command_the_terminal():
    hostile = "\x1b]0;title\x07\x1b[5;5H[red]x[/red] &#x202e; [link](https://example.com/real)"
    pieces = [events.Text(hostile[:1]), events.Text(hostile[1:]), events.Reasoning(hostile)]
    tool = [
        events.ToolStart(id="t", name="[b]", detail="", input={}),
        events.ToolEnd(id="t", status="failed", output=hostile),
    ]
    screen = shown(*pieces, *tool, events.Done(), terminal=True)
    assert not re.search("\x1b]|5;5H|\u202e|\x07", screen)
    assert "[red]x[/red]" in screen and "https://example.com/real" in screen
