"""A watch's options as people type them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from t3poll.news.items import MUTE_KINDS, Options, plain_login
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

DEFAULT_LIFETIME = 7 * 86400
LONGEST = 365 * 86400
MOST_MUTED_AUTHORS = 200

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


@dataclass(frozen=True, kw_only=True)
class Choices:
    """None is an option that was not given."""

    interval: str | float | None = None
    lifetime: str | float | None = None
    remind: str | float | None = None
    mute: Sequence[str] | None = None
    mute_authors: Sequence[str] | None = None
    anyone: bool | None = None

    def applied_to(self, options: Options) -> Options:
        given: dict[str, Any] = {}
        if self.interval is not None:
            given["interval"] = _interval(self.interval)
        if self.remind is not None:
            off = str(self.remind).strip().lower() in (*_NOTHING, "0")
            given["remind"] = 0.0 if off else duration(self.remind, "The reminder")
        if self.mute is not None:
            given["mute"] = tuple(dict.fromkeys(map(_kind, _entries(self.mute))))
        if self.mute_authors is not None:
            given["mute_authors"] = _logins(self.mute_authors)
        if self.anyone is not None:
            given["anyone"] = self.anyone
        return replace(options, **given)

    def check(self) -> None:
        """Refuse a bad value before any work is done."""
        self.applied_to(Options())
        self.seconds_to_live()

    def seconds_to_live(self) -> float:
        return DEFAULT_LIFETIME if self.lifetime is None else duration(self.lifetime, "The watch's length")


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
    name = re.sub(r"[\s_]+", "-", entry)
    # A plural, or a label's telling word: `comments`, `conflict`.
    for matches in (
        [kind for kind in MUTE_KINDS if kind.removesuffix("s") == name.removesuffix("s")],
        [kind for kind in MUTE_KINDS if f"-{name.removesuffix('s')}-" in f"-{kind}-"],
    ):
        if len(matches) == 1:
            return matches[0]
    raise T3pollError(f'"{_shown(entry)}" cannot be muted. The kinds are: {", ".join(MUTE_KINDS)}.')


def _logins(values: Sequence[str]) -> tuple[str, ...]:
    logins = tuple(dict.fromkeys(map(plain_login, _entries(values))))
    for login in logins:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,60}", login):
            raise T3pollError(f'"{_shown(login)}" is not a GitHub login.')
    if len(logins) > MOST_MUTED_AUTHORS:
        raise T3pollError(
            f"At most {MOST_MUTED_AUTHORS} authors can be muted. Mute `bots` or `comment` instead."
        )
    return logins


def _shown(value: object) -> str:
    return one_line(str(value), 60)
