import gc

import click

from t3poll.cli.output import examples


@click.command("mcp", epilog=examples("mcp"))
def command() -> None:
    """Serve the tools to an agent, over MCP on stdio."""
    # Codex gives a server about a second. Loading the SDK makes many objects and no garbage.
    gc.disable()
    from t3poll.mcp.server import serve

    gc.freeze()
    gc.enable()
    serve()
