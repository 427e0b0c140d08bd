"""A post's Markdown as GitHub shows it. Whatever may be visible is kept.

Anyone can write a post, so every pattern here takes time in proportion to its length.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    TEXT = auto()
    CODE = auto()
    HIDDEN = auto()


class Piece(NamedTuple):
    kind: Kind
    text: str


_PIECE = re.compile(
    r"""
    (?P<CODE>
          ^[ >\t]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ >\t]*+(?P=fence)|\Z)
        | ``(?!`)[^\n]{1,300}?`` | `[^`\n]++`
        | (?<=\n\n)(?:\ {4}|\t)\ *+<!--[^\n]*+
        | \\<
    ) | (?P<HIDDEN>
          # Only a comment that begins a line can reach past its paragraph.
          ^\ {0,3}<!--(?:(?!<!--).)*?--> | <!--(?:(?!<!--|\n[ \t\r]*+\n).)*?-->
        | ^\[(?!\^)[^\]\n]{1,100}+\]:\ *+(?:\#|https?:|<>)\S*+(?:\ ++["(][^\n]*[")])?[ \r]*+$
    )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_IMAGE = re.compile(r"!\[(?P<alt>[^\[\]\n]{0,300}+)\]\([^()\n]*+\)|<(?:img|source)\b(?P<attributes>[^<>]*+)>")
_CLUTTER = re.compile(
    r"""(?:(?<=\]\()|(?<=href=["']))https?://[^\s)>"']{150,}+"""
    r"|</?(?:details|summary|blockquote|sub|sup|picture|dl|dd|h\d)>"
)
_ALT = re.compile(r"""\balt=["']([^"']*+)""")
_CHURN = re.compile(
    _IMAGE.pattern
    + r"""
    | <relative-time\b[^<]*+</relative-time>
    | https?://[^\s)>"']*+
    | ^[^\w\n]{0,5}(?:addressed\ in\ commits?|confirmed\ as\ addressed|resolved\ in)
      (?:\ (?:[0-9a-f]{7,40}|to|by|@[\w-]++))*+[^\w\n]*+$
    | \b(?:
          [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
        | (?=[a-f]{0,39}+\d)[0-9a-f]{7,40}+\b                           # Commits
        | \d{4}-\d\d-\d\d(?:T[\d:.]++(?:Z|[+-]\d\d:\d\d)?)?
        | (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?\ \d{1,2},?\ \d{4}
        | (?<![.:])\d{1,2}:\d\d(?::\d\d)?(?:\ ?[ap]m)?\b
        | (?:in|took|wait|duration:?)[\s*]{1,5}
          (?:\d++(?:\.\d++)?\ ?(?:h|m|s|ms|hours?|min(?:ute)?s?|sec(?:ond)?s?)\b(?:\ and|,)?\ ?){1,3}
        | \d++\ (?:second|minute|hour|day)s?\ ago\b
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


def pieces(body: str) -> Iterator[Piece]:
    end = 0
    for match in _PIECE.finditer(body):
        yield Piece(Kind.TEXT, body[end : match.start()])
        yield Piece(Kind.CODE if match["CODE"] else Kind.HIDDEN, match[0])
        end = match.end()
    yield Piece(Kind.TEXT, body[end:])


def shown(parts: Iterable[Piece]) -> str:
    return "".join(piece.text for piece in parts if piece.kind is not Kind.HIDDEN)


def readable(body: str) -> str:
    """For someone to read: numbers and commits stay, hidden state and encoded links go."""
    tidied = (
        Piece(kind, _CLUTTER.sub("", captioned(text)) if kind is Kind.TEXT else text)
        for kind, text in pieces(body)
    )
    return "\n".join(line for line in shown(tidied).split("\n") if line.strip()).strip()


def without_churn(text: str) -> str:
    """For comparing: no times, ids, commits, links or pictures."""
    return " ".join(_CHURN.sub("", text).split())


def captioned(text: str) -> str:
    """Pictures give way to their captions. A badge can be all that says how grave a finding is."""
    return _IMAGE.sub(_caption, text)


def _caption(image: re.Match[str]) -> str:
    alt = _ALT.search(image["attributes"] or "")
    return alt[1] if alt else image["alt"] or ""
