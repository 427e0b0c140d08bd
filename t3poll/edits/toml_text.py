"""Changing one value of a TOML text, a statement at a time.

Given the whole document, tomlkit would delete with a table the comments that introduce the next one.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit

BLANK = ""
parse = tomllib.loads

Keys = tuple[str, ...]

_NAME = r"""\s*(?:[\w-]+|"(?:\\.|[^"\\])*"|'[^']*')\s*"""
_KEY = re.compile(rf"\s*(\[*)((?:{_NAME}\.)*{_NAME})")
_MAY_CLOSE = re.compile(r"""[\]}]|"{3}|'{3}""")


@dataclass(frozen=True)
class Statement:
    text: str
    table: Keys
    keys: Keys  # From the top. Empty for a comment or a blank line.

    @property
    def is_header(self) -> bool:
        return bool(self.keys) and self.keys == self.table


def statements(text: str) -> Iterator[Statement]:
    """Of a valid text. A statement is the fewest lines that parse."""
    table: Keys = ()
    pending = ""
    for line in re.findall(r".*\n|.+", text):
        pending += line
        if (pending != line and not _MAY_CLOSE.search(line)) or not _is_whole(pending):
            continue
        keys: Keys = ()
        if match := _KEY.match(pending):
            keys = (() if match[1] else table) + _split(match[2])
            table = keys if match[1] else table
        yield Statement(pending, table, keys)
        pending = ""


def put(text: str, keys: Sequence[str], value: Any, newline: str, comment: str = "") -> str:
    """Set a key, or remove it for None."""
    keys = tuple(keys)
    ending = "" if text.endswith("\n") or not text else newline
    found = list(statements(text + ending))
    texts = [statement.text for statement in found]
    holder = next((s for s in found if s.keys and not s.is_header and _within(keys, s.keys)), None)
    if holder and (value is not None or holder.keys != keys):
        texts[found.index(holder)] = _edited(holder, keys, value, comment)
    elif value is None:
        for index, statement in enumerate(found):
            if _within(statement.keys, keys):
                texts[index] = ""
                if statement.is_header and index and not found[index - 1].text.strip():
                    texts[index - 1] = ""
    else:
        place, added = _addition(found, keys, value, comment)
        texts.insert(place, added.replace("\n", newline))
    return "".join(texts).removesuffix(ending)


def _edited(holder: Statement, keys: Keys, value: Any, comment: str) -> str:
    table: Any = (document := tomlkit.parse(holder.text))
    for key in keys[len(holder.table) : -1]:
        table = table[key]
    if value is None:
        del table[keys[-1]]
    else:
        table[keys[-1]] = _inline(value, comment if holder.keys == keys else "")
    return document.as_string()


def _addition(found: list[Statement], keys: Keys, value: Any, comment: str) -> tuple[int, str]:
    parent = keys[:-1]
    is_table = isinstance(value, dict) and len(keys) <= 2
    siblings = [
        index
        for index, s in enumerate(found)
        if s.keys and _within(s.keys, parent) and _within(parent, s.table)
    ]
    if not is_table and (siblings or not parent):
        place, depth = (siblings[-1] + 1, len(found[siblings[-1]].table)) if siblings else (0, 0)
        return place, _line(keys[depth:], value, comment)
    header, values = (keys, value) if is_table else (parent, {keys[-1]: value})
    if len(header) == len(values) == 1 and isinstance(inner := next(iter(values.values())), dict):
        header, values = (*header, *values), inner
    lines = "".join(_line((key,), each, comment) for key, each in values.items())
    return len(found), ("\n" if found else "") + f"[{tomlkit.key(header).as_string()}]\n{lines}"


def _line(keys: Keys, value: Any, comment: str = "") -> str:
    item = _inline(value)
    if isinstance(value, list) and len(item.as_string()) > 100:
        item.multiline(True)
    return f"{tomlkit.key(keys).as_string()} = {item.as_string()}{f'  # {comment}' if comment else ''}\n"


def _inline(value: Any, comment: str = "") -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items()})
        return table
    return tomlkit.item(value).comment(comment) if comment else tomlkit.item(value)


def _is_whole(text: str) -> bool:
    with suppress(tomllib.TOMLDecodeError):
        parse(text)
        return True
    return False


def _split(dotted: str) -> Keys:
    keys: Keys = ()
    tree: Any = parse(f"{dotted} = 0")
    while tree:
        [(key, tree)] = tree.items()
        keys += (key,)
    return keys


def _within(keys: Keys, outer: Keys) -> bool:
    return keys[: len(outer)] == outer
