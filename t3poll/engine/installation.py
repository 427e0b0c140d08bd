"""A copy of t3poll as it is on disk now, which a long-lived process may no longer be running."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Installation(NamedTuple):
    python: str
    root: str  # The folder that holds `t3poll` and `tasks`.
    version: str
    written_at: int  # Of its newest module, in nanoseconds.
    checksum: int  # Of the modules' times and sizes, since `list` has no time to read them.

    def is_intact(self) -> bool:
        return _installation_at(self.python, self.root) == self


def own_installation() -> Installation | None:
    """The one that a consumer started from here would run. None if it was removed."""
    return _installation_at(sys.executable, str(Path(__file__).parents[2]))


def _installation_at(python: str, root: str) -> Installation | None:
    try:
        Path(python).stat()
        version = re.search(r'__version__ = "(.+)"', Path(root, "t3poll", "__init__.py").read_text("utf-8"))
        modules = [module for package in ("t3poll", "tasks") for module in _modules(f"{root}/{package}")]
    except OSError:
        return None
    return version and Installation(
        python=python,
        root=root,
        version=version[1],
        written_at=max(module.st_mtime_ns for module in modules),
        checksum=sum(module.st_mtime_ns + module.st_size for module in modules),
    )


def _modules(package: str) -> Iterator[os.stat_result]:
    entries = {entry.name: entry for entry in os.scandir(package)}
    if "__init__.py" in entries:
        for name, entry in entries.items():
            if name.startswith((".", "__pycache__")):
                continue
            if name.endswith(".py"):
                yield entry.stat()
            elif entry.is_dir():
                yield from _modules(entry.path)
