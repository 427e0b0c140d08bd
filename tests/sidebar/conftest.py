from pathlib import Path

import pytest

from t3poll.sidebar import server
from tests.agents.support import install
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
    windows = []

    def open_window(folder=folder, **hello):
        windows.append(Window(folder, **hello))
        return windows[-1]

    yield open_window
    go()
    for window in windows:
        window.close()


@pytest.fixture
def window(open_window):
    return open_window()
