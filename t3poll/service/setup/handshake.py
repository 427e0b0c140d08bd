"""Starting a registered command as an agent would, to see that it serves the tools."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from t3poll.mcp.tools import TOOLS
from t3poll.support.errors import T3pollError
from t3poll.support.processes import bare_environment

DEADLINE = 60


def check_server(command: Sequence[str]) -> None:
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
            raise T3pollError(f"{command[0]} {cause}. Run `t3poll mcp` from there to see why.") from None
    if missing := [tool["name"] for tool in TOOLS if tool["name"] not in served]:
        raise T3pollError(f"{command[0]} lacks the tools {', '.join(missing)}. Use a current t3poll.")
