"""Code and diffs as coloured HTML. Colour changes no character, since people approve what they read here."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from html import escape
from pathlib import PurePath
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

_LONGEST = 20_000
_SECONDS = 0.25  # Some text makes a lexer crawl.
_CLASSES: tuple[tuple[Any, str], ...] = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Tag, "keyword"),
    (Name.Function, "function"),
    (Name.Decorator, "function"),
    (Name.Builtin, "function"),
    (Name.Class, "type"),
    (Name.Exception, "type"),
    (Name.Variable, "variable"),
    (Name.Attribute, "variable"),
    (Generic.Inserted, "added"),
    (Generic.Deleted, "removed"),
)
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_CHANGES = {"+": "added", "-": "removed"}


def code_html(text: str, language: str) -> str:
    return _coloured(text, _lexer_named(language.lower()))


def diff_html(diff: str, file_html: Callable[[str], str]) -> str:
    """Each file under its name. What is no part of a hunk or of its heading shows as it is."""
    lines, parts = iter(diff.strip("\n").split("\n")), []
    old_path, lexer, is_first_hunk = None, None, True
    for line in lines:
        if hunk := _HUNK.match(line):
            body = list(_hunk(lines, int(hunk[1] or 1), int(hunk[2] or 1)))
            parts += [] if is_first_hunk else ['<span class="gap">⋯</span>']
            parts += _changes(body, lexer if len(diff) <= _LONGEST else None)
            is_first_hunk = False
        elif line.startswith("--- ") and old_path is None:
            old_path = line[4:]
        elif line.startswith("+++ ") and old_path is not None:
            names = " → ".join(map(file_html, dict.fromkeys([old_path, line[4:]])))
            parts.append(f'<span class="file">{names}</span>')
            old_path, lexer, is_first_hunk = None, _lexer_of(PurePath(line[4:]).name), True
        else:
            parts += _changes([line], None) if line[:1] in _CHANGES else [f"<span>{escape(line)}</span>"]
    parts += [] if old_path is None else [f"<span>--- {escape(old_path)}</span>"]
    return f'<pre class="diff" tabindex="0">{"".join(parts)}</pre>'


def _hunk(lines: Iterator[str], old: int, new: int) -> Iterator[str]:
    """By its counts, since a removed line can look like a heading."""
    while (old > 0 or new > 0) and (line := next(lines, None)) is not None:
        old -= not line.startswith(("+", "\\"))
        new -= not line.startswith(("-", "\\"))
        yield line


def _changes(lines: list[str], lexer: Lexer | None) -> Iterator[str]:
    coloured = _coloured("\n".join(line[1:] for line in lines), lexer).split("\n")
    for line, html in zip(lines, coloured, strict=False):
        yield f'<span class="{_CHANGES.get(line[:1], "same")}">{escape(line[:1] or " ")}{html}</span>'


@lru_cache(maxsize=64)  # A message is drawn again and again while it grows.
def _coloured(text: str, lexer: Lexer | None) -> str:
    """No tag spans two lines."""
    if not lexer or len(text) > _LONGEST:
        return escape(text)
    deadline, read, parts = time.monotonic() + _SECONDS, [], []
    for _, token, piece in lexer.get_tokens_unprocessed(f"{text}\n"):
        if time.monotonic() > deadline:
            break
        read.append(piece)
        name = next((name for family, name in _CLASSES if token in family), None)
        lines = escape(piece).split("\n")
        parts.append("\n".join(f'<i class="{name}">{line}</i>' if name and line else line for line in lines))
    return "".join(parts)[:-1] if "".join(read) == f"{text}\n" else escape(text)


@lru_cache(maxsize=256)
def _lexer_named(language: str) -> Lexer | None:
    with suppress(ClassNotFound):
        return find_lexer_class_by_name(language)()
    return None


@lru_cache(maxsize=256)
def _lexer_of(file_name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(file_name)
    return kind() if kind else None
