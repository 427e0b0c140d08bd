"""What all proofs share: real programs from npm, and a place to run them that reaches nothing else.

A proof's `main` installs what it needs, then calls `enter`. That runs the proof again from the top, inside.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from t3poll.support.locks import locked

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = CHECKOUT / ".cache"
SYSTEM_TOOLS = ("sh", "env", "git", "cat", "ls", "sleep", "uname", "dirname")
INSTALL_SECONDS = 3600  # How long to wait for another proof that is installing the same program.

_INSIDE = "PROOF_SCRATCH"

Value = TypeVar("Value")


def npm_package(name: str, version: str, *, run_scripts: bool = True) -> Path:
    """The folder of this version of the package, which is installed on first use."""
    prefix = CACHE / "npm" / f"{name.replace('/', '+')}@{version}"
    prefix.mkdir(parents=True, exist_ok=True)
    complete = prefix / "complete"
    with locked(prefix / "lock", patience=INSTALL_SECONDS):
        if not complete.exists():
            print(f"Installing {name}@{version}", flush=True)
            quietly = ["--no-save", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
            quietly += [] if run_scripts else ["--ignore-scripts"]
            subprocess.run(
                [_tool("npm"), "install", "--prefix", prefix, *quietly, f"{name}@{version}"], check=True
            )
            complete.touch()
    return prefix / "node_modules" / name


def conda_package(name: str, version: str, *, platform: str | None = None) -> Path:
    """The folder of this conda-forge package's programs, which is installed on first use."""
    prefix = CACHE / "conda" / "@".join(filter(None, (name, version, platform)))
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / "complete"
    with locked(prefix.parent / "lock", patience=INSTALL_SECONDS):
        if not complete.exists():
            print(f"Installing {name} {version}", flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            wanted = ["--override-channels", "--channel", "conda-forge", f"{name}={version}"]
            wanted += ["--platform", platform] if platform else []
            subprocess.run(
                [_tool("micromamba"), "create", "-qy", "--prefix", prefix, *wanted],
                env=os.environ | {"CONDA_OVERRIDE_WIN": "10"},  # The version that Windows' packages are told.
                check=True,
            )
            complete.touch()
    return prefix / "bin"


def install_node() -> Path:
    """For the programs that need a newer Node.js than many systems have."""
    return conda_package("nodejs", "22.22.3") / "node"


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    scratch: Path  # Removed when the proof ends.
    t3poll: Path  # The command under test.

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    @property
    def programs(self) -> Path:
        """All of PATH. It holds links to `SYSTEM_TOOLS`, and whatever a proof adds."""
        return self.scratch / "bin"

    def environment(self, **variables: str | Path) -> dict[str, str]:
        base = {"HOME": self.home, "PATH": self.programs, "TMPDIR": self.scratch, "LANG": "C.UTF-8"}
        return {name: str(value) for name, value in (base | variables).items()}

    def processes(self) -> list[psutil.Process]:
        """What the proof has started and still runs, detached or not."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                home = Path(process.environ().get("HOME", "/"))
                if process.pid != os.getpid() and home.is_relative_to(self.scratch):
                    found.append(process)
        return found


def options(description: str | None) -> argparse.ArgumentParser:
    """A parser to which a proof adds its own options."""
    parser = argparse.ArgumentParser(description=description)
    beside_python = Path(sys.executable).parent / "t3poll"
    parser.add_argument("--t3poll", type=Path, default=beside_python, help="the t3poll command to test")
    return parser


def is_inside() -> bool:
    return _INSIDE in os.environ


def enter(t3poll: Path, *, tools: tuple[str, ...] = ()) -> Sandbox:
    """Returns only inside: loopback for a network, a scratch home, and none of the caller's variables.

    `tools` are further programs of the system, such as `node`, to put on PATH there.
    """
    t3poll = t3poll.absolute()
    if scratch := os.environ.get(_INSIDE):
        return Sandbox(scratch=Path(scratch), t3poll=t3poll)
    if not t3poll.is_file():
        sys.exit(f"There is no t3poll at {t3poll}. Install the project, or pass --t3poll.")
    with tempfile.TemporaryDirectory(prefix="t3poll-proof-") as scratch:
        sandbox = Sandbox(scratch=Path(scratch).resolve(), t3poll=t3poll)
        sandbox.home.mkdir()
        sandbox.programs.mkdir()
        for name in (*SYSTEM_TOOLS, *tools):
            (sandbox.programs / name).symlink_to(_tool(name))
        unshare = [_tool("unshare"), "-nm" if os.getuid() == 0 else "-rnm"]
        with_loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', _tool("ip")]
        try:
            status = subprocess.call(
                [*unshare, *with_loopback, sys.executable, "-u", *sys.orig_argv[1:]],
                env=sandbox.environment(**{_INSIDE: sandbox.scratch}),
            )
        finally:
            left = sandbox.processes()
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(left, timeout=2)
    sys.exit(status)


def check(holds: object, claim: str, seen: object = None) -> None:
    """Print `claim`, and end the proof unless it holds."""
    if not holds:
        sys.exit(f"FAILED  {claim}" + ("" if seen is None else f"\n        saw: {seen}"))
    print(f"ok      {claim}")


def until(condition: Callable[[], Value | None], what: str, seconds: float = 90) -> Value:
    """Wait for `condition()` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"FAILED  waited {seconds:g} s for {what}")
        time.sleep(0.1)
    return result


def _tool(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    return found or sys.exit(f"The proofs need Linux, with `{name}` installed.")
