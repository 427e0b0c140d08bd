import json
import subprocess

import psutil
import pytest

from t3poll.service.settings import change_settings
from t3poll.sidebar import store
from tests.permissions import needs_links, open_to_others
from tests.programs import needs_signals
from tests.sidebar.window import calls, go
from tests.waiting import until


def test_turn_shows_as_it_happens(window, folder):
    window.start_slow_turn()
    assert window.kinds() == ["user", "reasoning", "tool"]
    go()
    window.settle(lambda: window.html("text"))
    assert window.html("text") == ["<p><strong>Done</strong></p>\n"]
    assert (window.rows[2]["status"], window.rows[2]["output"]) == ("ok", "a.py")
    assert sorted(window.texts("log")) == ["stderr: a warning", "unparsed: not JSON"]
    assert calls()[0]["cwd"] == str(folder)


def test_follow_up_after_a_reload_resumes_the_session(window, open_window):
    window.turn("first")
    window.close()
    reloaded = open_window()
    assert reloaded.rows == window.rows
    reloaded.turn("second")
    assert [call["resume"] for call in calls()] == [None, f"s{calls()[0]['pid']}"]
    # Claude counts tokens by the turn, and cost by the session.
    assert reloaded.state["footer"] == "2,000 tokens in, 40 out · $0.25"


def test_clear_starts_another_session(window):
    window.turn("first")
    window.request("ask", "accepted", text="/clear")
    window.settle(lambda: not window.rows)
    window.turn("again")
    assert [call["resume"] for call in calls()] == [None, None]


def test_second_message_is_refused_until_the_turn_is_stopped(window):
    window.start_slow_turn()
    assert "still working" in window.request("ask", "notice", text="more")["text"]
    window.send("stop")
    window.settle(lambda: window.html("note") == ["The turn was stopped."])
    assert window.statuses() == ["failed"]
    assert window.texts("accepted") == ["slow"]
    assert not psutil.pid_exists(calls()[0]["pid"])


def test_crash_is_explained_and_the_session_goes_on(window):
    window.turn("crash")
    assert "out of memory" in window.html("error")[0]
    window.turn("again")
    assert calls()[1]["resume"] == f"s{calls()[0]['pid']}"


def test_session_that_a_signed_out_cli_never_stored_is_not_resumed(window):
    window.turn("signed-out")
    assert "Run `claude` to sign in" in window.html("error")[0]
    window.turn("again")
    assert calls()[1]["resume"] is None
    assert window.html("user") == ["signed-out", "again"]


def test_picker_tells_missing_from_disabled_and_neither_takes_a_message(open_window):
    window = open_window(editor={"providers": {"opencode": {"enabled": False}}})
    states = {provider["name"]: provider["state"] for provider in window.state["providers"]}
    assert (states["claude"], states["codex"], states["opencode"]) == ("ready", "missing", "disabled")
    assert window.request("pick", "state", provider="codex")["provider"] == "codex"
    assert "Codex was not found" in window.request("ask", "notice", text="hi")["text"]
    assert not window.rows and not window.texts("accepted")


def test_notice_about_the_settings_goes_when_they_are_mended(window):
    change_settings({"providers.claude.enabled": False, "default_provider": "claude"})
    notice = window.request("ask", "notice", text="hi")
    assert "Claude Code is turned off" in notice["text"] and notice["offer"] == "settings"
    assert window.form() and window.last("notice") == notice
    assert window.request("save", "notice", key="providers.claude.enabled", value=True)["text"] == ""


def test_session_keeps_its_provider(window):
    window.turn("hi")
    assert "Start a new chat" in window.request("pick", "notice", provider="codex")["text"]
    window.use_settings(defaultProvider="codex")
    assert window.state["provider"] == "claude"


def test_key_that_a_tool_prints_is_neither_shown_nor_stored(open_window, home):
    window = open_window(editor={"providers": {"claude": {"environment": {"API_KEY": "sk-very-secret"}}}})
    window.turn("hi")
    window.form()
    journal = next(home.glob("sidebar/*/chat.jsonl"))
    assert window.rows[2]["output"] == "[hidden]"
    assert "sk-very-secret" not in journal.read_text() + json.dumps(window.replies)
    assert not open_to_others(journal)


def test_journal_torn_by_a_crash_keeps_the_rest(window, open_window, home):
    window.turn("hi")
    window.close()
    journal = next(home.glob("sidebar/*/chat.jsonl"))
    whole = journal.read_text()
    journal.write_text(whole[: whole.index('"tool-end"')])
    open_window().close()
    reopened = open_window()
    assert reopened.kinds() == ["user", "reasoning", "tool", "error"]
    assert "cut off" in reopened.html("error")[0]
    assert reopened.statuses() == ["failed"]


@needs_links
def test_chat_that_cannot_be_saved_goes_on_and_is_saved_later(window, open_window, home):
    journal = next(home.glob("sidebar/*/chat.jsonl"))
    journal.unlink()
    journal.symlink_to(home / "gone" / "chat.jsonl")
    window.turn("hi")
    assert "cannot be saved" in window.state["problem"]
    (home / "gone").mkdir()
    until(lambda: not window.state["problem"])
    window.close()
    assert open_window().rows == window.rows


def test_second_window_gets_the_chat_only_by_asking(window, open_window, monkeypatch):
    window.start_slow_turn()
    with monkeypatch.context() as patch:
        patch.setattr(store, "PATIENCE", 0.01)
        assert "another window" in open_window().texts("offline")[0]
    assert window.state["working"]
    moved = open_window(takeOver=True)
    assert "another window" in until(lambda: window.texts("offline"))[0]
    assert moved.kinds() == ["user", "reasoning", "tool", "note"]


def test_each_folder_has_its_own_chat(window, open_window, tmp_path):
    window.turn("hi")
    other = open_window(tmp_path)
    assert other.state and not other.rows


def test_window_with_no_folder_has_settings_but_no_chat(open_window):
    window = open_window(None)
    assert "Open a folder" in window.texts("offline")[0]
    assert window.field("auto_accept_edits")["value"] is False


def test_extension_of_another_version_is_told_to_reinstall(open_window):
    assert "t3poll sidebar install" in open_window(version="0.0.1").state["problem"]


@pytest.mark.parametrize(
    "leave",
    [lambda process: process.stdin.close(), pytest.param(subprocess.Popen.terminate, marks=needs_signals)],
)
def test_process_takes_its_turn_with_it(leave, folder, t3poll_command, open_window):
    hello = {"type": "hello", "folder": str(folder), "editor": {}, "version": "0.0.0"}
    command = [t3poll_command, "sidebar", "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        lines = (json.dumps(hello), "[nonsense", json.dumps({"type": "ask", "text": "slow"}))
        print(*lines, sep="\n", file=process.stdin, flush=True)
        assert any('"running"' in line for line in process.stdout)
        leave(process)
        assert process.wait(10) == 0
    assert not psutil.pid_exists(calls()[0]["pid"])
    assert "its window closed" in open_window().html("note")[0]
