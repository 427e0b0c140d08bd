"""A scratch Windows: Wine, conda-forge's Python for Windows, and a virtual environment with the wheel."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

from proof.sandbox import CACHE, CHECKOUT, INSTALL_SECONDS, Sandbox, conda_package
from proof.windows.gaps import GAPS
from t3poll.support.locks import locked

PYTHON = "3.11"  # Later versions call functions that Wine 8 lacks.
SQLITE = "3.45.3"  # As old as that of python.org's 3.11, whose locks differ from today's.
_ENVIRONMENT = "my venv"
_WINE = Path("/usr/lib/wine")  # Debian's. Its `wine` command only complains that there is no 32-bit one.
# Debian's has no preloader, so a heap at a random address can take a page that Windows programs need.
_FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")

# Wheels built with Rust want this function, which Wine 8 has under an older name.
_RANDOM_LIBRARY = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def download() -> tuple[Path, Path]:
    """Python's folder, and one with the wheels of all dependencies. Each is fetched on first use."""
    if not (_WINE / "wine64").exists():
        sys.exit("This proof needs Debian's wine64 and binutils.")
    python = conda_package("python", PYTHON, platform="win-64").parent
    sqlite = conda_package("libsqlite", SQLITE, platform="win-64").parent
    wanted = hashlib.sha256((CHECKOUT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    wheels = CACHE / "windows" / wanted
    wheels.mkdir(parents=True, exist_ok=True)
    with locked(wheels.parent / "lock", patience=INSTALL_SECONDS):
        if not (wheels / "complete").exists():
            print("Downloading the dependencies' wheels for Windows", flush=True)
            # pip would judge markers such as `sys_platform` by this machine.
            listed = wheels / "requirements.txt"
            version, project = f"--python-version={PYTHON}", CHECKOUT / "pyproject.toml"
            _module(
                "uv pip compile -q --python-platform=windows --extra=test", version, "-o", listed, project
            )
            download = "pip download -qq --no-deps --only-binary=:all: --platform=win_amd64"
            _module(download, version, "-r", listed, "-d", wheels)
            (wheels / "complete").touch()
        if not (library := python / "bcryptprimitives.dll").exists():
            (exports := library.with_suffix(".def")).write_text(_RANDOM_LIBRARY)
            shutil.rmtree(python / "lib")  # It holds only pip, and Wine would take it for `Lib`.
            # An activated conda environment would have these on PATH.
            for needed in python.glob("Library/bin/*.dll"):
                shutil.copy(needed, python)
            subprocess.run(["ld", "-m", "i386pep", "--shared", "-e", "0", exports, "-o", library], check=True)
        shutil.copy(sqlite / "Library/bin/sqlite3.dll", python)
    return python, wheels


def build_wheel(folder: Path) -> None:
    _module("uv build -q --wheel --clear --out-dir", folder, CHECKOUT)


def _module(line: str, *words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *line.split(), *words], check=True)


class Windows:
    def __init__(self, sandbox: Sandbox) -> None:
        # In the default place, which a program that is given a bare environment finds too.
        self._drive = sandbox.home / ".wine" / "drive_c"
        self._environment = sandbox.environment(
            WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree=;mshtml=;winedbg.exe=d"
        )

    def __enter__(self) -> Self:
        (self._drive / "work").mkdir(parents=True)
        subprocess.run([_WINE / "wineserver64", "--persistent"], env=self._environment, check=True)
        self._run("winecfg", "-v", "win10")
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run([_WINE / "wineserver64", "--kill"], env=self._environment)

    def install(self, python: Path, *wheels: Path) -> None:
        """As a user would, with Windows' own pip. The tests come along, and the source does not."""
        self._run(python / "python.exe", "-m", "venv", rf"C:\{_ENVIRONMENT}")
        sources = [f"--find-links=Z:{folder}" for folder in wheels]
        self.run("python", "-m", "pip", "install", "-q", "--no-index", *sources, "t3poll[test]")
        for module, lines in GAPS.items():
            with (self._drive / _ENVIRONMENT / "Lib/site-packages" / module).open("a") as file:
                file.write(lines)
        for name in ("tests", "proof", "docs"):
            shutil.copytree(CHECKOUT / name, self._drive / "work" / name, ignore=lambda *_: ["__pycache__"])
        for name in ("pyproject.toml", "README.md", "CHANGELOG.md", "LICENSE"):
            shutil.copy(CHECKOUT / name, self._drive / "work")

    def run(self, command: str, *arguments: str, shown: bool = False) -> str:
        """The output of one of the virtual environment's commands. A failure ends the proof."""
        return self._run(rf"C:\{_ENVIRONMENT}\Scripts\{command}.exe", *arguments, shown=shown)

    def _run(self, *command: str | Path, shown: bool = False) -> str:
        # Python for Windows needs pipes. What Wine starts in passing keeps the one for errors open.
        process = subprocess.Popen(
            [*_FIXED_ADDRESSES, _WINE / "wine64", *command],
            env=self._environment,
            cwd=self._drive / "work",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert process.stdout
        os.set_blocking(process.stdout.fileno(), False)
        output, has_ended = "", False
        with process:
            while not has_ended:
                time.sleep(0.1)
                has_ended = process.poll() is not None
                output += (piece := (process.stdout.read() or b"").decode(errors="replace"))
                print(piece if shown else "", end="", flush=True)
        if process.returncode:
            sys.exit(f"FAILED  {' '.join(map(str, command))}\n{'' if shown else output}")
        return output
