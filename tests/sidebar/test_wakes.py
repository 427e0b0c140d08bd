"""Each test plays the consumer, to decide when polls and deliveries happen. Wakes are real processes."""

import io
import subprocess
from contextlib import closing
from itertools import count
from pathlib import Path

import psutil
import pytest
from rich.console import Console

from t3poll.agents.availability import prepare
from t3poll.agents.settings import AgentSettings
from t3poll.cli.chat_wakes import WakeDisplay
from t3poll.destinations.agent import delivery as agent_delivery
from t3poll.destinations.agent import turns
from t3poll.engine import consumer
from t3poll.engine.delivery import deliver
from t3poll.engine.poller import Poller
from t3poll.ledger import deliveries, watches
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import open_ledger
from t3poll.service.chat import Conversation
from t3poll.simulator.github import GitHubSimulator
from tests.programs import real_git
from tests.sidebar.window import calls, go
from tests.waiting import until


class Project:
    def __init__(self, pull, ledger, poller):
        self.pull, self.ledger, self._poller = pull, ledger, poller
        self._comments = count()

    def watches(self):
        with self.ledger.read() as db:
            return watches.live(db)

    def comment(self):
        self.pull.do("comment", id=str(next(self._comments)), body="Please add a test.", by="alice")
        (watch,) = self.watches()
        with self.ledger.write() as db:
            db.execute("UPDATE watches SET due = 0, tick_at = 0, nudged_at = last_poll + 0.001")
        self._poller.poll(watch.id)

    def try_to_wake(self):
        """Why the wake waits, if it does."""
        key = self.watches()[0].destination
        with self.ledger.write() as db:
            db.execute("UPDATE destinations SET due = tried_at WHERE due IS NOT NULL")
        deliver(self.ledger, key)
        with self.ledger.read() as db:
            return deliveries.get(db, key).waiting

    def wake(self):
        self.comment()
        assert self.try_to_wake() is None

    def wait_for_wake_to_end(self):
        command_id = self.watches()[0].last_delivery.command_id
        until(lambda: not agent_delivery.is_active(turns.read(command_id)))


@pytest.fixture
def project(folder, monkeypatch):
    monkeypatch.setattr(consumer, "ensure", lambda: {"pid": None})
    monkeypatch.setattr(agent_delivery, "PATIENCE", 30)
    real_git()
    with GitHubSimulator() as github, closing(open_ledger()) as ledger:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        pull = github.add_pull()
        for arguments in (["init", "-qb", pull.branch], ["remote", "add", "origin", pull.site]):
            subprocess.run(["git", *arguments], cwd=folder, check=True)
        with closing((cache := Cache()).database), closing(Poller(ledger, cache)) as poller:
            yield Project(pull, ledger, poller)


def watch(window):
    window.send("watch")
    window.settle(lambda: window.state["watches"] and not window.state["registering"])
    return window


def slow_wakes():
    (Path.home() / "behaviour").write_text("slow")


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
    slow_wakes()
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
    slow_wakes()
    project.wake()
    until(lambda: "running" in window.statuses())
    window.send("stop")
    window.settle(lambda: window.html("note")[-1] == "The turn was stopped.")
    assert not psutil.pid_exists(calls()[1]["pid"])
    window.send("unwatch", id=window.state["watches"][0]["id"])
    until(lambda: not window.state["watches"])
    assert not project.watches()


def test_new_chat_stops_the_old_ones_watch(project, window):
    watch(window).send("new")
    until(lambda: not window.rows and not window.state["watches"])
    assert not project.watches()


def test_branch_with_no_pull_request_costs_no_turn(project, window):
    project.pull.branch = "another"
    assert "has no open pull request" in window.request("watch", "notice")["text"]
    assert not calls()


def test_agent_that_does_not_answer_is_given_no_watch(project, window):
    (Path.home() / "behaviour").write_text("signed-out")
    window.send("watch")
    window.settle(lambda: window.html("note"))
    assert "not being watched" in window.html("note")[0]
    assert not project.watches()
