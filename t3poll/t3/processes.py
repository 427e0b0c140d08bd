"""What the system says about a T3 server process. Importing this loads psutil."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from t3poll.support.environment import variable

_NATIVE = re.compile(r"[\\/]t3(\.exe)?$", re.IGNORECASE)
_SCRIPT = re.compile(r"[\\/](t3|apps[\\/]server)[\\/]dist[\\/]bin\.mjs$")
_DATABASE = re.compile(r"state(v\d+)?\.sqlite")
_HOME_VARIABLE = "USERPROFILE" if sys.platform == "win32" else "HOME"

# Listing a process's open files is slow on Windows, and a server's home never changes.
_confirmed: set[tuple[psutil.Process, Path]] = set()


def own_command(executable: str, arguments: Sequence[str], folder: Path) -> tuple[str, ...] | None:
    """The words that run a server's own code as a CLI, or None if the process is not T3."""
    if _NATIVE.search(executable):
        return (executable,)
    script = next((word for word in arguments if not word.startswith("-")), None)
    # npm starts the script through a link named `t3`.
    if script and _SCRIPT.search(script := os.path.realpath(folder / script)):
        return (executable, script)
    return None


def matching_cli(own: tuple[str, ...] | None, home: Path) -> tuple[str, ...] | None:
    """Never a `t3` from PATH: another version would write its credential to another database."""
    launcher = home / "bin" / ("t3.cmd" if sys.platform == "win32" else "t3")
    if (own is None or ".asar" in own[-1]) and launcher.is_file():
        return (str(launcher),)
    return own


def serving(pid: int, home: Path, port: int) -> psutil.Process | None:
    """The process, if it is this user's, listens on `port` and keeps its state in `home`."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if (
            process.username() == psutil.Process().username()
            and any(
                each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port
                for each in process.net_connections("tcp")
            )
            and _keeps_state_in(process, home)
        ):
            return process
    return None


def command_of(process: psutil.Process) -> tuple[str, ...] | None:
    try:
        return own_command(process.exe(), process.cmdline()[1:], Path(process.cwd()))
    except (psutil.Error, OSError):
        return None


def host_home(environ: Mapping[str, str]) -> Path | None:
    """The home of the T3 server that this process descends from."""
    with suppress(psutil.Error, OSError):
        for ancestor in psutil.Process().parents():
            # A program that was given another user folder, as in a test, is meant to stand apart.
            if command_of(ancestor) and ancestor.environ().get(_HOME_VARIABLE) == environ.get(_HOME_VARIABLE):
                return _declared_home(ancestor) or next(iter(_open_homes(ancestor)), None)
    return None


def _keeps_state_in(process: psutil.Process, home: Path) -> bool:
    if (process, home) in _confirmed or home == _declared_home(process) or home in _open_homes(process):
        _confirmed.add((process, home))
        return True
    return False


def _declared_home(process: psutil.Process) -> Path | None:
    words = [part for word in process.cmdline() for part in re.split(r"(?<=^--base-dir)=", word)]
    if "--bootstrap-fd" in words:  # The desktop app hands the home over on that descriptor.
        return None
    environ = process.environ()
    named = words[words.index("--base-dir") + 1] if "--base-dir" in words[:-1] else None
    named = named or variable("T3CODE_HOME", environ) or "~/.t3"
    if named.startswith("~"):
        named = environ.get(_HOME_VARIABLE, str(Path.home())) + named[1:]
    return Path(process.cwd(), named).resolve()


def _open_homes(process: psutil.Process) -> list[Path]:
    files = (Path(each.path) for each in process.open_files())
    return [
        file.parents[1] for file in files if file.parent.name == "userdata" and _DATABASE.fullmatch(file.name)
    ]
