"""How a name, a path or a link that others chose may appear in a message."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from t3poll.support.text import one_line

# Quotes and Markdown, and `@`, with which Claude Code would read a file into the prompt.
_ACTIVE = re.compile(r'[\\"`*<@~]|(?<=\])[(\[]')
_LOGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,60}(\[bot\])?")
_LINK = re.compile(r"https://[A-Za-z0-9.-]+(:\d+)?([/?#][!-~]{0,400})?")


def quoted(name: str, limit: int = 100) -> str:
    return '"' + _ACTIVE.sub(r"\\\g<0>", one_line(name, limit)) + '"'


def quoted_path(path: str) -> str:
    # The end of a path says more than its start.
    return quoted(path if len(path) <= 100 else "…" + path[-99:])


def quoted_list(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def who(login: str | None) -> str:
    if login is None:
        return "a deleted account"
    return login if _LOGIN.fullmatch(login) else quoted(login, 60)


def link(url: str) -> str:
    """`url` if it is a plain https link, else nothing."""
    return quote(url, safe="/:?#&=%+,;") if _LINK.fullmatch(url) else ""
