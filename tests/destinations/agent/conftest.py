import pytest

from t3poll.destinations.agent import delivery
from tests.destinations.agent.sessions import Inbox, go


@pytest.fixture(autouse=True)
def no_fake_is_left_waiting(home):
    yield
    go()


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a loaded machine `send` would give up on a turn that is merely slow to start."""
    monkeypatch.setattr(delivery, "PATIENCE", 30)


@pytest.fixture
def impatient(patient, monkeypatch):
    monkeypatch.setattr(delivery, "PATIENCE", 0)
    monkeypatch.setattr(delivery, "_SECOND_LOOK", 0.01)


@pytest.fixture
def inbox():
    inbox = Inbox()
    yield inbox
    inbox.close()
