"""The command that starts the MCP server, and the proof that it does."""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import t3poll
from t3poll.agents.adapter import OWN_TOOLS
from t3poll.support.errors import T3pollError
from t3poll.support.processes import bare_environment, find_program, module_command, run_program

DEADLINE = 60
_LOCATE = "import sys, t3poll; sys.exit(t3poll.__file__ != sys.argv[1])"


def server_command(runtime_path: Path | None) -> list[str]:
    """An agent starts it in a repository, which must not be able to supply its modules."""
    if runtime_path:
        if not (program := find_program(str(runtime_path))):
            raise T3pollError(
                f"{runtime_path} is not a program.", "Give --runtime-path a `t3poll` executable."
            )
        return [program, "mcp"]
    # uv and pipx tag their caches. uv also tags each environment itself, lasting or not.
    if cache := next((up for up in Path(sys.prefix).parents if (up / "CACHEDIR.TAG").exists()), None):
        raise T3pollError(
            f"This t3poll runs from a cache ({cache}), as under uvx or `pipx run`, and would vanish with it.",
            "Install it with `uv tool install` or `pipx install`, and run setup from there.",
        )
    isolated = [sys.executable, "-I"]
    if run_program([*isolated, "-c", _LOCATE, t3poll.__file__], seconds=60).returncode:
        return module_command("t3poll", "mcp")  # As after `pip install --user`.
    return [*isolated, "-m", "t3poll", "mcp"]


def check_server(command: Sequence[str]) -> None:
    """Start it as an agent would, to see that it serves the tools."""
    import anyio
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    async def tool_names(scratch: str) -> set[str]:
        # About as few variables as Codex leaves. An empty state folder has no watch to resume.
        server = StdioServerParameters(
            command=command[0],
            args=list(command[1:]),
            env=bare_environment() | {"T3POLL_HOME": scratch},
            cwd=scratch,
        )
        with Path(scratch, "stderr").open("w") as errors, anyio.fail_after(DEADLINE):
            async with Client(stdio_client(server, errors)) as client:
                return {tool.name for tool in (await client.list_tools()).tools}

    with TemporaryDirectory(prefix="t3poll-", ignore_cleanup_errors=True) as scratch:
        try:
            served = anyio.run(tool_names, scratch)
        except Exception as error:  # The SDK raises groups of whatever went wrong.
            cause = (
                f"took over {DEADLINE} s" if isinstance(error, TimeoutError) else "does not answer over MCP"
            )
            raise T3pollError(f"{command[0]} {cause}.", "Run `t3poll mcp` from there to see why.") from None
    if missing := [tool for tool in OWN_TOOLS if tool not in served]:
        raise T3pollError(f"{command[0]} lacks the tools {', '.join(missing)}.", "Use a current t3poll.")
