"""What the system says about a T3 server process. Importing this loads psutil."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from t3poll.support.environment import variable
from t3poll.support.system import system

_NATIVE = re.compile(r"[\\/]t3(\.exe)?$", re.IGNORECASE)
_SCRIPT = re.compile(r"[\\/](t3|apps[\\/]server)[\\/]dist[\\/]bin\.mjs$")
_DATABASE = re.compile(r"state(v\d+)?\.sqlite")

# Listing a process's open files is slow on Windows, and a server's home never changes.
_confirmed: set[tuple[psutil.Process, Path]] = set()


def own_command(executable: str, arguments: Sequence[str], folder: Path) -> tuple[str, ...] | None:
    """The words that run a server's own code as a CLI, or None if the process is not T3."""
    if _NATIVE.search(executable):
        return (executable,)
    for before, word in pairwise(["", *arguments]):
        if word.startswith("-"):
            continue
        # npm starts the script through a link named `t3`.
        if _SCRIPT.search(script := os.path.realpath(folder / word)):
            return (executable, script)
        if not before.startswith("-"):  # Else it may be an option's value, as in `--require FILE`.
            break
    return None


def matching_cli(own: tuple[str, ...] | None, home: Path) -> tuple[str, ...] | None:
    """Never a `t3` from PATH: another version would write its credential to another database."""
    launcher = home / "bin" / f"t3{system.SCRIPT_SUFFIX}"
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


def host(environ: Mapping[str, str]) -> psutil.Process | None:
    """The T3 server that this process descends from."""
    with suppress(psutil.Error, OSError):
        for ancestor in filter(command_of, psutil.Process().parents()):
            # A program that was given another user folder, as in a test, is meant to stand apart.
            if _environment(ancestor).get(system.HOME_VARIABLE) in (None, environ.get(system.HOME_VARIABLE)):
                return ancestor
    return None


def homes_of(process: psutil.Process) -> Iterator[Path]:
    """Where a server keeps its state, as far as the system tells."""
    with suppress(psutil.Error, OSError):
        if declared := _declared_home(process):
            yield declared
    with suppress(psutil.Error, OSError):
        for file in (Path(each.path) for each in process.open_files()):
            if file.parent.name == "userdata" and _DATABASE.fullmatch(file.name):
                yield file.parents[1].resolve()


def _keeps_state_in(process: psutil.Process, home: Path) -> bool:
    # Not by name: on macOS, case and the form of accents do not count.
    homes = filter(Path.is_dir, homes_of(process))
    if (process, home) in _confirmed or any(map(home.samefile, homes)):
        _confirmed.add((process, home))
        return True
    # With no home in sight, a T3 on the port that this home names is taken at the home's word.
    return not any(homes_of(process)) and command_of(process) is not None


def _declared_home(process: psutil.Process) -> Path | None:
    words = [part for word in process.cmdline() for part in re.split(r"(?<=^--base-dir)=", word)]
    environ = _environment(process)
    if "--base-dir" in words[:-1]:
        named = words[words.index("--base-dir") + 1]
    elif environ and "--bootstrap-fd" not in words:  # The desktop app hands the home over on that descriptor.
        named = variable("T3CODE_HOME", environ) or "~/.t3"
    else:
        return None
    if named.startswith("~"):
        named = environ.get(system.HOME_VARIABLE, str(Path.home())) + named[1:]
    return Path(process.cwd(), named).resolve()


def _environment(process: psutil.Process) -> Mapping[str, str]:
    """Empty if it is unknown. macOS withholds a protected program's by showing it so."""
    with suppress(psutil.Error, OSError):
        return process.environ()
    return {}
