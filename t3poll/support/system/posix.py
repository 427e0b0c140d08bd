"""Linux and macOS."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

assert sys.platform != "win32"

Result = TypeVar("Result")

HOME_VARIABLE = "HOME"
APPLICATION_DATA_VARIABLE: str | None = None  # Names the folder of programs' settings, in place of ~/.config.
NEEDED_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH")
SCRIPT_SUFFIX = ""
LOOK_PATIENCE = 0.0  # For how many seconds a lock must be seen held.

# Options of `subprocess`: for no window, and also to be out of reach of the terminal's Ctrl-C.
UNSEEN: dict[str, Any] = {}
APART: dict[str, Any] = {"start_new_session": True}

# It starts a program and leaves it to init. macOS's frameworks are not safe after a fork with no exec.
_ORPHAN = "import os, sys; os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)"


def make_private_folder(path: Path) -> None:
    path.mkdir(mode=0o700)


def create_private(path: Path) -> int:
    """A descriptor for writing to a file that did not exist."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def is_open_to_others(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o077)


def how_to_close(path: Path) -> str:
    return f"Run `chmod {700 if path.is_dir() else 600}` on it."


def when_free(operation: Callable[[], Result]) -> Result:
    """Open, replace or remove a file that another process may be using."""
    return operation()


def is_locked(file: IO[bytes]) -> bool:
    """Whether another process holds the lock that Rust's `File::lock` takes."""
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def send_locally(address: str, data: bytes, *, seconds: float) -> None:
    """To what Node.js listens on when it is given a path."""
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        connection.connect(address)
        connection.sendall(data)


def prepare_streams() -> None:
    """Make standard input and output fit for other programs to write and read. Here the locale does."""


def drop_typed_input() -> None:
    import termios

    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def program_at(path: Path) -> Path | None:
    """The file that runs when `path` is typed as a command."""
    return path if os.access(path, os.X_OK) and path.is_file() else None


def without_shell(program: str, find: Callable[[str], str | None]) -> list[str] | None:
    """Words that run `program` and hand it any arguments as they are. None if a shell must read them."""
    return [program]


def shell_line(words: Sequence[str]) -> str:
    import shlex

    return shlex.join(words)


def start_detached(command: Sequence[str], log: Path, environment: Mapping[str, str]) -> bool:
    """Start it beside `log`, out of reach of our exit. True once it has printed a line."""
    import subprocess

    # A new session is not enough: OpenCode ends all that descends from an MCP server.
    with (
        log.open("ab") as errors,
        subprocess.Popen(
            [sys.executable, "-IS", "-c", _ORPHAN, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=log.parent,
            env=environment,
            **APART,
        ) as parent,
    ):
        assert parent.stdout
        return bool(parent.stdout.readline())


def at_end_of_input(command: Sequence[str]) -> list[str]:
    """A command that runs `command` if its input ends without a line."""
    # A shell waits at a tenth of what Python would cost.
    return ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", *command]


def kill_group(leader: int) -> None:
    """What is left of a process that was started `APART`."""
    import signal

    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
