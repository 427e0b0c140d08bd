"""What a post says, as headings, cells and sentences in plain lower case."""

import html
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import zip_longest
from typing import NamedTuple

from t3poll.news import markup

LINK = "🔗"  # In place of an address.


class Form(Enum):
    HEADING = auto()
    ROW_NAME = auto()
    CELL = auto()  # With its column's name before it.
    SENTENCE = auto()
    ITEM = auto()  # A sentence in a list.
    SMALL_PRINT = auto()
    CODE = auto()


class Statement(NamedTuple):
    form: Form
    text: str


_FENCE = re.compile(r"[ >\t]*+(?:```|~~~)")
_FOLD = re.compile(r"(</?details\b[^<>]*+>)")
_FOLD_TITLE = re.compile(r"\s*+<summary>(.{0,300}?)</summary>", re.DOTALL)
_EMOJI = {
    **dict.fromkeys(("x", "no_entry", "stop_sign", "red_circle", "rotating_light", "broken_heart"), "❌"),
    **dict.fromkeys(("warning", "exclamation", "small_red_triangle", "bangbang", "boom"), "⚠"),
    **dict.fromkeys(("white_check_mark", "heavy_check_mark"), "✅"),
}
_TO_PLAIN = (
    (r"\]\([^()\n]*+\)|<a\b[^<>]*+>|https?://[^\s<>|]++", LINK),
    (r"<(?:h\d|summary)\b[^<>]*+>\s*+", "\n# "),
    (r"(?m)^ {0,4}<(?:su[bp]|small)>", "¤"),
    (r"</tr>\s*+(?:</thead>\s*+)?", "|\n"),
    (r"<tr\b[^<>]*+>\s*+", "\n"),
    (r"</th>\s*+\|\n", "|\n|-|"),
    (r"<t[dh]\b[^<>]*+>\s*+", "|"),
    (r"</(?:h\d|summary)>|</?(?:p|li|div|hr|table|blockquote|details|pre)\b[^<>]*+>", "\n"),
    (
        r"</t[dh]>\s*+|</?(?:a|b|i|em|strong|code|span|su[bp]|[uod]l|dd|thead|tbody|picture|samp|small)\b[^<>]*+>",
        "",
    ),
    (r"[*\[\]\ufe0f]|(?<![a-z0-9_])_++|(?<!_)_++(?![a-z0-9])", ""),
)
_REWRITES = [(re.compile(pattern), plain) for pattern, plain in _TO_PLAIN]
_SHORTCODE = re.compile(r":([a-z_]{1,30}+):")
_BREAK = re.compile(r"<br ?/?>")
_RULE = re.compile(r"[ |:]*+-[ |:-]*+")
_FORMS = {"#": Form.HEADING, "¤": Form.SMALL_PRINT, "-": Form.ITEM}
_LONGEST_COLUMN = 30
_SENTENCE_END = re.compile(r"(?<=[.!?…])(?<!\.\.) ")


def statements(text: str, *, aside: re.Pattern[str]) -> list[Statement]:
    """Without diagrams, and without the folded sections whose title fits `aside`."""
    prose, code = [], []
    for kind, piece in markup.pieces(_without_folds(text.lower(), aside)):
        if kind is not markup.Kind.CODE:
            prose.append(markup.captioned(piece))
        elif not _FENCE.match(piece):
            prose.append(piece.strip("`").replace("<", " ").replace("|", " "))
        elif not piece.lstrip(" >\t`~").startswith("mermaid"):
            code += [Statement(Form.CODE, " ".join(line.split())) for line in piece.split("\n")]
    return [*_of_lines(_plain("".join(prose)).split("\n")), *code]


def _without_folds(text: str, aside: re.Pattern[str]) -> str:
    kept: list[str] = []
    depth = start = 0
    parts = _FOLD.split(text)
    for part, following in zip_longest(parts, parts[1:], fillvalue=""):
        if part.startswith("<details") and (depth or _is_titled(following, aside)):
            start = start if depth else len(kept)
            depth += 1
        kept.append(part)
        if depth and part.startswith("</details"):
            depth -= 1
            if not depth:
                del kept[start:]
    return "".join(kept)


def _is_titled(fold: str, aside: re.Pattern[str]) -> bool:
    title = _FOLD_TITLE.match(fold)
    return bool(title and aside.fullmatch(_plain(title[1]).strip()))


def _plain(text: str) -> str:
    text = _SHORTCODE.sub(lambda name: _EMOJI.get(name[1], " "), text)
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return html.unescape(text).replace("\u2019", "'")


def _of_lines(lines: list[str]) -> Iterator[Statement]:
    lines = [line for line in (line.strip(" >\t\r") for line in lines) if line]
    columns: list[str] = []
    for line, following, third in zip_longest(lines, lines[1:], lines[2:], fillvalue=""):
        if _RULE.fullmatch(line):
            continue
        cells = line.strip("|").split("|")
        if "|" not in line:
            columns = []
            form = _FORMS.get(line[0], Form.SENTENCE)
            yield from (Statement(form, text) for text in _sentences(line.lstrip("#¤")))
        elif "|" in following and _RULE.fullmatch(following) and "|" in third:
            names = [" ".join(_BREAK.sub(" ", cell).split()) for cell in cells]
            columns = [name if len(name) <= _LONGEST_COLUMN else "" for name in names]
            yield from (Statement(Form.CELL, name) for name in names if len(name) > _LONGEST_COLUMN)
        else:
            yield from _of_row(columns, cells)


def _of_row(columns: list[str], cells: list[str]) -> Iterator[Statement]:
    for place, (column, cell) in enumerate(zip_longest(columns[: len(cells)], cells, fillvalue="")):
        form = Form.ROW_NAME if place == 0 and len(cells) > 1 else Form.CELL
        yield from (Statement(form, f"{column}: {text}" if column else text) for text in _sentences(cell))


def _sentences(text: str) -> Iterator[str]:
    for line in _BREAK.split(text):
        yield from filter(None, _SENTENCE_END.split(" ".join(line.split())))
