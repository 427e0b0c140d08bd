"""The command line. Each command is a module with a `command`, loaded only when it runs."""

import sys
from importlib import import_module

import click

from t3poll import __version__
from t3poll.support.errors import T3pollError, explained
from t3poll.support.system import system
from t3poll.support.text import one_line

GROUPS = {
    "Every day": ("list", "watch", "status", "wait", "wake", "stop", "log"),
    "Setting up": ("demo", "setup", "doctor", "config"),
    "Chatting with an agent": ("chat", "sidebar"),
    "For other programs": ("mcp", "hook", "webhook", "queue"),
}
COMMANDS = [name for names in GROUPS.values() for name in names]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"t3poll.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self._summary(ctx, name)) for name in names])

    def _summary(self, ctx: click.Context, name: str) -> str:
        command = self.get_command(ctx, name)
        assert command
        return command.get_short_help_str(limit=200)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`t3poll COMMAND --help` has its options and an example.",
)
@click.version_option(__version__, message="t3poll %(version)s")
def cli() -> None:
    """Watch a GitHub pull request and wake the coding agent that owns it."""


def _command_first(arguments: list[str]) -> list[str]:
    """Flags may stand before the command, as in `t3poll --json list`."""
    if arguments[0].startswith("-"):
        for index, word in enumerate(arguments):
            if word in COMMANDS:
                return [word, *arguments[:index], *arguments[index + 1 :]]
    return arguments


def main() -> None:
    system.prepare_streams()
    try:
        with explained():
            sys.exit(cli(_command_first(sys.argv[1:] or ["--help"]), "t3poll", standalone_mode=False))
    except click.UsageError as error:
        failure = (
            f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 't3poll'} --help`."
        )
    except (T3pollError, click.ClickException) as error:
        failure = str(error)
    except click.Abort:
        sys.exit(130)
    click.echo(f"t3poll: {one_line(failure, 2000)}", err=True)
    sys.exit(1)
