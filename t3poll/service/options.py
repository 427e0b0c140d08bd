"""A watch's options as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from t3poll.news.items import MUTE_KINDS, Label, Options, plain_login
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line, printable

if TYPE_CHECKING:
    from t3poll.config import Settings

DEFAULT_LIFETIME = 7 * 86400
LONGEST = 365 * 86400
MOST_MUTED_AUTHORS = 200
MOST_IGNORED_CHECKS = 200
LONGEST_CHECK_NAME = 500
MUTABLE = ", ".join(MUTE_KINDS)

_UNITS = {
    "s": "s|secs?|seconds?",
    "m": "m|mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
    "w": "w|weeks?",
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NUMBER = r"\d{1,9}(?:\.\d+)?"
_SPAN = rf"({_NUMBER}) ?({'|'.join(_UNITS.values())})(?![a-z])"
_NOTHING = ("none", "off", "never", "")
# Words that several labels share, and the one that each means by itself.
_SHORT_FOR = {"base": Label.BEHIND_BASE.kind, "blocked": Label.CI_BLOCKED.kind}


@dataclass(frozen=True, kw_only=True)
class Choices:
    """None is an option that was not given."""

    interval: str | float | None = None
    lifetime: str | float | None = None
    remind: str | float | None = None
    mute: Sequence[str] | None = None
    mute_authors: Sequence[str] | None = None
    ignore_checks: Sequence[str] | None = None
    anyone: bool | None = None
    pushes: bool | None = None

    def applied_to(self, options: Options) -> Options:
        if self.interval is not None:
            options = replace(options, interval=_interval(self.interval))
        if self.remind is not None:
            off = str(self.remind).strip().lower() in (*_NOTHING, "0")
            options = replace(options, remind=0.0 if off else duration(self.remind, "The reminder"))
        if self.mute is not None:
            options = replace(options, mute=tuple(dict.fromkeys(map(_kind, _entries(self.mute)))))
        if self.mute_authors is not None:
            options = replace(options, mute_authors=_logins(self.mute_authors))
        if self.ignore_checks is not None:
            options = replace(options, ignore_checks=_check_names(self.ignore_checks))
        if self.anyone is not None:
            options = replace(options, anyone=self.anyone)
        if self.pushes is not None:
            options = replace(options, pushes=self.pushes)
        return options

    def or_else(self, defaults: "Choices") -> "Choices":
        return replace(defaults, **{name: value for name, value in vars(self).items() if value is not None})

    def check(self) -> None:
        """Refuse a bad value before any work is done."""
        self.applied_to(Options())
        self.seconds_to_live()

    def seconds_to_live(self) -> float:
        return DEFAULT_LIFETIME if self.lifetime is None else duration(self.lifetime, "The watch's length")


def default_choices(settings: "Settings", source: str) -> Choices:
    """The `[watch]` table. Errors name `source`."""
    defaults = Choices()
    for key, value in settings.model_dump()["watch"].items():
        given = Choices(**{"lifetime" if key == "for" else key: value or None})
        try:
            given.check()
        except T3pollError as error:
            raise T3pollError(f"{source}: watch.{key}: {error.cause}", error.mend) from None
        defaults = given.or_else(defaults)
    return defaults


def duration(value: str | float, what: str, *, least: float = 1) -> float:
    seconds = _seconds(value)
    if seconds is None or not least <= seconds <= LONGEST:
        raise T3pollError(
            f'{what} must be a time such as 90s, 30m, 12h or 7d, of a year at most, not "{_shown(value)}".'
        )
    return seconds


def _seconds(value: str | float) -> float | None:
    text = " ".join(str(value).lower().split())
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if len(text) > 60 or not re.fullmatch(rf"(?:{_SPAN} ?)+", text):
        return None
    return float(sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(_SPAN, text)))


def _interval(value: str | float) -> int:
    seconds = _seconds(value)
    if seconds is None or not seconds.is_integer() or not 1 <= seconds <= 3600:
        raise T3pollError(f'The interval must be whole seconds from 1 to 3600, not "{_shown(value)}".')
    return int(seconds)


def _entries(values: Sequence[str]) -> list[str]:
    entries = (entry.strip().lower() for value in values for entry in value.split(","))
    return [entry for entry in entries if entry not in _NOTHING]


def _kind(entry: str) -> str:
    name = re.sub(r"[\s_]+", "-", entry).removesuffix("s")
    if name in _SHORT_FOR:
        return _SHORT_FOR[name]
    # A plural, or a label's telling word: `comments`, `conflict`.
    for matches in (
        [kind for kind in MUTE_KINDS if kind.removesuffix("s") == name],
        [kind for kind in MUTE_KINDS if f"-{name}-" in f"-{kind}-"],
    ):
        if len(matches) == 1:
            return matches[0]
    raise T3pollError(f'"{_shown(entry)}" cannot be muted.', f"The kinds are: {MUTABLE}.")


def _logins(values: Sequence[str]) -> tuple[str, ...]:
    logins = tuple(dict.fromkeys(map(plain_login, _entries(values))))
    for login in logins:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,60}", login):
            raise T3pollError(f'"{_shown(login)}" is not a GitHub login.')
    if len(logins) > MOST_MUTED_AUTHORS:
        raise T3pollError(
            f"At most {MOST_MUTED_AUTHORS} authors can be muted.", "Mute `bots` or `comment` instead."
        )
    return logins


def _check_names(values: Sequence[str]) -> tuple[str, ...]:
    """As typed. A comma is part of a name, as in `test (3.11, linux)`."""
    trimmed = (value.strip() for value in values)
    names = tuple(dict.fromkeys(name for name in trimmed if name.lower() not in ("none", "")))
    for name in names:
        if len(name) > LONGEST_CHECK_NAME or "\n" in name or printable(name) != name:
            raise T3pollError(
                f'"{_shown(name)}" is not a check\'s name.',
                f"Give one line of at most {LONGEST_CHECK_NAME} characters, as `status` shows it.",
            )
    if len(names) > MOST_IGNORED_CHECKS:
        raise T3pollError(f"At most {MOST_IGNORED_CHECKS} checks can be ignored.", "Mute `ci` instead.")
    return names


def _shown(value: object) -> str:
    return one_line(str(value), 60)
