"""Programs for the scratch PATH, which start on every platform as the real ones do."""

import os
import shutil
import sys
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows only kills, and sends no signals")

_MACHINES_PATH = os.environ.get("PATH")  # Read before any test has replaced it.
_SHEBANG = f"#!{sys.executable} -ISXutf8\n"
_AS_ON_POSIX = """\
import sys
sys.argv[0] = sys.argv[0].removesuffix(".exe")
sys.stdout.reconfigure(newline="\\n")
sys.stderr.reconfigure(newline="\\n")
"""
# The lines of npm's batch file that say what it runs.
NPM_SHIM = r"""@ECHO off
SET dp0=%~dp0
IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)
endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\TARGET" %*
"""


def stand_in(name, source):
    """Make a program of Python `source`, which has the standard library alone, and return its path.

    A bare `name` goes on the scratch PATH. On Windows the file's name gains `.exe`.
    """
    path = Path(os.environ["PATH"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        path.write_text(_SHEBANG + source, encoding="utf-8")
        path.chmod(0o755)
        return path
    # As pip makes a command: a launcher, the interpreter's name, and a zip file to run.
    with ZipFile(archive := BytesIO(), "w") as zipped:
        zipped.writestr("__main__.py", _AS_ON_POSIX + source)
    shebang = _SHEBANG.replace(sys.executable, f'"{sys.executable}"').encode()
    path = path.with_name(f"{path.name}.exe")
    path.write_bytes(files("distlib").joinpath("t64.exe").read_bytes() + shebang + archive.getvalue())
    return path


def as_npm_installs(name, source):
    """As `stand_in`, behind what npm puts on PATH. On Windows that is a batch file, which runs `node`."""
    programs = Path(os.environ["PATH"])
    script = programs / "node_modules" / name
    if sys.platform != "win32":
        (programs / name).symlink_to(stand_in(script, source))
        return
    script.parent.mkdir(exist_ok=True)
    script.write_text(source, encoding="utf-8")
    stand_in("node", "import runpy; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')")
    (programs / name).write_text("#!/bin/sh\n")
    (programs / f"{name}.cmd").write_text(NPM_SHIM.replace("TARGET", rf"node_modules\{name}"))


def real_git():
    """Put this machine's git on the scratch PATH, without the `gh` that may lie beside it."""
    git = shutil.which("git", path=_MACHINES_PATH)
    if not git:
        pytest.skip("git is not installed")
    if sys.platform == "win32":  # A link needs a privilege there.
        return stand_in("git", f"import subprocess; sys.exit(subprocess.call([{git!r}, *sys.argv[1:]]))")
    (link := Path(os.environ["PATH"], "git")).symlink_to(git)
    return link
