import os
import sys
from pathlib import Path

import pytest

KEPT_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The state folder. No test can find this machine's tokens, agent CLIs, `gh` or T3."""
    for name in list(os.environ):
        if name.upper() not in KEPT_VARIABLES and not name.startswith(("PYTEST_", "WINE")):
            monkeypatch.delenv(name)
    user, programs = tmp_path / "user", tmp_path / "bin"
    user.mkdir()
    programs.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("USERPROFILE", str(user))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("T3POLL_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(user)
    return tmp_path / "state"


@pytest.fixture(scope="session")
def t3poll_command():
    return str(Path(sys.executable).parent / "t3poll")


@pytest.fixture
def world(home):
    from tests.world import World

    with World() as world:
        yield world


@pytest.fixture
def stage(tmp_path):
    from tests.stage import Stage

    with Stage(tmp_path) as stage:
        yield stage
