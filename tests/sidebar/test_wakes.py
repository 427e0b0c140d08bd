import io
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from rich.console import Console

from t3poll.agents.availability import prepare
from t3poll.agents.settings import AgentSettings
from t3poll.cli.chat_wakes import WakeDisplay
from t3poll.service.chat import Conversation
from tests.sidebar.project import watch
from tests.sidebar.window import answers, behave, calls, go, use_tool
from tests.waiting import until


def test_empty_chat_can_watch_and_a_wake_waits_for_its_turn(project, window):
    watch(window)
    assert project.pull.url in calls()[0]["prompt"]
    assert window.state["watches"][0]["label"] == "acme/widgets#12"

    window.start_slow_turn()
    project.comment()
    assert "in a turn" in project.try_to_wake()
    until(lambda: "in a turn" in (window.state["watches"][0]["detail"] or ""))
    go()
    window.settle(lambda: len(window.html("text")) == 2)
    assert project.try_to_wake() is None
    window.settle(lambda: len(window.html("text")) == 3)
    assert window.kinds()[-4:] == ["wake", "reasoning", "tool", "text"]
    assert f'href="{project.pull.url}"' in window.html("wake")[0]
    assert calls()[2]["resume"] == calls()[1]["resume"]
    assert window.texts("log").count("stderr: a warning") == 3


def test_terminal_chat_shows_a_wake_with_its_answer_and_no_earlier_one(project, window):
    watch(window)
    project.wake()
    project.wait_for_wake_to_end()
    console, prompts = Console(file=io.StringIO(), width=200), []
    chat = Conversation(prepare("claude", AgentSettings.load()), Path.cwd(), calls()[1]["resume"])
    with closing(WakeDisplay(console, lambda: prompts.append(">"))) as wakes:
        wakes.follow(chat)
        with wakes.shown_meanwhile():
            project.wake()
            until(lambda: prompts)
    screen = console.file.getvalue()
    assert screen.count("t3poll: ") == screen.count("Done") == 1 and "alice" in screen


def test_clear_does_not_stop_a_watch_unasked(project, window):
    watch(window)
    assert "New Chat" in window.request("ask", "notice", text="/clear")["text"] and project.watches()


def test_wakes_outlive_the_window_and_each_shows_once(project, window, open_window):
    watch(window)
    behave("slow")
    project.wake()
    until(lambda: "running" in window.statuses())
    window.close()
    reloaded = open_window()
    assert "still working" in reloaded.request("ask", "notice", text="hi")["text"]
    reloaded.close()
    go()
    project.wait_for_wake_to_end()
    project.wake()
    project.wait_for_wake_to_end()

    reopened = open_window()
    assert reopened.kinds()[5:] == ["wake", "reasoning", "tool", "text"] * 2
    assert reopened.statuses() == ["ok"] * 3
    assert len(calls()) == 3


def test_wake_takes_the_editors_newest_settings_and_waits_while_they_forbid_it(project, open_window):
    window = watch(open_window(editor={"autoApprove": True}))
    window.use_settings(providers={"claude": {"enabled": False}})
    assert "turned off" in window.state["watches"][0]["detail"]
    project.comment()
    assert "Wakes are held. Claude Code is turned off." in project.try_to_wake()
    assert len(calls()) == 1

    window.use_settings(providers={"claude": {"arguments": ["--model=big"], "environment": {"A": "editor"}}})
    assert project.try_to_wake() is None
    project.wait_for_wake_to_end()
    chat, wake = calls()
    assert (chat["mode"], wake["mode"]) == ("acceptEdits", "default")
    assert "--model=big" in wake["argv"] and wake["env"]["A"] == "editor"


@pytest.mark.parametrize(("later", "mode"), [("bypassPermissions", "bypassPermissions"), ("dontAsk", "plan")])
def test_mode_from_the_users_arguments_lasts_only_while_they_do(project, open_window, later, mode):
    def arguments(mode):
        return {"claude": {"arguments": ["--permission-mode", mode]}}

    window = watch(open_window(editor={"providers": arguments("bypassPermissions")}))
    window.use_settings(providers=arguments(later))
    project.wake()
    project.wait_for_wake_to_end()
    assert calls()[1]["mode"] == mode


def test_chat_stops_a_wakes_turn_and_then_its_watch(project, window):
    watch(window)
    behave("slow")
    project.wake()
    until(lambda: "running" in window.statuses())
    window.send("stop")
    window.settle(lambda: window.html("note")[-1] == "The turn was stopped.")
    assert not psutil.pid_exists(calls()[1]["pid"])
    window.send("unwatch", id=window.state["watches"][0]["id"])
    until(lambda: not window.state["watches"])
    assert not project.watches()


def test_wake_out_of_sight_is_counted_until_the_chat_is_seen(project, window, open_window):
    watch(window)
    project.wake()
    window.settle(lambda: window.last("badge")["value"] == 1)
    window.close()
    reloaded = open_window()
    assert until(lambda: reloaded.last("badge"))["tooltip"] == "1 new wake."
    assert reloaded.request("sight", "badge", isInSight=True)["value"] == 0
    assert not window.texts("alert") + reloaded.texts("alert")


def test_call_that_a_wake_was_denied_can_be_allowed_and_only_that_call(project, window, open_window):
    watch(window)
    behave("asks")
    use_tool("Bash", command="git push")
    project.wake()
    assert "a wake cannot ask you" in window.card()["why"] and "push" in window.card()["html"]
    assert "nobody can be asked" in window.rows[len(window.rows) - 2]["why"]
    window.close()

    reloaded = open_window()
    reloaded.answer("Allow and go on")
    reloaded.settle(lambda: answers() == ["deny", "allow"])
    assert not reloaded.state["card"]

    project.wake()
    assert "push" in reloaded.card()["html"]
    use_tool("Bash", command="git push --force")
    reloaded.answer("Allow and go on")
    assert "force" in reloaded.card()["html"] and answers() == ["deny", "allow", "deny"]


def test_what_is_allowed_for_the_chat_is_not_allowed_in_a_wake(project, window):
    behave("asks")
    window.send("ask", text="hi")
    window.answer("Allow for this chat")
    window.settle(answers)
    watch(window)
    project.wake()
    window.answer("Dismiss")
    assert answers() == ["allow", "deny"] and len(calls()) == 2


def test_call_that_the_clis_own_rules_refused_a_wake_is_not_offered_as_allowable(project, window):
    watch(window)
    behave("forbidden")
    project.wake()
    assert [choice["label"] for choice in window.card()["choices"]] == ["Go on here", "Dismiss"]


def test_wake_that_waits_for_the_chats_question_says_so(project, window):
    watch(window)
    behave("asks")
    window.send("ask", text="hi")
    window.card()
    project.comment()
    assert project.try_to_wake() == "A t3poll chat is waiting for an approval."


def test_watch_that_needs_the_user_is_announced_once_and_can_be_woken(project, window):
    watch(window)
    project.pause()
    (bar,) = until(lambda: [bar for bar in window.state["watches"] if bar["need"]])
    assert bar["canWake"] and until(lambda: window.last("badge")["value"]) == 1
    window.send("wake", id=bar["id"])
    until(lambda: project.watches()[0].asked)
    project.poll()
    assert project.try_to_wake() is None
    window.settle(lambda: window.html("wake") and not window.state["watches"][0]["need"])
    assert window.texts("alert").count("acme/widgets#12 needs you.") == 1
