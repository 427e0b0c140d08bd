"""From what people type into a field to a setting's value, and back."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from t3poll.agents.settings import shell_words
from t3poll.support.errors import T3pollError
from t3poll.support.secrets import HIDDEN

_ASSIGNMENT = re.compile(r"(?:(?:export|set|declare -x)\s+|\$env:)?([^\s=]+)\s*=\s*(.*)", re.IGNORECASE)
_QUOTED = re.compile(r"""(?:"((?:\\.|[^"\\])*\\?)"|'([^']*)'|\u201c(.*)\u201d)\s*;?(?:\s+#.*)?""")
_ANOTHER_ASSIGNMENT = re.compile(r"\s(export\s+)?[A-Z_][A-Z\d_]*=")
_REFERENCE = re.compile(r"(?<!\\)\$(?:(\w+)|\{(\w+)\})")


def lines_in(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def arguments_in(typed: str) -> list[str]:
    """As in a shell. A line below an option that stands alone is its value, spaces and all."""
    words: list[str] = []
    wants_value = False
    for number, line in enumerate(lines_in(re.sub(r"\s\\\r?\n", " ", typed)), 1):
        try:
            more = [line] if wants_value and line[0] not in "-'\"" else shell_words(line)
        except ValueError:
            raise T3pollError(f"Not saved: close the quote on line {number}.") from None
        if operators := {"|", "&&", ">", ">>"} & set(more):
            mend = "Put such a line in a script, or after `sh -c` in quotes."
            raise T3pollError(
                f"Not saved: no shell runs this, so {operators.pop()} would be a plain word.", mend
            )
        words += more
        wants_value = bool(re.fullmatch(r"-[\w-]+", line))
    return words


def arguments_written(words: list[str]) -> str:
    """Each option on a line, with its values."""
    return "".join(("\n" if word.startswith("-") else " ") + shlex.quote(word) for word in words).strip()


def variables_in(typed: str, saved: Mapping[str, str]) -> dict[str, str]:
    """As in a shell or a `.env` file. A hidden value stays what it is."""
    variables = {}
    for number, line in enumerate(typed.splitlines(), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        found = _ASSIGNMENT.fullmatch(line)
        if not found or (found[2] == HIDDEN and found[1] not in saved):
            raise T3pollError(f"Not saved: write line {number} as NAME=value.")
        name, value = found.groups()
        if HIDDEN in value and value != HIDDEN:
            raise T3pollError(f"Not saved: on line {number}, replace all of {HIDDEN} with the new value.")
        variables[name] = saved[name] if value == HIDDEN else _unquoted(value, number)
    return variables


def variables_written(variables: Mapping[str, str]) -> str:
    return "\n".join(f"{name}={HIDDEN}" for name in variables)


def _unquoted(value: str, number: int) -> str:
    if quoted := _QUOTED.fullmatch(value):
        double, single, curly = quoted.groups()
        return single if single is not None else re.sub(r'\\(["$])', r"\1", _expanded(double or curly or ""))
    value = re.split(r"\s#", value)[0].rstrip()
    if _ANOTHER_ASSIGNMENT.search(value):
        raise T3pollError(f"Not saved: on line {number}, write one variable, or put its value in quotes.")
    if value.startswith(("'", '"')):
        raise T3pollError(f"Not saved: on line {number}, put the whole value in one pair of quotes.")
    return _expanded(f"{Path.home()}{value[1:]}" if value.startswith("~/") else value)


def _expanded(value: str) -> str:
    """A `$` that names no variable stays, as in a password."""
    return _REFERENCE.sub(lambda found: os.environ.get(found[1] or found[2], found[0]), value)
