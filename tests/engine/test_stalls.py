"""Whatever goes wrong shows in `list`, and reaches the agent if it lasts."""

from itertools import pairwise

import pytest

from t3poll.destinations.protocol import Rejected, Uncertain
from t3poll.service.doctor.state import check_ledger
from t3poll.service.list import list_watches
from t3poll.simulator.server import Response, json_response
from tests.world import comment, only, op

MINUTE = 60
READ, JUDGE = "t3poll.engine.poller.Reader", "t3poll.news.judge.judge_ci"


def shown():
    return list_watches()["watches"][0]


def crash(*arguments, **keywords):
    raise ValueError("SECRET, from a review")


def outage(world, response=None):
    world.github.intercept = lambda request, answer: response or Response(502, b"Bad gateway")


@pytest.mark.parametrize("place", [READ, JUDGE])
def test_bug_in_a_poll_is_shown_and_told_once_and_loses_nothing(world, monkeypatch, place):
    world.watch()
    with monkeypatch.context() as broken:
        broken.setattr(place, crash)
        assert world.step(comment("c"), seconds=15 * MINUTE) == []
        assert "bug (ValueError)" in shown()["error"]
        problem = only(world.run(120 * MINUTE))
    assert "Watch problem" in problem
    assert "SECRET" not in problem + shown()["error"]
    assert "alice" in only(world.run(16 * MINUTE))
    assert shown()["error"] is None


def test_bug_in_a_poll_is_backed_off_and_the_watch_expires_on_time(world, monkeypatch):
    world.watch(lifetime="2h", interval=10)
    tries = []
    monkeypatch.setattr(READ, lambda *arguments, **keywords: tries.append(world.now) or crash())
    world.run(120 * MINUTE - 1)
    assert len(tries) < 25
    assert "Watch ended" in only(world.run(2))
    assert shown()["status"] == "expired"


def test_doctor_sees_a_bug_in_a_poll(world, monkeypatch):
    world.watch()
    monkeypatch.setattr(READ, crash)
    monkeypatch.setattr("t3poll.destinations.registry.check", lambda in_use: [])
    world.run(61)
    (finding,) = [finding for finding in check_ledger() if finding.check == "watches"]
    assert finding.status == "fault"
    assert "bug (ValueError)" in finding.summary


def test_watch_that_cannot_be_judged_holds_up_no_other_of_its_pull_request(world):
    broken = world.watch(to="other")
    world.watch()
    with world.ledger.write() as db:
        db.execute("UPDATE told SET state = '{}' WHERE watch = ?", (broken["id"],))
    assert "alice" in only(world.step(comment("c"), seconds=61))
    assert [watch["id"] for watch in list_watches()["watches"] if watch["error"]] == [broken["id"]]


@pytest.mark.parametrize("place", ["hold", "send"])
def test_bug_in_a_delivery_is_shown_and_backed_off_and_loses_nothing(world, monkeypatch, place):
    world.watch()
    tries = []
    with monkeypatch.context() as broken:
        broken.setattr(world.inbox, place, lambda *arguments: tries.append(world.now) or crash())
        world.step(comment("c"), seconds=10 * MINUTE)
    assert "bug (ValueError)" in shown()["deliveryStatus"]
    assert [later - earlier for earlier, later in pairwise(tries)][-1] >= 30
    assert "alice" in only(world.run(61))


def test_outage_is_a_problem_once_after_an_hour(world):
    world.watch()
    outage(world)
    assert world.step(comment("c"), seconds=60 * MINUTE) == []
    assert "Watch problem: the pull request has been unreadable for an hour" in only(world.run(2 * MINUTE))
    assert world.run(180 * MINUTE) == []
    world.github.intercept = None
    assert "alice" in only(world.run(16 * MINUTE))


def test_refused_token_is_told_even_after_an_outage_was(world):
    world.watch()
    outage(world)
    only(world.run(62 * MINUTE))
    outage(world, json_response({"message": "Bad credentials"}, 401))
    assert "refuses the token" in only(world.run(60 * MINUTE))


def test_waiting_for_a_rate_limit_is_no_outage(world):
    world.watch()
    outage(world, json_response({}, 429, {"Retry-After": "600"}))
    assert world.run(180 * MINUTE) == []


def test_sleep_between_two_failures_is_no_outage(world):
    world.watch()
    outage(world)
    world.run(61)
    world.sleep(9 * 3600)
    assert world.run(5 * MINUTE) == []


@pytest.mark.parametrize("asleep", [0, 9 * 3600])
@pytest.mark.parametrize("response", [None, json_response({}, 429, {"Retry-After": "30"})])
def test_last_read_is_tried_again(world, response, asleep):
    world.watch(lifetime="90s", interval=3600)
    outage(world, response)
    world.sleep(asleep)
    assert world.step(comment("c"), seconds=100) == []
    world.github.intercept = None
    message = only(world.run(3 * MINUTE))
    assert ("alice" in message, "Watch ended" in message, "Watch problem" in message) == (True, True, False)


def test_last_read_that_keeps_failing_is_told(world):
    world.watch(lifetime="90s")
    outage(world)
    message = only(world.step(comment("c"), seconds=12 * MINUTE))
    assert "Watch ended" in message
    assert "Watch problem: the last read failed" in message
    assert shown()["status"] == "expired"
    assert "502" in shown()["error"]


def test_reminder_outlasts_news_that_is_withdrawn(world):
    world.watch(remind="30m")
    world.step(op("thread", state="approval"), op("mergeable", value=False), seconds=40 * MINUTE)
    world.step(op("mergeable", value=True))
    assert "[t3poll] Reminder:" in only(world.step(op("thread", state="idle")))


def test_reminder_outlasts_news_that_is_rejected_and_then_withdrawn(world):
    world.watch(remind="70m", interval=3600)
    world.inbox.outcomes = [Uncertain("No answer.")] * 1000
    world.step(op("mergeable", value=False), seconds=80 * MINUTE)
    assert world.inbox.tries
    world.step(op("mergeable", value=True))
    world.inbox.outcomes = [Rejected("Refused.")]
    assert "[t3poll] Reminder:" in only(world.run(2 * MINUTE))


def test_reminder_behind_news_that_is_sent_starts_again(world):
    world.watch(remind="30m")
    world.step(op("thread", state="approval"), comment("c"), seconds=40 * MINUTE)
    assert "Reminder" not in only(world.step(op("thread", state="idle"), seconds=29 * MINUTE))
    assert "Reminder" in only(world.run(2 * MINUTE))
