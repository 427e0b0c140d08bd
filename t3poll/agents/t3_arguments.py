"""A provider's launch arguments, split as T3 splits them. Unlike a shell, it keeps most backslashes."""

import re
from collections.abc import Sequence

_PIECE = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(\s)|([^\s'"])""", re.DOTALL)
_WORD = re.compile(f"(?:{_PIECE.pattern})+", re.DOTALL)


def words(text: str) -> list[str]:
    return [_PIECE.sub(_unquoted, match[0]) for match in _WORD.finditer(text.strip())]


def is_unfinished(text: str) -> bool:
    """Whether an open quote, a last backslash or a bare `--` would swallow what is appended."""
    return bool(_WORD.sub("", text).strip()) or text.rstrip().endswith("\\") or "--" in words(text)


def position(text: str, wanted: Sequence[str]) -> int | None:
    found = words(text)
    return next((at for at in range(len(found)) if found[at : at + len(wanted)] == list(wanted)), None)


def with_added(text: str, added: Sequence[str]) -> str:
    return " ".join(filter(None, (text.rstrip(), *map(_quoted, added))))


def without(text: str, unwanted: Sequence[str]) -> str:
    while (at := position(text, unwanted)) is not None:
        matches = list(_WORD.finditer(text))
        start, end = matches[at - 1].end() if at else 0, matches[at + len(unwanted) - 1].end()
        text = (text[:start] + text[end:]).strip()
    return text


def _quoted(word: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", word) + '"' if re.search(r"""[\s'"\\]""", word) else word


def _unquoted(piece: re.Match[str]) -> str:
    return re.sub(r'\\(["\\$`])', r"\1", piece[2]) if piece[2] else piece[1] or piece[3] or piece[4] or ""
