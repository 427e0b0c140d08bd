"""`t3poll sidebar`."""

import sys
from pathlib import Path

import click

from t3poll.cli.output import examples, json_option, say, show


@click.group("sidebar", epilog=examples("sidebar install"))
def command() -> None:
    """The chat sidebar for VS Code, Cursor and code-server."""


@command.command("build", epilog=examples("sidebar build --out t3poll.vsix"))
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    default="t3poll.vsix",
    help="Where to write it. [t3poll.vsix]",
)
@json_option
def build(out: Path, as_json: bool) -> None:
    """Write the extension as a VSIX file."""
    from t3poll.sidebar import vsix

    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(vsix.build())
    show({"vsix": str(out.absolute())}, as_json, lambda _: say(f"Wrote {out}."))


@command.command("install", epilog=examples("sidebar install --editor cursor"))
@click.option("--editor", metavar="COMMAND", help="code, cursor, code-server or a path. [the one on PATH]")
@click.argument("arguments", metavar="[-- EDITOR ARGUMENTS]", nargs=-1)
@json_option
def install(editor: str | None, arguments: tuple[str, ...], as_json: bool) -> None:
    """Install the extension with the editor's own command."""
    from t3poll.sidebar import editors

    program = editors.find(editor)
    editors.install(program, arguments)
    message = f"Installed with {program}. Reload the editor's window, and open t3poll in the activity bar."
    if (own := Path(sys.argv[0]).absolute()).stem == "t3poll":
        message += f' If the editor does not find t3poll, set "t3poll.path" to {own}.'
    show({"editor": program, "message": message}, as_json, lambda _: say(message))


@command.command("serve", epilog=examples("sidebar serve"), hidden=True)
def serve() -> None:
    """Serve the extension over stdin and stdout."""
    from t3poll.sidebar.server import serve

    serve()
