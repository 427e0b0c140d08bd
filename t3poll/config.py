"""The settings file, `config.toml` in the state folder. It is the same tree as TOML and as JSON.

This module knows no provider: `agents.settings` adds their tables. `list` must not load it.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
)

from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.support.text import one_line

SIZE_LIMIT = 1_000_000

Value = bool | int | str | list[str] | dict[str, str]


def _must_be(what: str) -> WrapValidator:
    """Our words for whatever the checks before it refuse. They never repeat the value, a possible secret."""

    def check(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(what) from None

    return WrapValidator(check)


def unset_or(what: str, fits: Callable[[str], object]) -> AfterValidator:
    """Empty text means unset."""

    def check(text: str) -> str:
        if text and not fits(text):
            raise ValueError(what)
        return text

    return AfterValidator(check)


def _is_anchored(text: str) -> bool:
    # A relative path would let whichever repository is open choose what runs.
    return text.startswith(("~/", "~\\")) or Path(text).is_absolute()


def _is_a_program(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.+-]*", text)) or _is_anchored(text)


def _starts_with_a_program(words: list[str]) -> list[str]:
    if words and not (words[0] and _is_a_program(words[0])):
        raise ValueError('a program or its absolute path, then each argument: ["curl", "-d", "@-"]')
    return words


def _host(word: str) -> str:
    # People paste the address from their browser.
    host = urlsplit(word if "//" in word else f"//{word}").netloc
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?", host):
        raise ValueError
    return host.lower()


_ANCHORED = "an absolute path, or one that starts with ~/"
_Word = Annotated[StrictStr, StringConstraints(pattern=r"^[^\x00]*$")]

Switch = Annotated[StrictBool, _must_be("true or false, without quotes")]
Count = Annotated[StrictInt, Field(ge=1, le=100), _must_be("a whole number from 1 to 100, without quotes")]
Line = Annotated[
    StrictStr,
    _must_be("text in quotes"),
    AfterValidator(str.strip),
    unset_or(
        "one line of text (put a path with backslashes in single quotes)",
        re.compile(r"[^\x00-\x1f]*").fullmatch,
    ),
]
Folder = Annotated[Line, unset_or(_ANCHORED, _is_anchored)]
Program = Annotated[Line, unset_or(_ANCHORED, _is_a_program)]
Url = Annotated[
    Line, unset_or("an http or https URL with no user name", re.compile(r"https?://[^\s@]+").fullmatch)
]
Words = Annotated[list[_Word], _must_be('a list of quoted words, such as ["one", "two"]')]
CommandLine = Annotated[Words, AfterValidator(_starts_with_a_program)]
# A number, too, is how people write a time, and one word a list of one.
Time = Annotated[Line, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
Names = Annotated[Words, BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Hosts = Annotated[
    list[Annotated[Line, AfterValidator(_host)]],
    _must_be('a list of host names, such as ["github.example.com"]'),
    AfterValidator(lambda hosts: list(dict.fromkeys(hosts))),
]
Logins = Annotated[
    list[Annotated[StrictStr, StringConstraints(pattern=r"^@?[A-Za-z0-9][A-Za-z0-9_-]{0,60}$")]],
    _must_be('a list of GitHub logins, such as ["acme-jenkins"]'),
]
Variables = Annotated[
    dict[
        Annotated[StrictStr, StringConstraints(pattern=r"^[^=\s\x00]+$")],
        Annotated[_Word, BeforeValidator(lambda value: str(value) if type(value) is int else value)],
    ],
    _must_be('a table of variables, such as { NAME = "value" }'),
]


class Setting(NamedTuple):
    default: Value  # Also tells the type.
    about: str


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    @classmethod
    def catalogue(cls) -> dict[str, Setting]:
        """Every setting, by its dotted key."""
        found: dict[str, Setting] = {}
        for name, field in cls.model_fields.items():
            if table := cls._table(name):
                found |= {f"{name}.{key}": setting for key, setting in table.catalogue().items()}
            else:
                found[name] = Setting(field.default, field.description or "")
        return found

    @classmethod
    def known(cls, key: str) -> Setting:
        if setting := cls.catalogue().get(key):
            return setting
        raise cls._no_such(key, "")

    @classmethod
    def parsed(cls, tree: Mapping[str, object], source: str) -> Self:
        """The keys of `tree` may be nested or dotted. Errors name `source`."""
        try:
            return cls.model_validate(cls._nested(tree))
        except ValidationError as error:
            first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise cls._no_such(key, f"{source}: ")
        what = first["ctx"]["error"] if first["type"] == "value_error" else f"a table, written [{key}]"
        raise T3pollError(f"{source}: {key} must be {what}.")

    def overlaid(self, tree: Mapping[str, object], source: str) -> Self:
        """These settings under those of `tree`. Its variables are added, and all else replaces."""
        return self.parsed(_merged(self.model_dump(), self._nested(tree)), source)

    def by_key(self, *, only_given: bool = False) -> dict[str, Value]:
        """With the values of variables, which may be secrets."""
        return dict(self._flattened(only_given))

    def _flattened(self, only_given: bool) -> Iterator[tuple[str, Value]]:
        for name in type(self).model_fields:
            if isinstance(value := getattr(self, name), Table):
                yield from ((f"{name}.{key}", inner) for key, inner in value._flattened(only_given))
            elif name in self.model_fields_set or not only_given:
                yield name, value

    @classmethod
    def _table(cls, name: str) -> "type[Table] | None":
        kind = cls.model_fields[name].annotation if name in cls.model_fields else None
        return kind if isinstance(kind, type) and issubclass(kind, Table) else None

    @classmethod
    def _nested(cls, tree: Mapping[str, object]) -> dict[str, Any]:
        def expanded(key: str, value: object) -> dict[str, Any]:
            name, dot, rest = key.partition(".")
            if not (table := cls._table(name)):
                return {key: value}
            inner = {rest: value} if dot else value
            return {name: table._nested(inner) if isinstance(inner, Mapping) else inner}

        return reduce(_merged, (expanded(key, value) for key, value in tree.items()), {})

    @classmethod
    def _no_such(cls, key: str, prefix: str) -> T3pollError:
        from difflib import get_close_matches

        keys = cls.catalogue()
        # A line added at the end of the file falls into the last table.
        if (name := key.rpartition(".")[2]) in keys:
            return T3pollError(f"{prefix}{name} belongs at the top of the file, above the first [table].")
        close = get_close_matches(key.lower(), [*keys, *{other.rpartition(".")[0] for other in keys}], n=1)
        mend = f"Did you mean {close[0]}?" if close else "`t3poll config --help` lists the settings."
        return T3pollError(f"{prefix}{one_line(key, 80)} is not a setting.", mend)


class _GitHub(Table):
    hosts: Hosts = Field([], description="GitHub Enterprise hosts that t3poll may contact.")
    robots: Logins = Field([], description="Plain accounts whose posts are judged as a bot's.")


_WATCH_FIELDS: dict[str, Any] = {
    "interval": (Time, Field("", description="The gap between a new watch's polls. Unset, 60s.")),
    "for": (Time, Field("", description="How long a new watch lasts. Unset, 7d.")),
    "remind": (Time, Field("", description="Wake a new watch after this long with no wake.")),
    "mute": (Names, Field([], description="The kinds of news that never wake a new watch.")),
    "mute_authors": (Names, Field([], description="The logins whose posts a new watch ignores.")),
    "ignore_checks": (Names, Field([], description="The checks that do not count for a new watch.")),
    "anyone": (Switch, Field(False, description="Let strangers wake a new watch too.")),
    "pushes": (Switch, Field(False, description="Let each new head wake a new watch.")),
}
_Watch = create_model("Watch", __base__=Table, **_WATCH_FIELDS)  # No class can have a field named `for`.


class _Unread(Table):
    model_config = ConfigDict(extra="allow")


class Settings(Table):
    default_provider: Line = ""
    auto_accept_edits: Switch = Field(
        False, description="Let a chat edit files in its folder without asking."
    )
    max_turns: Count = Field(4, description="The most resumed turns that wakes may run at once.")
    notify_desktop: Switch = Field(True, description="Show on the desktop that a pull request needs you.")
    notify_command: CommandLine = Field(
        [], description="A command that is told so too, as JSON on its stdin.", repr=False
    )
    watch: _Watch = Field(default_factory=_Watch.model_construct)  # type: ignore[valid-type]
    github: _GitHub = Field(default_factory=_GitHub.model_construct)
    providers: _Unread = Field(default_factory=_Unread.model_construct)

    @classmethod
    def load(cls) -> Self:
        return cls.parsed(syntax(saved_text()), str(path()))

    @classmethod
    def load_github(cls) -> _GitHub:
        """Few files have that table, and building the validator costs a consumer memory."""
        tree = syntax(saved_text())
        return (
            cls.parsed(tree, str(path())) if "github" in cls._nested(tree) else cls.model_construct()
        ).github


def path() -> Path:
    return state_home() / "config.toml"


def saved_text() -> str:
    return read_text(path(), limit=SIZE_LIMIT) if path().exists() else ""


def syntax(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        mend = ""
        if re.search("hex value|Unescaped", str(error)):
            mend = "Put a path with backslashes in single quotes."
        elif re.search("[\u00a0\u2018\u2019\u201c\u201d]", text):
            mend = "It has a no-break space or a curly quote, as pasting leaves: type those again."
        raise T3pollError(f"{path()} is not valid TOML: {error}.", mend) from None


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        name: _merged(under[name], value)
        if isinstance(value, dict) and isinstance(under.get(name), dict)
        else value
        for name, value in over.items()
    }
