"""The MCP server, on stdio. The service loads with the first call, so the tools are listed at once."""

import json
import logging
import threading
import time
from contextlib import suppress
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from t3poll import __version__
from t3poll.mcp.tools import call, describe_tools
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError, explained
from t3poll.support.text import one_line

RESUME_EVERY = 5.0
INSTRUCTIONS = (
    "After you open a GitHub pull request or push to one, call `watch`, unless t3poll has told you that it "
    "is watched. Then end your turn and never poll: a message wakes you when CI or a reviewer has news."
)


async def _list_tools(ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=describe_tools())


async def _call_tool(
    ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    client = ctx.session.client_params
    arguments = params.arguments or {}
    session = arguments.get("session")

    def run() -> dict[str, Any]:
        with explained():
            caller = Caller(
                client=client.client_info.name if client else "",
                meta=dict(ctx.meta or {}),
                session=session if isinstance(session, str) else None,
            )
            return dict(call(params.name, arguments, caller))

    try:
        result = await run_sync(run, abandon_on_cancel=True)
    except Exception as error:
        if not isinstance(error, T3pollError):
            logging.getLogger(__name__).exception("%s failed", params.name)
            error = T3pollError(f"t3poll hit a bug ({type(error).__name__}).", "Its MCP log has the details.")
        return types.CallToolResult(
            content=[types.TextContent(text=one_line(str(error), 2000))], is_error=True
        )
    text = json.dumps(result, separators=(",", ":"), ensure_ascii=False)
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)


def _keep_consumer_running() -> None:
    time.sleep(0.2)  # The handshake goes first.
    from t3poll.service.resume import resume_if_ever_watched

    while True:
        # The next tool call meets the same fault, and says so to someone who can act.
        with suppress(T3pollError, OSError):
            resume_if_ever_watched()
        time.sleep(RESUME_EVERY)


async def _serve() -> None:
    server: Server[Any] = Server(
        "t3poll",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve() -> None:
    threading.Thread(target=_keep_consumer_running, daemon=True).start()
    anyio.run(_serve)
