import json
import subprocess

import psutil
import pytest

from t3poll.sidebar import handover
from tests.sidebar.markup import text_of
from tests.sidebar.window import answers, behave, calls, use_tool
from tests.waiting import until


@pytest.fixture(autouse=True)
def asking_agent(folder):
    behave("asks")


@pytest.mark.parametrize(("label", "heard", "status"), [("Allow", "allow", "ok"), ("Deny", "deny", "denied")])
def test_agent_waits_for_the_answer_and_is_asked_again_next_time(window, label, heard, status):
    window.send("ask", text="hi")
    assert text_of(window.card()["html"]) == "ls" and not answers()
    window.answer(label)
    window.settle(lambda: window.statuses() == [status])
    assert answers() == [heard] and not window.state["card"]
    window.send("ask", text="again")
    window.card()


def test_answer_for_the_chat_outlasts_a_reload_and_covers_nothing_else(window, open_window):
    window.send("ask", text="hi")
    window.answer("Allow for this chat")
    window.settle(answers)
    window.close()
    reloaded = open_window()
    reloaded.turn("again")
    assert answers() == ["allow", "allow"]
    reloaded.send("new")
    reloaded.send("ask", text="in another chat")
    reloaded.card()


def test_edit_is_asked_about_as_a_diff_and_stays_one(window, folder):
    (path := folder / "a.py").write_text("a = 1\nb = 2\n", encoding="utf-8")
    use_tool("Write", file_path=str(path), content="a = 1\nb = 3\n")
    window.send("ask", text="hi")
    diff = window.card()["html"]
    assert text_of(diff) == "a.py a = 1-b = 2+b = 3"
    window.answer("Allow")
    window.settle(lambda: window.statuses() == ["ok"])
    assert window.rows[2]["inputHtml"] == diff


def test_card_shows_all_that_would_run_and_the_journal_keeps_no_secret_of_it(window, home):
    use_tool("Bash", command="curl https://me:$(reboot)@host \x1b[8m<b>" + "\n" * 99 + "rm x")
    window.send("ask", text="hi")
    card = window.card()
    assert text_of(card["html"]).split() == ["curl", "https://me:$(reboot)@host", "\\x1b[8m<b>", "rm", "x"]
    assert card["facts"] == "Bash · 100 lines"
    assert b"reboot" not in next(home.glob("sidebar/*/chat.jsonl")).read_bytes()


def test_late_click_does_not_answer_the_next_question(window):
    window.send("ask", text="hi")
    first = window.card()
    window.answer("Deny")
    window.settle(answers)
    use_tool("Bash", command="reboot")
    window.send("ask", text="again")
    window.card()
    window.send("answer", id=first["id"], answer="ONCE")
    window.answer("Deny")
    window.settle(lambda: answers() == ["deny", "deny"])


def test_stop_withdraws_the_question(window):
    window.send("ask", text="hi")
    window.card()
    window.send("stop")
    window.settle(lambda: window.statuses() == ["denied"])
    assert not window.state["card"] and not answers()


@pytest.mark.parametrize(("is_in_sight", "alerts"), [(True, []), (False, ["The agent needs your approval."])])
def test_question_is_announced_once_and_only_out_of_sight(window, is_in_sight, alerts):
    window.send("sight", isInSight=is_in_sight)
    window.send("ask", text="hi")
    until(lambda: window.last("badge") and window.last("badge")["value"] == 1)
    window.answer("Allow")
    until(lambda: window.last("badge")["value"] == 0)
    assert window.texts("alert") == alerts


def test_waiting_turn_goes_on_through_reloads(window, open_window):
    window.send("ask", text="hi")
    card = window.card()
    for _ in range(2):
        window.close()
        window = open_window()
        assert window.card() == card
    window.answer("Allow")
    window.settle(lambda: window.html("text"))
    assert window.kinds() == ["user", "reasoning", "tool", "text"] and window.statuses() == ["ok"]
    assert answers() == ["allow"] and len(calls()) == 1


def test_new_chat_ends_a_turn_that_an_earlier_window_began(window, open_window):
    window.send("ask", text="hi")
    window.card()
    window.close()
    reloaded = open_window()
    reloaded.send("new")
    reloaded.settle(lambda: not reloaded.rows)
    assert not psutil.pid_exists(calls()[0]["pid"])


def test_turn_that_no_window_returns_to_is_stopped_and_its_call_is_offered(window, open_window, monkeypatch):
    monkeypatch.setattr(handover, "GRACE", 0)
    window.send("ask", text="hi")
    window.card()
    window.close()
    until(lambda: not psutil.pid_exists(calls()[0]["pid"]))
    later = open_window()
    later.settle(lambda: later.html("note"))
    assert "its window closed" in later.html("note")[0]
    later.answer("Allow and go on")
    later.settle(lambda: answers() == ["allow"])
    assert calls()[1]["resume"] == f"s{calls()[0]['pid']}"


def test_process_outlasts_its_window_only_until_the_waiting_turn_is_over(folder, t3poll_command, open_window):
    hello = {"type": "hello", "folder": str(folder), "editor": {}, "version": "0.0.0"}
    command = [t3poll_command, "sidebar", "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(
            json.dumps(hello),
            json.dumps({"type": "ask", "text": "hi"}),
            sep="\n",
            file=process.stdin,
            flush=True,
        )
        assert any('"choices"' in line for line in process.stdout)
        process.stdin.close()
        process.stdout.close()
        open_window().answer("Allow")
        assert process.wait(20) == 0
    assert answers() == ["allow"]
