"""The settings file, `config.toml` in the state folder. It is the same tree as TOML and as JSON."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text, write_private
from t3poll.support.locks import locked
from t3poll.support.text import one_line

SIZE_LIMIT = 1_000_000


class _Unfit(Exception):
    """What a setting must be. It never repeats the value, which may be a secret."""


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise _Unfit("true or false, without quotes")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise _Unfit("text in quotes")
    if re.search(r"[\x00-\x1f]", value.strip()):
        raise _Unfit("one line of text (put a path with backslashes in single quotes)")
    return value.strip()


def _provider(value: object) -> str:
    if (name := _text(value).lower()) and name not in PROVIDERS:
        raise _Unfit(f"one of {', '.join(PROVIDERS)}")
    return name


def _path(value: object) -> str:
    # A relative path would let whichever repository is open choose what runs.
    if (text := _text(value)) and not (text.startswith(("~/", "~\\")) or Path(text).is_absolute()):
        raise _Unfit("an absolute path, or one that starts with ~/")
    return text


def _program(value: object) -> str:
    return text if re.fullmatch(r"[\w.+-]*", text := _text(value)) else _path(text)


def _url(value: object) -> str:
    if (text := _text(value)) and not re.fullmatch(r"https?://[^\s@]+", text):
        raise _Unfit("an http or https URL with no user name")
    return text


def _words(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(word, str) and "\0" not in word for word in value):
        raise _Unfit('a list of quoted words, such as ["one", "two"]')
    return list(value)


def _hosts(value: object) -> list[str]:
    try:
        # People paste the address from their browser.
        hosts = [urlsplit(word if "//" in word else f"//{word}").netloc for word in map(_text, _words(value))]
    except ValueError:
        hosts = [""]
    if not all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?", host) for host in hosts):
        raise _Unfit('a list of host names, such as ["github.example.com"]')
    return list(dict.fromkeys(host.lower() for host in hosts))


def _variables(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(
        re.fullmatch(r"[^=\s\x00]+", name) and type(text) in (str, int) and "\0" not in str(text)
        for name, text in value.items()
    ):
        raise _Unfit('a table of variables, such as { NAME = "value" }')
    return {name: str(text) for name, text in value.items()}


@dataclass(frozen=True)
class Setting:
    check: Callable[[object], Any]
    default: Any  # Also tells the type. Empty text means unset.
    about: str


# The registry of providers, with the settings that only they have. `t3poll.harness.<name>` is the adapter.
PROVIDERS: dict[str, dict[str, Setting]] = {
    "claude": {"config_folder": Setting(_path, "", "Claude's config folder (CLAUDE_CONFIG_DIR).")},
    "codex": {
        "home": Setting(_path, "", "Codex's home (CODEX_HOME)."),
        "shadow_home": Setting(_path, "", "A second home that shares all but the sign-in with the first."),
    },
    "cursor": {"endpoint": Setting(_url, "", "The address of Cursor's API.")},
    "opencode": {},
}

_EVERY_PROVIDER = {
    "enabled": Setting(_switch, True, "Whether t3poll may start this CLI."),
    "binary": Setting(_program, "", "The CLI's path. Unset, it is looked up on PATH."),
    "arguments": Setting(_words, [], "Arguments added to every turn."),
    "environment": Setting(_variables, {}, "Variables added to every turn."),
}

SETTINGS: dict[str, Setting] = {
    "default_provider": Setting(_provider, "", "The provider of a new chat. Unset, the first one installed."),
    "auto_accept_edits": Setting(_switch, False, "Let a chat edit files in its folder without asking."),
    "github.hosts": Setting(_hosts, [], "GitHub Enterprise hosts that t3poll may contact."),
} | {
    f"providers.{provider}.{name}": setting
    for provider, own in PROVIDERS.items()
    for name, setting in (_EVERY_PROVIDER | own).items()
}


@dataclass(frozen=True, kw_only=True)
class ProviderConfig:
    enabled: bool
    binary: str
    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    own: Mapping[str, str]  # Those of its entry in PROVIDERS that are set.


@dataclass(frozen=True, repr=False)
class Config:
    values: Mapping[str, Any]  # Every key of SETTINGS.

    @property
    def default_provider(self) -> str | None:
        return self.values["default_provider"] or None

    @property
    def auto_accept_edits(self) -> bool:
        return bool(self.values["auto_accept_edits"])

    @property
    def github_hosts(self) -> tuple[str, ...]:
        return tuple(self.values["github.hosts"])

    def provider(self, name: str) -> ProviderConfig:
        def value(key: str) -> Any:
            return self.values[f"providers.{name}.{key}"]

        return ProviderConfig(
            enabled=value("enabled"),
            binary=value("binary"),
            arguments=tuple(value("arguments")),
            environment=value("environment"),
            own={key: value(key) for key in PROVIDERS[name] if value(key)},
        )

    def overlaid(self, tree: Mapping[str, Any], source: str) -> "Config":
        """These settings under those of `tree`, whose keys may be nested or dotted. Errors name `source`."""
        values = dict(self.values)
        for key, value in _entries(tree, source):
            checked = _checked(key, value, source)
            values[key] = values[key] | checked if isinstance(checked, dict) else checked
        return Config(values)

    def as_tree(self) -> dict[str, Any]:
        """JSON that `overlaid` takes back. It holds the values of variables, which may be secrets."""
        tree: dict[str, Any] = {}
        for key, value in self.values.items():
            *tables, name = key.split(".")
            table = tree
            for step in tables:
                table = table.setdefault(step, {})
            table[name] = value
        return tree


DEFAULTS = Config({key: setting.default for key, setting in SETTINGS.items()})


def path() -> Path:
    return state_home() / "config.toml"


def load() -> Config:
    return _parsed(_saved_text())


def known(key: str) -> Setting:
    if key not in SETTINGS:
        raise T3pollError(_no_such(key))
    return SETTINGS[key]


def update(changes: Mapping[str, Any]) -> Config:
    """Set each dotted key, or remove it for None. Comments, order and line ends stay as they are."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    with locked(state_home() / "config.lock", patience=30) as held:
        if not held:
            raise T3pollError("Another t3poll is changing the settings.", "Try again.")
        text = _saved_text()
        tree = _syntax(text)  # A wrong value is no obstacle: this change may be its mend.
        try:
            document = tomlkit.parse(text.replace("\r\n", "\n"))
            for key, value in changes.items():
                known(key)
                checked = None if value is None else _checked(key, value, "Not saved")
                _put(tree, key.split("."), checked)
                if isinstance(checked, dict):  # Below dotted keys, tomlkit misplaces a [table].
                    checked, variables = tomlkit.inline_table(), checked
                    checked.update(variables)
                _put(document, key.split("."), checked)
            edited = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
            written = dict(_entries(tomllib.loads(edited), str(path())))
        except (TOMLKitError, tomllib.TOMLDecodeError):
            written = None
        if written != dict(_entries(tree, str(path()))):
            raise T3pollError(f"{path()} is laid out in a way that t3poll cannot rewrite. Edit it yourself.")
        config = _parsed(edited)
        write_private(path().resolve(), edited)
    return config


def _put(table: MutableMapping[str, Any], steps: list[str], value: Any) -> None:
    name, *rest = steps
    present = table.get(name)
    if rest and isinstance(present, MutableMapping):
        _put(present, rest, value)
    elif value is None:
        table.pop(name, None)
    elif isinstance(value, dict) and isinstance(present, MutableMapping):
        # One variable at a time, so that the others keep their comments.
        for variable in {**present, **value}:
            if present.get(variable) != value.get(variable):
                _put(present, [variable], value.get(variable))
    else:
        for step in reversed(rest):
            value = {step: value}
        table[name] = value


def _saved_text() -> str:
    return read_text(path(), limit=SIZE_LIMIT) if path().exists() else ""


def _syntax(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = ""
        if re.search("hex value|Unescaped", str(error)):
            hint = " Put a path with backslashes in single quotes."
        elif re.search("[\u00a0\u2018\u2019\u201c\u201d]", text):
            hint = " It has a no-break space or a curly quote, as pasting leaves: type those again."
        raise T3pollError(f"{path()} is not valid TOML: {error}.{hint}") from None


def _parsed(text: str) -> Config:
    return DEFAULTS.overlaid(_syntax(text), str(path()))


def _entries(tree: Mapping[str, Any], source: str, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in tree.items():
        key = prefix + name
        if key in SETTINGS:
            yield key, value
        elif not any(other.startswith(f"{key}.") for other in SETTINGS):
            raise T3pollError(f"{source}: {_no_such(key)}")
        elif isinstance(value, Mapping):
            yield from _entries(value, source, f"{key}.")
        else:
            raise T3pollError(f"{source}: {key} must be a table, written [{key}].")


def _checked(key: str, value: object, source: str) -> Any:
    try:
        return SETTINGS[key].check(value)
    except _Unfit as unfit:
        raise T3pollError(f"{source}: {key} must be {unfit}.") from None


def _no_such(key: str) -> str:
    from difflib import get_close_matches

    # A line added at the end of the file falls into the last table.
    if (name := key.rpartition(".")[2]) in SETTINGS:
        return f"{name} belongs at the top of the file, above the first [table]."
    tables = {other.rpartition(".")[0] for other in SETTINGS}
    close = get_close_matches(key.lower(), [*SETTINGS, *tables], n=1)
    mend = f"Did you mean {close[0]}?" if close else "`t3poll config --help` lists the settings."
    return f"{one_line(key, 80)} is not a setting. {mend}"
