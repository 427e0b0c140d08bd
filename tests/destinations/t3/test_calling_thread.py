import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from t3poll.support.errors import T3pollError
from t3poll.t3 import descent, processes
from tests.programs import stand_in
from tests.t3.support import bind

pytestmark = pytest.mark.usefixtures("t3_home", "token_file")


@pytest.fixture
def turn(monkeypatch):
    """The simulator runs in this process, which then counts as a turn that T3 started in `folder`."""

    def begin(folder, **details):
        found = descent.Descent(psutil.Process().pid, Path.home() / folder)._replace(**details)
        monkeypatch.setattr(descent, "descent", lambda _: found)

    return begin


def add(simulator, name, folder, state="running"):
    simulator.add_thread(name, state, worktreePath=str(Path.home() / folder))


def calling_from(folder):
    try:
        return bind(folder=Path.home() / folder).name
    except T3pollError as error:
        assert "does not say which thread" in str(error)


def test_the_one_running_thread_in_the_folder_is_the_caller(simulator, turn):
    add(simulator, "project", "widgets")
    add(simulator, "resting", "widgets/trees/a", "idle")
    add(simulator, "failed", "widgets/trees/a", "error")
    add(simulator, "caller", "widgets/trees/a")
    turn("widgets/trees/a")
    assert calling_from("widgets/trees/a") == calling_from("widgets/trees/a/src") == "caller"
    assert calling_from("elsewhere") == "caller"


def test_thread_without_a_worktree_has_its_projects_folder(simulator, turn):
    thread = simulator.add_thread(state="running")
    turn("/home/user/widgets")
    assert calling_from("/home/user/widgets") == thread


@pytest.mark.parametrize("state", ["running", "approval", "starting"])
def test_two_threads_at_work_in_one_folder_are_not_told_apart(simulator, turn, state):
    add(simulator, "one", "a")
    add(simulator, "other", "a", state)
    turn("a")
    assert calling_from("a") is None


def test_agent_that_went_into_another_threads_folder_is_not_taken_for_that_thread(simulator, turn):
    add(simulator, "caller", "a")
    add(simulator, "other", "b")
    turn("a")
    assert calling_from("b") is None


@pytest.mark.parametrize("details", [None, {"is_terminal": True}, {"server_pid": 1}])
def test_caller_that_is_in_no_turn_of_that_t3_is_not_given_its_thread(simulator, turn, monkeypatch, details):
    monkeypatch.setattr(processes, "host", lambda _: None)
    add(simulator, "only", "a")
    if details:
        turn("a", **details)
    assert calling_from("a") is None


def test_t3s_terminal_is_told_from_its_turns(tmp_path):
    ask = "from t3poll.t3.descent import descent; import os; d = descent(os.environ); print(d.folder, d[2])"
    run = (
        "import os, subprocess\n"
        "for added in ({}, {'T3CODE_PROJECT_ROOT': '/widgets'}):\n"
        f"    subprocess.call({[sys.executable, '-c', ask]}, env=os.environ | added, cwd={str(tmp_path)!r})"
    )
    seen = subprocess.check_output([stand_in("app", run), tmp_path / "t3/dist/bin.mjs"], text=True)
    assert seen.splitlines() == [f"{tmp_path} False", f"{tmp_path} True"]
