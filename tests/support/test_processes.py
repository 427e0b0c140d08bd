import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from t3poll.agents.child import is_alive
from t3poll.support import processes
from t3poll.support.processes import find_program, run_program, start_detached
from tests.programs import stand_in
from tests.waiting import until


def python(source, seconds=30):
    return run_program([sys.executable, "-S", "-c", source], seconds=seconds)


def test_program_gets_no_input_and_may_print_any_bytes():
    done = python(r"import os; os.write(1, os.read(0, 9) + b'\xc3\xa9\xff'); os._exit(3)")
    assert (done.returncode, done.stdout) == (3, "é\ufffd")


def test_program_that_hangs_is_ended_and_its_arguments_are_not_quoted():
    with pytest.raises(TimeoutError, match=r"it took over 0\.01 s") as failure:
        python("import time; time.sleep(600) # secret", seconds=0.01)
    assert "secret" not in str(failure.value)


def test_program_that_hangs_is_ended_with_what_it_started(monkeypatch):
    """On Windows a batch file's child would otherwise hold the pipes, and the caller, for ever."""
    waits = [sys.executable, "-IS", "-c", "import os, time; open(f'{os.getpid()}.pid', 'w'); time.sleep(60)"]
    started = []

    def time_is_up_once_it_runs(process, *arguments, **options):
        started.append(psutil.Process(int(until(lambda: list(Path().glob("*.pid")))[0].stem)))
        raise subprocess.TimeoutExpired(process.args, 1)

    monkeypatch.setattr(subprocess.Popen, "communicate", time_is_up_once_it_runs)
    with pytest.raises(TimeoutError):
        python(f"import subprocess; subprocess.call({waits})")
    until(lambda: not is_alive(started[0]), seconds=10)


def test_program_is_found_by_name_or_path_but_never_in_the_current_folder(monkeypatch):
    installed = stand_in("gh", "")
    stand_in(Path.cwd() / "gh", "")
    stand_in(Path.cwd() / "git", "")
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", os.environ["PATH"]]))
    for name in ("gh", str(installed), str(installed.with_suffix(""))):
        assert find_program(name) == str(installed)
    assert find_program("git") is None
    with pytest.raises(FileNotFoundError):
        run_program(["git"], seconds=30)


DAEMON = """\
import os, pathlib, time
pathlib.Path("pid").write_text(str(os.getpid()))
print(flush=True)
time.sleep(60)"""


def test_detached_process_is_a_program_of_its_own_that_descends_from_nobody(home, monkeypatch):
    command = [sys.executable, "-IS", "-c", DAEMON]
    monkeypatch.setattr(processes, "module_command", lambda module: command)
    assert start_detached("daemon", log=home / "log")
    daemon = psutil.Process(int((home / "pid").read_text()))
    try:
        assert daemon not in psutil.Process().children(recursive=True)
        assert daemon.cmdline()[1:] == command[1:]
    finally:
        daemon.kill()


def test_detached_process_that_fails_is_not_ready_and_leaves_its_reason(home):
    assert not start_detached("no_such_module", log=home / "log")
    assert "No module named no_such_module" in (home / "log").read_text()


@pytest.mark.skipif(sys.platform != "win32", reason="batch files are Windows'")
def test_unknown_batch_file_gets_no_argument_that_its_shell_would_act_on():
    Path(os.environ["PATH"], "tool.cmd").write_text("@echo %*\n")
    assert run_program(["tool", "plain"], seconds=30).stdout.strip() == "plain"
    with pytest.raises(OSError, match="batch file"):
        run_program(["tool", "a&echo>ran"], seconds=30)
