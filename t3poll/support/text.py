"""Other people's text, made unable to act as anything but text."""

import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"  # All but tab and newline.
    "\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"  # Invisible, or reorders the line.
    "\ud800-\udfff\U000e0000-\U000e007f]"  # Cannot be encoded; hides text from people.
)


def printable(text: str) -> str:
    """Keep lines and tabs; drop whatever could move a cursor, set a colour or hide."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))


def spelled_out(text: str) -> str:
    """For text that someone must judge whole: what `printable` would drop is written as an escape."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 350) -> str:
    return shorten(" ".join(printable(" ".join(text.split())).split()), limit)


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("ch") else "s"
    return f"{number} {noun}{ending}"


def without_secrets(pasted: str) -> str:
    """For quoting bad input back: a pasted URL can hold a token, before its host or in its query."""
    return one_line(re.sub(r"[^/\s]*@|\?.*|\b(?:gh[pousr]|github_pat)_\w+", "", pasted[:2000]), 100)


def short_pr(url: str) -> str:
    return url.removeprefix("https://").removeprefix("github.com/").replace("/pull/", "#")
