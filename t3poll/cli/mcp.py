import gc

import click


@click.command("mcp")
def command() -> None:
    """Serve the tools to an agent, over MCP on stdio."""
    # Codex gives a server about a second. Loading the SDK makes many objects and no garbage.
    gc.disable()
    from t3poll.mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()
