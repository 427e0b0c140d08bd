"""A turn that t3poll runs, as others find it: by the mark in the environment of all that it starts."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from t3poll.agents import state_files, traces
from t3poll.agents.child import MARK, end_processes, tree_of
from t3poll.support import processes
from t3poll.support.files import read_private, write_private
from t3poll.support.system import system


class CallingTurn(NamedTuple):
    session: str  # PROVIDER:SESSION.
    environment: Mapping[str, str]  # Of its CLI, which may keep its own keys from what it starts.


class Guard:
    """Ends all that the turn started, unless the turn is seen to finish. Also if this process is killed."""

    def __init__(self) -> None:
        self.mark = os.urandom(12).hex()
        self.has_finished = False
        self._watcher: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> None:
        # Only our death ends its input with no line.
        self._watcher = subprocess.Popen(
            system.at_end_of_input(processes.module_command(__name__, self.mark)),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=processes.bare_environment(),
            **system.APART,
        )

    def note_session(self, name: str, cli: int) -> None:
        with suppress(OSError):  # A full disk is no reason to cut the agent off.
            write_private(_note(self.mark), f"{cli} {name}")

    def __exit__(self, *_: object) -> None:
        if not self.has_finished:
            end_processes(_marked(self.mark))
        _forget(self.mark)
        if self._watcher:
            self._watcher.communicate(b"\n")


def calling_turn(environ: Mapping[str, str]) -> CallingTurn | None:
    if re.fullmatch(r"\w+", mark := environ.get(MARK, "")):
        with suppress(psutil.Error, OSError):
            cli, _, session = read_private(_note(mark)).partition(" ")
            # macOS shows a protected program's as empty.
            return CallingTurn(session, psutil.Process(int(cli)).environ() or environ)
    return None


def end_turn_of(cli: int) -> None:
    """For a CLI that has outlived whatever followed it."""
    mark = None
    with suppress(psutil.Error, OSError):
        mark = psutil.Process(cli).environ().get(MARK)
    end_processes([*tree_of(cli), *(_marked(mark) if mark else [])])


def _marked(mark: str) -> list[psutil.Process]:
    """With their children, which may have been given another environment."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark:
                found += tree_of(process.pid)
    return list(dict.fromkeys(found))


def _note(mark: str) -> Path:
    return state_files.home() / "running" / mark


def _forget(mark: str) -> None:
    with suppress(OSError):
        _note(mark).unlink()


def end_abandoned_turn(mark: str) -> None:
    """Its CLI is found by its note too, since macOS may withhold the environment that holds the mark."""
    noted = []
    with suppress(OSError, ValueError):
        cli = int(read_private(_note(mark)).partition(" ")[0])
        noted = tree_of(cli) if traces.runs(cli, since=_note(mark).stat().st_mtime) else []
    end_processes([*noted, *_marked(mark)])
    _forget(mark)


if __name__ == "__main__":
    end_abandoned_turn(sys.argv[1])
