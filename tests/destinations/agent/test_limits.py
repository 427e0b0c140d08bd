"""Every loop that costs a turn has an end."""

from pathlib import Path

import psutil
import pytest

from t3poll.agents.child import is_alive
from t3poll.destinations.agent import turns
from t3poll.destinations.protocol import Accepted, Rejected, Uncertain
from t3poll.service.options import Choices
from t3poll.service.settings import change_settings
from t3poll.service.stop import stop
from t3poll.service.watch import register
from t3poll.support import clock
from t3poll.support.caller import Caller
from tests.destinations.agent.sessions import Claude, append, behave, calls, ended, go, hold, send, wake
from tests.waiting import until


def outcome_of(address, number, monkeypatch):
    """Of a wake that an open session takes, and that never shows in its history."""
    send(address, wake(number))
    until(lambda: not (held := hold(address)) or "being woken" not in held.reason)
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + 700)
    return until(lambda: not isinstance(outcome := send(address, wake(number)), Uncertain) and outcome)


def in_folder(name):
    session = Claude(name)
    session.folder = Path.home() / name
    session.folder.mkdir()
    session.transcript.write_text("")
    session.ran_in("default")
    return session.bind()


def test_open_session_with_no_history_gets_a_wake_once(inbox, impatient, monkeypatch):
    session = Claude()
    session.open(inbox.path)
    address = session.bind()
    session.transcript.unlink()
    assert outcome_of(address, 1, monkeypatch) == Accepted() and len(inbox.lines()) == 1


def test_wake_that_never_shows_is_sent_again_three_times_at_most(inbox, impatient, monkeypatch):
    session = Claude()
    session.open(inbox.path)
    address = session.bind()
    *missed, last = (outcome_of(address, number, monkeypatch) for number in range(4))
    assert last == Accepted() and "not sent again" in turns.outcome("c3")["summary"]
    assert all(isinstance(outcome, Rejected) and outcome.may_have_run for outcome in missed)


def test_wake_that_claude_held_and_dropped_cost_nothing(inbox, impatient, monkeypatch):
    session = Claude()
    session.open(inbox.path)
    append(session.transcript, {"type": "system", "timestamp": "9999", "content": "Held peer message."})
    outcome = outcome_of(session.bind(), 1, monkeypatch)
    assert isinstance(outcome, Rejected) and not outcome.may_have_run


def test_one_resumed_turn_runs_in_a_folder():
    behave("slow")
    first, second = Claude("one").bind(), Claude("two").bind()
    assert send(first) == Accepted()
    assert isinstance(send(second, wake(2)), Rejected), "both had passed `hold`"
    assert "same folder" in hold(second).reason and len(calls()) == 1
    go()
    ended()
    assert hold(second) is None


def test_at_most_max_turns_run_at_once():
    behave("slow")
    change_settings({"max_turns": 2})
    first, second, third = map(in_folder, ("one", "two", "three"))
    assert send(first) == send(second, wake(2)) == Accepted()
    assert isinstance(send(third, wake(3)), Rejected)
    assert "max_turns" in hold(third).reason and len(calls()) == 2
    go()
    ended()
    assert hold(third) is None


@pytest.fixture
def woken(world):
    """The CLI of a turn that a watch has started."""
    behave("slow")
    address = Claude().bind()
    register(world.pull.url, Choices(), Caller(), lambda _: address)
    send(address, wake(text=f"[t3poll] CI failed on {world.pull.url}"))
    return psutil.Process(calls()[0]["pid"])


def test_stop_names_a_running_turn_and_can_end_it(woken):
    assert "still running in claude:47b1" in stop(None, Path.cwd())["message"] and is_alive(woken)
    assert "Interrupted the turn in claude:47b1" in stop(None, Path.cwd(), interrupt=True)["message"]
    assert ended()["error"] == "The turn was stopped." and not is_alive(woken)


def test_agent_that_stops_its_own_watch_keeps_its_turn(woken, monkeypatch):
    monkeypatch.setenv("T3POLL_TURN", woken.environ()["T3POLL_TURN"])
    assert stop(None, Path.cwd(), interrupt=True)["message"] == "Stopped 1 watch."
    go()
    assert ended()["state"] == "finished"
