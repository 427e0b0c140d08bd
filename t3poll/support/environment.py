"""What the environment decides."""

import os
from collections.abc import Mapping
from pathlib import Path


def variable(name: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """A variable's value without the space that pasting leaves. Empty counts as unset."""
    return environ.get(name, "").strip() or None


def path_variable(name: str, environ: Mapping[str, str] = os.environ) -> Path | None:
    # MCP configuration files pass `~` on unexpanded, and the consumer runs in another folder.
    value = variable(name, environ)
    return Path(value).expanduser().absolute() if value else None


def state_home() -> Path:
    return path_variable("T3POLL_HOME") or Path.home() / ".local" / "share" / "t3poll"


def activated_prefix(environ: Mapping[str, str]) -> Path | None:
    """The folder of the Python environment that the user has activated."""
    return path_variable("VIRTUAL_ENV", environ) or path_variable("CONDA_PREFIX", environ)
