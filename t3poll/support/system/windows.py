"""Windows. `posix` explains each name."""

import io
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

assert sys.platform == "win32"

import msvcrt  # noqa: E402

Result = TypeVar("Result")

HOME_VARIABLE = "USERPROFILE"
APPLICATION_DATA_VARIABLE: str | None = "APPDATA"
NEEDED_VARIABLES = (
    "PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "PROGRAMDATA", "PROGRAMFILES",
    "USERNAME", "USERPROFILE", "HOME", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "LANG",
)  # fmt: skip
SCRIPT_SUFFIX = ".cmd"
LOOK_PATIENCE = 0.05  # With the SQLite of Python 3.11 and 3.12, one look shuts out another for an instant.

_CREATE_NO_WINDOW = 0x0800_0000  # The process gets a hidden console of its own.
UNSEEN: dict[str, Any] = {"creationflags": _CREATE_NO_WINDOW}
APART = UNSEEN

_BATCH_SUFFIXES = (".cmd", ".bat")
_PROGRAM_SUFFIXES = (".exe", ".com", *_BATCH_SUFFIXES)
_SHARING_PATIENCE = 3.0

# It exits once the program has printed a line, so that the program is in nobody's tree of processes.
_ORPHAN = f"""\
import subprocess, sys
sys.stderr = log = open(sys.argv[1], "a")
streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
child = subprocess.Popen(sys.argv[2:], creationflags={_CREATE_NO_WINDOW}, **streams)
sys.exit(not child.stdout.readline())"""
_AT_END_OF_INPUT = "import subprocess, sys; sys.stdin.readline() or subprocess.call(sys.argv[1:])"
# A virtual environment's python.exe is only a launcher of this one.
_BARE_PYTHON = (getattr(sys, "_base_executable", sys.executable), "-IS", "-c")


def make_private_folder(path: Path) -> None:
    from t3poll.support.system import access_lists

    access_lists.make_folder(path)


def create_private(path: Path) -> int:
    from t3poll.support.system import access_lists

    return msvcrt.open_osfhandle(access_lists.create_file(path), os.O_WRONLY | os.O_NOINHERIT)


def is_open_to_others(path: Path) -> bool:
    from t3poll.support.system import access_lists

    return access_lists.admits_others(path)


def how_to_close(path: Path) -> str:
    inherited = "(OI)(CI)" if path.is_dir() else ""
    return f'Run `icacls "{path}" /inheritance:r /grant:r "{os.getlogin()}:{inherited}F"`.'


def when_free(operation: Callable[[], Result]) -> Result:
    # An open file can be neither replaced nor removed, and one that is being replaced cannot be opened.
    deadline = time.monotonic() + _SHARING_PATIENCE
    while True:
        try:
            return operation()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def is_locked(file: IO[bytes]) -> bool:
    from ctypes.wintypes import DWORD, HANDLE

    from t3poll.support.system.win32 import kernel32

    handle, at_start, shared_and_at_once = HANDLE(msvcrt.get_osfhandle(file.fileno())), (DWORD * 8)(), 1
    if not kernel32.LockFileEx(handle, shared_and_at_once, 0, 1, 0, at_start):
        return True
    kernel32.UnlockFileEx(handle, 0, 1, 0, at_start)  # Closing the file would release it only in time.
    return False


def send_locally(address: str, data: bytes, *, seconds: float) -> None:
    from t3poll.support.system.win32 import kernel32

    # A named pipe is busy until its server is ready for the next client.
    kernel32.WaitNamedPipeW(address, round(seconds * 1000))
    with os.fdopen(os.open(address, os.O_WRONLY | os.O_BINARY), "wb") as pipe:
        pipe.write(data)


def prepare_streams() -> None:
    # A pipe would be in the old code page, which lacks most characters, and agents read UTF-8.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def drop_typed_input() -> None:
    while msvcrt.kbhit():
        msvcrt.getwch()


def program_at(path: Path) -> Path | None:
    # Beside `codex.cmd`, npm puts a shell script with no suffix, which Windows cannot run.
    suffixes = ("",) if path.suffix.lower() in _PROGRAM_SUFFIXES else _PROGRAM_SUFFIXES
    candidates = (Path(f"{path}{suffix}") for suffix in suffixes)
    return next((file for file in candidates if os.access(file, os.F_OK) and not file.is_dir()), None)


def without_shell(program: str, find: Callable[[str], str | None]) -> list[str] | None:
    from t3poll.support.system.npm_shims import command_behind

    return command_behind(Path(program), find) if program.lower().endswith(_BATCH_SUFFIXES) else [program]


def shell_line(words: Sequence[str]) -> str:
    import subprocess

    return subprocess.list2cmdline(words)


def start_detached(command: Sequence[str], log: Path, environment: Mapping[str, str]) -> bool:
    from t3poll.support.system.jobs import run_outside_jobs

    return run_outside_jobs([*_BARE_PYTHON, _ORPHAN, str(log), *command], log.parent, environment) == 0


def at_end_of_input(command: Sequence[str]) -> list[str]:
    return [*_BARE_PYTHON, _AT_END_OF_INPUT, *command]


def kill_group(leader: int) -> None:
    """Windows has no such groups."""
