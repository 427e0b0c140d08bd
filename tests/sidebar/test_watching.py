import subprocess
import threading

import pytest

from t3poll.engine import consumer
from t3poll.service.stop import stop
from tests.sidebar.project import watch
from tests.sidebar.window import behave, calls
from tests.waiting import until


def test_new_chat_stops_the_old_ones_watch_which_can_be_begun_again(project, window):
    assert watch(window).state["leaving"] == "Leaving this chat stops watching acme/widgets#12."
    window.send("new")
    until(lambda: not window.rows and not window.state["watches"])
    assert not project.watches()
    (earlier,) = window.request("list-chats", "chats")["chats"]
    *_, note = window.request("open-chat", "rows", id=earlier["id"])["rows"]
    watch(window, pull=note["pull"])
    assert len(project.watches()) == len(calls()) == 1


def test_branch_with_no_pull_request_costs_no_turn_and_a_url_can_be_given(project, window):
    project.pull.branch = "another"
    notice = window.request("watch", "notice")
    assert "give its URL" in notice["text"] and notice["offer"] == "pull"
    assert window.request("watch", "notice", pull="999")["offer"] == "pull"
    assert not calls()
    assert watch(window, pull=f" {project.pull.url}/files ").state["watches"][0]["url"] == project.pull.url


def test_agent_that_does_not_answer_is_given_no_watch(project, window):
    behave("signed-out")
    window.send("watch")
    window.settle(lambda: window.html("note"))
    assert "not being watched" in window.html("note")[0]
    assert not project.watches()


def test_another_branchs_pull_request_is_offered_while_one_is_watched(project, window, folder):
    watch(window)
    until(lambda: window.state["coversBranch"])
    other = project.github.add_pull(13)
    other.branch = "other"
    subprocess.run(["git", "checkout", "-qb", "other"], cwd=folder, check=True)
    until(lambda: window.use_settings() and not window.state["coversBranch"])
    assert {bar["url"] for bar in watch(window).state["watches"]} == {project.pull.url, other.url}


@pytest.mark.parametrize("is_closed", [False, True])
def test_watch_that_is_stopped_elsewhere_is_noted_once(project, window, open_window, folder, is_closed):
    watch(window)
    if is_closed:
        window.close()
    stop(None, folder)
    until(lambda: is_closed or not window.state["watches"])
    window.close()
    assert open_window().html("note")[1:] == ["acme/widgets#12: The watch was stopped elsewhere."]


def test_hanging_github_holds_up_no_new_chat_and_leaves_no_watch(project, window):
    asked, may_answer = threading.Event(), threading.Event()

    def hang(request, answer):
        asked.set()
        may_answer.wait(60)
        return answer(request)

    window.turn("hi")
    project.github.intercept = hang
    window.send("watch")
    until(asked.is_set)
    try:
        window.send("new")
        until(lambda: not window.rows and not window.state["registering"], seconds=10)
    finally:
        may_answer.set()
    until(project.ended_watches)
    assert not project.watches()


def test_watch_begins_well_although_its_wakes_are_rerouted_meanwhile(project, window, monkeypatch):
    has_started = threading.Event()
    monkeypatch.setattr(consumer, "ensure", lambda: has_started.wait(20) and {"pid": None})
    window.turn("hi")
    window.send("watch")
    until(lambda: window.state["watches"])
    window.use_settings()
    has_started.set()
    until(lambda: window.html("note") or window.texts("notice"))
    assert not window.texts("notice")
