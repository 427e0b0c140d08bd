"""`t3poll config`. Its commands import the settings themselves, since `t3poll --help` loads this too."""

import json
import sys
import tomllib
from contextlib import suppress

import click

from t3poll.cli.output import examples, json_option, say, show, table

_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


class _Group(click.Group):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from t3poll.service.settings import reference

        with formatter.section("Settings"):
            formatter.write_dl(list(reference().items()), col_max=32)
        super().format_epilog(ctx, formatter)


@click.group(
    "config", epilog=examples("config set watch.mute ci-passed"), cls=_Group, invoke_without_command=True
)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show or change the settings. The values of variables are hidden, unless you `get` one."""
    context.obj = as_json
    if context.invoked_subcommand:
        return
    from t3poll import config
    from t3poll.service.settings import shown_settings

    settings = shown_settings()

    def for_people(_: object) -> None:
        say(str(config.path()), dim=True)
        table(["Setting", "Value"], [(key, _written(value)) for key, value in settings.by_key().items()])

    show(settings.model_dump(), as_json, for_people)


@command.command("path", epilog=examples("config path"))
@json_option
def path(as_json: bool) -> None:
    """Print where the settings file is."""
    from t3poll import config

    click.echo(json.dumps(str(config.path())) if _asked_for_json(as_json) else config.path())


@command.command("get", epilog=examples("config get max_turns"))
@click.argument("key")
@json_option
def get(key: str, as_json: bool) -> None:
    """Print one setting."""
    from t3poll.service.settings import SettingName

    value = SettingName(key).get()
    show(value, _asked_for_json(as_json), lambda _: say(_written(value)))


@command.command(
    "set",
    epilog=examples("config set providers.claude.arguments --model opus"),
    context_settings={"ignore_unknown_options": True},
)
@click.argument("key")
@click.argument("words", metavar="VALUE...", nargs=-1, required=True, type=click.UNPROCESSED)
@json_option
def set_(key: str, words: tuple[str, ...], as_json: bool) -> None:
    """Change one setting. A list takes several values.

    One variable is providers.NAME.environment.VARIABLE. The value `-` is read from stdin, which keeps a
    secret out of the command line.
    """
    from t3poll.service.settings import SettingName

    if words == ("-",):
        hidden = sys.stdin.isatty()
        words = (click.prompt("Value", hide_input=True, err=True) if hidden else sys.stdin.read().strip(),)
    name = SettingName(key)
    if isinstance(name.default, list) and not words[0].startswith("["):
        value: object = list(words)
    elif len(words) > 1:
        raise click.UsageError(f"{name.key} takes one value. Quote it if it has spaces.")
    else:
        value = _typed(words[0], name.default)
    _show_saved(name.key, name.change(value), as_json)


@command.command("unset", epilog=examples("config unset max_turns"))
@click.argument("key")
@json_option
def unset(key: str, as_json: bool) -> None:
    """Put one setting back to its default."""
    from t3poll.service.settings import SettingName

    name = SettingName(key)
    _show_saved(name.key, name.change(None), as_json)


def _show_saved(key: str, saved: object, as_json: bool) -> None:
    line = f"{key} = {json.dumps(saved, ensure_ascii=False)}"
    show({key: saved}, _asked_for_json(as_json), lambda _: say(line))


def _asked_for_json(as_json: bool) -> bool:
    return as_json or bool(click.get_current_context().obj)


def _typed(word: str, default: object) -> object:
    """What does not fit stays text, for the setting's own check to explain."""
    if isinstance(default, bool):
        return _SWITCHES.get(word.strip().lower(), word)
    if not isinstance(default, str):
        with suppress(ValueError):
            return json.loads(word)
        with suppress(ValueError):
            return tomllib.loads(f"value = {word}")["value"]
    return word


def _written(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={text}" for name, text in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
