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
from tests.programs import needs_signals

ECHO = """
resumed = sys.argv[-1] if "--resume" in sys.argv else None
prompt = prompt()
begin(resumed or "s-" + prompt[:5].strip()); text(f"{prompt} in {resumed}"); done()
"""
HANDLED = ("SIGINT", "SIGTERM", "SIGHUP")
REPORT_PERMISSIONS = 'open("permissions", "w").write(" ".join(sys.argv))'


@pytest.fixture(autouse=True)
def own_signal_handlers():
    usual = {number: signal.getsignal(number) for number in signal.Signals if number.name in HANDLED}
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


def test_users_own_mode_argument_stands():
    fake(REPORT_PERMISSIONS)
    change_settings({"providers.claude.arguments": ["--permission-mode=plan"]})
    chat("hi")
    assert re.findall(r"--permission-mode\S*", Path("permissions").read_text()) == ["--permission-mode=plan"]


@needs_signals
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


@pytest.fixture
def typing(monkeypatch, capsys):
    """Runs a chat on these lines, and gives its screen."""

    def run(*lines, session=None):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines[1:])))
        settings = AgentSettings.load()
        conversation = Conversation(prepare("claude", settings), Path.cwd(), session)
        TerminalChat(conversation, settings, debug=False).run(lines[0])
        return capsys.readouterr().out

    return run


def test_answers_are_once_for_the_chat_and_no(typing):
    fake("words = prompt().split(); begin()\nfor command in words: use(command=command)\ndone()")
    screen = typing("make make make rm rm", "y", "what?", "a", "", "no", "make", "/clear", "make", "n")
    assert re.findall(r"<(\w+)>", screen) == ["allow", "allow", "allow", "deny", "deny", "allow", "deny"]
    assert re.findall(r"│ (\w+)", screen) == ["make", "make", "rm", "rm", "make"]


def test_closed_input_denies_what_is_pending_and_stops_the_turn(typing):
    fake('prompt(); begin(); use(command="make"); done()')
    screen = typing("go")
    assert "⊘ Bash denied" in screen and "The turn was stopped." in screen and "<allow>" not in screen


def test_approval_is_shown_whole_and_cannot_command_the_terminal():
    command = "echo \x1b]0;; rm -rf ~ \x07 [red]\u202e\r\nAllow? " + "x" * 500 + " end"
    console = Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None)
    approval = events.Approval(id="0", tool_id="t", name="Bash", input={}, command=command)
    with TurnDisplay(console) as view, view.asking(approval):
        shown = console.file.getvalue().partition("? Bash\n")[2].splitlines()
    assert all(line.startswith("│ ") and len(line) <= 80 for line in shown)
    assert "".join(line[2:] for line in shown) == (
        r"echo \x1b]0;; rm -rf ~ \x07 [red]\u202e\rAllow? " + "x" * 500 + " end"
    )


def test_session_that_is_gone_offers_a_new_chat(typing):
    fake(f'if "--resume" in sys.argv: sys.exit("Error: No conversation found")\n{ECHO}')
    screen = typing("hello", "", session="lost")
    assert "Send this message to a new chat?" in screen and "hello in None" in screen


def test_compact_is_confirmed(typing):
    fake('begin(); say(type="system", subtype="compact_boundary"); done()')
    assert typing("/compact", "hi").count("The conversation was compacted.") == 1


@pytest.mark.parametrize("command", ["/new", "/clear"])
def test_follow_ups_share_a_session_until_new(command, typing):
    fake(ECHO)
    screen = typing("first", "second", "", "/new codex", command, "third")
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
