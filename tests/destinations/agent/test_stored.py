"""What version 0.1.0 stored of a session, as it wrote it."""

import json
from dataclasses import replace

import pytest

from t3poll.destinations import registry
from t3poll.destinations.agent import turns
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.locks import locked
from tests.destinations.agent.sessions import Claude, hold

ROUTE = {"session": "s1", "folder": "/project", "mode": "default", "host": None, "launch": "0a1b.json"}
TURN = {
    "command_id": "c1",
    "name": "claude:s1",
    "route": ROUTE,
    "text": "t",
    "marker": "m",
    "started_at": 1,
    "state": "running",
    "posted_to": None,
    "sent_at": 1,
    "missed_at": None,
    "cli": None,
    "mode": "default",
    "ended_at": None,
    "error": None,
    "denied": [],
    "usage": None,
    "cost": None,
}


def store(turn):
    write_private(turns.folder("c1") / "turn.json", json.dumps(turn))


def test_turn_is_followed_while_the_older_version_runs_it():
    store(TURN)
    with locked(turns.lock_of("c1")):
        assert registry.turn_of("c1")["summary"] == "The turn is running."
        store(TURN | {"state": "finished", "ended_at": 2, "denied": [{"tool": "Bash", "detail": "git push"}]})
    assert registry.turn_of("c1")["summary"] == "The turn finished, with 1 tool call denied (Bash)."


def test_wakes_that_the_sidebar_held_stay_held():
    address = replace(Claude().bind(), route=ROUTE | {"launch": "withdrawn"})
    assert "The sidebar could not start the agent" in hold(address).reason


def test_route_from_a_newer_version_is_not_followed():
    address = replace(Claude().bind(), route=ROUTE | {"format": 99})
    with pytest.raises(T3pollError, match="A newer t3poll"):
        hold(address)
