import time
from pathlib import Path

import pytest

from t3poll.simulator.t3 import T3Simulator
from t3poll.simulator.t3.home import installed
from t3poll.support import clock
from t3poll.support.files import write_private


@pytest.fixture
def pass_time(monkeypatch):
    """Moves the clock of t3poll and of the simulator."""
    skipped = []
    monkeypatch.setattr(clock, "now", lambda: time.time() + sum(skipped))
    return skipped.append


@pytest.fixture
def protocol():
    return 1


@pytest.fixture
def simulator(protocol):
    with T3Simulator(protocol, now=lambda: clock.now()) as simulator:
        yield simulator


@pytest.fixture
def token_file(simulator, tmp_path, monkeypatch):
    """T3 is named by T3POLL_URL and T3POLL_TOKEN_FILE."""
    path = tmp_path / "my tokén"
    write_private(path, simulator.token)
    monkeypatch.setenv("T3POLL_URL", simulator.url)
    monkeypatch.setenv("T3POLL_TOKEN_FILE", str(path))
    return path


@pytest.fixture
def t3_home(simulator, home):
    """T3 runs from the usual home, and nothing names it."""
    with installed(simulator, Path.home() / ".t3") as t3_home:
        yield t3_home
