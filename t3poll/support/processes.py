"""Running a program, and starting our own modules free of the caller's folder and lifetime."""

import errno
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from t3poll.support.environment import state_home
from t3poll.support.files import private_file

# Isolated mode also drops the user's site-packages, where `pip install --user` puts us.
_BOOT = """\
import os, runpy, sys
_, root, detach, *sys.argv = sys.argv
if detach == 'detach' and hasattr(os, 'fork') and os.fork(): os._exit(0)
if root not in sys.path: sys.path.insert(0, root)
runpy.run_module(sys.argv[0], run_name='__main__')""".replace("\n", r"\n")

_KEPT_VARIABLES = frozenset(
    {"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH"}
    | {"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"}
)


def run_program(
    command: Sequence[str],
    *,
    seconds: float,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """With no input and no window. An OSError means that it did not start, or a TimeoutError did not end."""
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(errno.ETIMEDOUT, f"it took over {seconds:g} s", command[0]) from None


def shell_line(words: Sequence[str]) -> str:
    """A command as this platform's shell takes it."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def module_command(module: str, *arguments: str, detach: bool = False) -> list[str]:
    """A command that runs `module` from this installation, never from a `tasks.py` lying around."""
    root = str(Path(__file__).parents[2])
    mode = "detach" if detach else "stay"
    return [sys.executable, "-I", "-c", f'exec("{_BOOT}")', root, mode, module, *arguments]


def bare_environment() -> dict[str, str]:
    """No secret and no setting of the caller's: work must not depend on who happened to start it."""
    kept = {name: value for name, value in os.environ.items() if name.upper() in _KEPT_VARIABLES}
    return kept | {"T3POLL_HOME": str(state_home())}


def start_detached(
    module: str, *arguments: str, log: Path, environment: Mapping[str, str] | None = None
) -> bool:
    """Start `module` out of reach of the caller's exit. True once it has called `report_ready`."""
    detached: dict[str, Any]
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        # With the fork in `_BOOT` this is a double fork: OpenCode kills what is only in a new session.
        detached = {"start_new_session": True}
    with private_file(log).open("ab") as errors:
        child = subprocess.Popen(
            module_command(module, *arguments, detach=True),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=log.parent,
            env=bare_environment() if environment is None else environment,
            **detached,
        )
    assert child.stdout
    with child.stdout:
        ready = bool(child.stdout.readline())
    if sys.platform != "win32":
        child.wait()
    return ready


def report_ready() -> None:
    """Release the `start_detached` that started this process, and let go of its pipe."""
    with suppress(OSError):  # The starter may have gone, which is no reason to stop.
        os.write(1, b"ready\n")
    os.dup2(2, 1)
