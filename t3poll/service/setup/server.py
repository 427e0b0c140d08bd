"""The command that starts the MCP server."""

import shutil
import sys
from pathlib import Path

import t3poll
from t3poll.support.errors import T3pollError
from t3poll.support.processes import module_command, run_program

_LOCATE = "import sys, t3poll; sys.exit(t3poll.__file__ != sys.argv[1])"


def server_command(runtime_path: Path | None) -> list[str]:
    """An agent starts it in a repository, which must not be able to supply its modules."""
    if runtime_path:
        if not (program := shutil.which(str(runtime_path))):
            raise T3pollError(f"{runtime_path} is not a program. Give --runtime-path a `t3poll` executable.")
        return [program, "mcp"]
    # uv and pipx tag their caches. uv also tags each environment itself, lasting or not.
    if cache := next((up for up in Path(sys.prefix).parents if (up / "CACHEDIR.TAG").exists()), None):
        raise T3pollError(
            f"This t3poll runs from a cache ({cache}), as under uvx or `pipx run`, and would vanish with it. "
            "Install it with `uv tool install` or `pipx install`, and run setup from there."
        )
    isolated = [sys.executable, "-I"]
    if run_program([*isolated, "-c", _LOCATE, t3poll.__file__], seconds=60).returncode:
        return module_command("t3poll", "mcp")  # As after `pip install --user`.
    return [*isolated, "-m", "t3poll", "mcp"]
