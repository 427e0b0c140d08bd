"""The folder that the editor has open: its files, a selection in one, and its activated environment."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from t3poll.agents.availability import survey
from t3poll.agents.registry import PROVIDERS, adapter_for
from t3poll.agents.settings import AgentSettings
from t3poll.support.environment import activated_prefix

_NAMED_PLACE = re.compile(r"(.+?)(?:(?::|#L)(\d{1,9})(?:[:-]L?\d+)?|::[\w:\[\]-]+)?")
_LONGEST_PATH = 500


class Place(NamedTuple):
    path: Path
    line: int


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def place(self, named: str) -> Place | None:
        """Where `src/a.py`, `src/a.py:12` or `src/a.py#L12` is, if that is a file of this folder."""
        if len(named) > _LONGEST_PATH or not (found := _NAMED_PLACE.fullmatch(named)):
            return None
        path = Path(os.path.normpath(self.folder / found[1]))
        # By its name first, since on Windows a look at \\host\file would contact that host.
        with suppress(OSError, ValueError):
            is_inside = path.is_relative_to(self.folder) and path.is_file()
            if is_inside and path.resolve().is_relative_to(self.folder.resolve()):
                return Place(path, int(found[2] or 1))
        return None

    def shortened(self, path: str) -> str:
        """A sidebar has room only for the start of a path."""
        return path.removeprefix(f"{self.folder}{os.sep}")

    def quoted(self, text: str, *, path: str, language: str, first: int, last: int) -> str:
        """Some lines of a file, as part of a message."""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        lines = [fence + language, *re.split(r"\r?\n", text.rstrip()), fence]
        # Claude Code reads the file `@path` into the prompt unasked, except from a quotation.
        margin = "> " if re.search(r"(^|\s)@\S", text) else ""
        place = f"{self.shortened(path)}:{first}" + (f"-{last}" if last > first else "")
        return "\n".join([f"`{place}`", *(margin + line for line in lines)])


def with_activated_environment(settings: AgentSettings, environ: Mapping[str, str]) -> AgentSettings:
    """The extension takes the project's environment off t3poll's PATH. The agent's commands get it back."""
    if not (prefix := activated_prefix(environ)):
        return settings
    entries = environ.get("PATH", "").split(os.pathsep)
    folders = (prefix / name for name in ("bin", "Scripts"))
    withheld = [str(path) for path in folders if path.is_dir() and str(path) not in entries]
    if not withheld:
        return settings
    # A CLI may look these up by name: its interpreter, its MCP server, and through that any CLI.
    guarded = {"node", "t3poll", *(adapter_for(name).program for name in PROVIDERS)}
    goes_last = any(file.stem.lower() in guarded for entry in withheld for file in Path(entry).iterdir())
    path = os.pathsep.join([*entries, *withheld] if goes_last else [*withheld, *entries])
    pinned = {
        found.provider: {"binary": found.program, "environment": {"PATH": path}}
        for found in survey(settings, environ)
        if found.program and "PATH" not in settings.provider(found.provider).environment
    }
    return settings.overlaid({"providers": pinned}, "The activated environment")
