import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from t3poll.destinations.agent import delivery as agent_delivery
from t3poll.engine import consumer
from t3poll.engine.poller import Poller
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import open_ledger
from t3poll.sidebar import handover, server
from t3poll.simulator.github import GitHubSimulator
from tests.agents.support import install
from tests.programs import real_git
from tests.sidebar.project import Project
from tests.sidebar.window import Window, go

FAKE_CLAUDE = (Path(__file__).parent / "fake_claude.py").read_text()


@pytest.fixture
def folder(home):
    install("claude", FAKE_CLAUDE)
    (folder := Path.home() / "my projét").mkdir()
    return folder


@pytest.fixture
def open_window(folder, monkeypatch):
    monkeypatch.setattr(server, "_IDLE_TICK", 0.02)
    windows, threads = [], set(threading.enumerate())

    def open_window(folder=folder, **hello):
        windows.append(Window(folder, **hello))
        return windows[-1]

    yield open_window
    go()
    monkeypatch.setattr(handover, "GRACE", 0)
    for window in windows:
        window.close()
    for thread in set(threading.enumerate()) - threads:
        if not thread.daemon:  # A turn that was handed over.
            thread.join()


@pytest.fixture
def window(open_window):
    return open_window()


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
            yield Project(github, pull, ledger, poller)
