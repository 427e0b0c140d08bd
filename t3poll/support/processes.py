"""Running a program, and starting our own modules free of the caller's folder and lifetime."""

import errno
import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from t3poll.support.environment import state_home
from t3poll.support.files import private_file
from t3poll.support.system import system

# Isolated mode also drops the user's site-packages, where `pip install --user` puts us.
_BOOT = """\
import runpy, sys
_, root, *sys.argv = sys.argv
if root not in sys.path: sys.path.insert(0, root)
runpy.run_module(sys.argv[0], run_name='__main__')""".replace("\n", r"\n")

_FOR_A_SHELL = re.compile(r"[%&|<>^\r\n]")


def find_program(name: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """The program at this absolute path, or of this name on PATH. Links stay, since upgrades move them."""
    # The current folder, or a relative entry on PATH, would let the open repository supply the program.
    wanted = Path(name).expanduser()
    places = [wanted, *(Path(folder, wanted) for folder in os.get_exec_path(environ))]
    found = (system.program_at(place) for place in places if place.is_absolute())
    return next((str(program) for program in found if program), None)


def takes_any_text(program: str, environ: Mapping[str, str]) -> bool:
    """False for a batch file whose arguments cmd.exe must read."""
    return system.without_shell(program, partial(find_program, environ=environ)) is not None


def startable(command: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """`command` for `subprocess`, such that the program gets its arguments as they are."""
    name, *arguments = command
    if not (program := name if Path(name).is_absolute() else find_program(name, environ)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    words = system.without_shell(program, partial(find_program, environ=environ))
    if not words and _FOR_A_SHELL.search(" ".join([program, *arguments])):
        cause = "it is a batch file, and cmd.exe would act on a line break or one of %&|<>^ in its command"
        raise OSError(errno.EINVAL, cause, program)
    return [*(words or [program]), *arguments]


def run_program(
    command: Sequence[str],
    *,
    seconds: float,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    stdin: str = "",
) -> subprocess.CompletedProcess[str]:
    """With no window. An OSError means that it did not start, or a TimeoutError did not end."""
    with ExitStack() as pipes:
        program = subprocess.Popen(
            startable(command, os.environ if environment is None else environment),
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            **system.UNSEEN,
        )
        pipes.enter_context(program)
        try:
            output = program.communicate(stdin, timeout=seconds)
        except BaseException as error:
            _kill_tree(program.pid)
            program.wait()
            # On Windows, closing them waits for any process that has escaped the kill and holds them.
            threading.Thread(target=pipes.pop_all().close, daemon=True).start()
            if isinstance(error, subprocess.TimeoutExpired):
                raise TimeoutError(errno.ETIMEDOUT, f"it took over {seconds:g} s", command[0]) from None
            raise
    return subprocess.CompletedProcess(program.args, program.returncode, *output)


def _kill_tree(pid: int) -> None:
    """A script's or a launcher's child would live on."""
    import psutil

    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def module_command(module: str, *arguments: str) -> list[str]:
    """A command that runs `module` from this installation, never from a `tasks.py` lying around."""
    root = str(Path(__file__).parents[2])
    return [sys.executable, "-I", "-c", f'exec("{_BOOT}")', root, module, *arguments]


def bare_environment() -> dict[str, str]:
    """No secret and no setting of the caller's: work must not depend on who happened to start it."""
    kept = {name: value for name, value in os.environ.items() if name in system.NEEDED_VARIABLES}
    return kept | {"T3POLL_HOME": str(state_home())}


def start_detached(
    module: str, *arguments: str, log: Path, environment: Mapping[str, str] | None = None
) -> bool:
    """Start `module` out of reach of the caller's exit. True once it has called `report_ready`."""
    environment = bare_environment() if environment is None else environment
    return system.start_detached(module_command(module, *arguments), private_file(log), environment)


def report_ready() -> None:
    """Release the `start_detached` that started this process, and let go of its pipe."""
    with suppress(OSError):  # The starter may have gone, which is no reason to stop.
        os.write(1, b"ready\n")
    os.dup2(2, 1)
