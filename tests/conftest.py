import gc
import os

import pytest

KEPT_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH")


def pytest_collection_modifyitems(items):
    """Spread the tests that wait among those that compute, and early, so that no core idles."""
    waits = [item for item in items if "stage" in item.fixturenames or item.get_closest_marker("real_time")]
    places = {item: number for number, item in enumerate(items)}
    places |= {item: 0.6 * len(items) * number / len(waits) for number, item in enumerate(reversed(waits))}
    items.sort(key=places.get)
    gc.freeze()  # Or each full collection would walk through every module and test again.


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The state folder. No test can find this machine's tokens, agent CLIs, `gh` or T3."""
    for name in list(os.environ):
        if name.upper() not in KEPT_VARIABLES and not name.startswith("PYTEST_"):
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


@pytest.fixture
def t3poll_command():
    from tests.stage import INSTALLED

    return str(INSTALLED)


@pytest.fixture
def world(home, request):
    from tests.shortcut import shortcut_to
    from tests.world import World

    with World() as world:
        if not request.node.get_closest_marker("over_http"):
            world.enter_context(shortcut_to(world.github))
        yield world


@pytest.fixture
def stage(tmp_path):
    from tests.stage import Stage

    with Stage(tmp_path) as stage:
        yield stage
