"""Reads a GraphQL query, as far as t3poll writes them: one operation, with aliases and inline fragments."""

import json
import re
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from typing import Any

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\.\.\.|[-$]?\w+|[^\s,]')


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True, kw_only=True)
class Selection:
    name: str  # Of the field, or of the type that a fragment applies to.
    key: str | None  # In the answer. A fragment has none.
    arguments: dict[str, Any] = field(default_factory=dict)
    below: tuple["Selection", ...] = ()


@cache
def parse(query: str) -> tuple[Selection, ...]:
    """Raises ValueError."""
    tokens = deque(_TOKEN.findall(query[query.index("{") :]))
    try:
        selections = _selections(tokens)
    except IndexError:
        raise ValueError("The query ends too early.") from None
    if tokens:
        raise ValueError(f"Unexpected {tokens[0]}")
    return selections


def _take(tokens: deque[str], wanted: str) -> bool:
    return tokens[0] == wanted and bool(tokens.popleft())


def _selections(tokens: deque[str]) -> tuple[Selection, ...]:
    found = []
    if _take(tokens, "{"):
        while not _take(tokens, "}"):
            found.append(_selection(tokens))
    return tuple(found)


def _selection(tokens: deque[str]) -> Selection:
    if _take(tokens, "...") and _take(tokens, "on"):
        return Selection(name=tokens.popleft(), key=None, below=_selections(tokens))
    key = tokens.popleft()
    name = tokens.popleft() if _take(tokens, ":") else key
    arguments = _pairs(tokens, ")") if _take(tokens, "(") else {}
    return Selection(name=name, key=key, arguments=arguments, below=_selections(tokens))


def _pairs(tokens: deque[str], end: str) -> dict[str, Any]:
    pairs = {}
    while not _take(tokens, end):
        name = tokens.popleft()
        if not _take(tokens, ":"):
            raise ValueError(f"Expected a colon after {name}")
        pairs[name] = _value(tokens)
    return pairs


def _value(tokens: deque[str]) -> Any:
    if _take(tokens, "{"):
        return _pairs(tokens, "}")
    if _take(tokens, "["):
        values = []
        while not _take(tokens, "]"):
            values.append(_value(tokens))
        return values
    token = tokens.popleft()
    if token.startswith("$"):
        return Variable(token[1:])
    return token if token.isupper() and token.isidentifier() else json.loads(token)
