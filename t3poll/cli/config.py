"""`t3poll config`."""

import json
import sys
import tomllib
from contextlib import suppress

import click

from t3poll import config
from t3poll.agents.settings import AgentSettings, ProviderSettings
from t3poll.cli.output import json_option, say, show, table
from t3poll.config import HIDDEN, Value
from t3poll.service.settings import change_settings
from t3poll.support.errors import T3pollError

_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def _reference() -> str:
    names: dict[str, str] = {}
    for key, setting in AgentSettings.catalogue().items():
        name = key.rpartition(".")[2]
        names[f"providers.NAME.{name}" if name in ProviderSettings.model_fields else key] = setting.about
    return "\b\nSettings:\n" + "\n".join(f"  {name:<32}{about}" for name, about in names.items())


@click.group("config", invoke_without_command=True, epilog=_reference())
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show or change the settings. The values of variables are hidden, unless you `get` one."""
    context.obj = as_json
    if context.invoked_subcommand:
        return
    values = {key: _masked(value) for key, value in AgentSettings.load().by_key().items()}

    def for_people(_: object) -> None:
        say(str(config.path()), dim=True)
        table(["Setting", "Value"], [(key, _written(value)) for key, value in values.items()])

    show(AgentSettings.parsed(values, "").model_dump(), as_json, for_people)


@command.command("path")
@json_option
def path(as_json: bool) -> None:
    """Print where the settings file is."""
    click.echo(json.dumps(str(config.path())) if _asked_for_json(as_json) else config.path())


@command.command("get")
@click.argument("key")
@json_option
def get(key: str, as_json: bool) -> None:
    """Print one setting."""
    key, variable = _split(key)
    if variable and variable not in _variables(key):
        raise T3pollError(f"{key} has no {variable}.")
    value = _variables(key)[variable] if variable else _masked(AgentSettings.load().by_key()[key])
    show(value, _asked_for_json(as_json), lambda _: say(_written(value)))


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("words", metavar="VALUE...", nargs=-1, required=True, type=click.UNPROCESSED)
@json_option
def set_(key: str, words: tuple[str, ...], as_json: bool) -> None:
    """Change one setting. A list takes several values.

    One variable is providers.NAME.environment.VARIABLE. The value `-` is read from stdin, which keeps a
    secret out of the command line.
    """
    if words == ("-",):
        hidden = sys.stdin.isatty()
        words = (click.prompt("Value", hide_input=True, err=True) if hidden else sys.stdin.read().strip(),)
    key, variable = _split(key)
    default = AgentSettings.known(key).default
    if isinstance(default, list) and not words[0].startswith("["):
        value: object = list(words)
    elif len(words) > 1:
        raise click.UsageError(f"{key} takes one value. Quote it if it has spaces.")
    elif variable:
        value = _variables(key) | {variable: words[0]}
    else:
        value = _typed(words[0], default)
    _change(key, value, as_json)


@command.command("unset")
@click.argument("key")
@json_option
def unset(key: str, as_json: bool) -> None:
    """Put one setting back to its default."""
    key, variable = _split(key)
    others = {name: text for name, text in _variables(key).items() if name != variable} if variable else {}
    _change(key, others or None, as_json)


def _change(key: str, value: object, as_json: bool) -> None:
    saved = _masked(change_settings({key: value}).by_key()[key])
    show(
        {key: saved},
        _asked_for_json(as_json),
        lambda _: say(f"{key} = {json.dumps(saved, ensure_ascii=False)}"),
    )


def _variables(key: str) -> dict[str, str]:
    variables = AgentSettings.load().by_key()[key]
    assert isinstance(variables, dict)
    return variables


def _asked_for_json(as_json: bool) -> bool:
    return as_json or bool(click.get_current_context().obj)


def _split(typed: str) -> tuple[str, str | None]:
    """A setting, and the variable that is named within it."""
    key, dot, variable = typed.strip().partition(".environment.")
    key = f"{key}.environment" if dot else key
    AgentSettings.known(key)
    return key, variable or None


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


def _masked(value: Value) -> Value:
    return dict.fromkeys(value, HIDDEN) if isinstance(value, dict) else value


def _written(value: Value) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={text}" for name, text in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
