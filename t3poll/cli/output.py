"""Tables and sentences for a terminal; one JSON document for a pipe."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

import click

from t3poll.support import clock
from t3poll.support.text import one_line, printable, shorten

Result = TypeVar("Result")
_NARROWEST = 10
_STEPS = ((86400, "d"), (3600, "h"), (60, "min"))

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, as into a pipe.")


def examples(*arguments: str) -> str:
    """A command's epilog. Click leaves a paragraph as it is after a backspace."""
    return "\n".join(["\b", "For example:", *(f"  t3poll {each}" for each in arguments)])


def wants_json(as_json: bool) -> bool:
    return as_json or not sys.stdout.isatty()


def show(result: Result, as_json: bool, for_people: Callable[[Result], None]) -> None:
    if wants_json(as_json):
        click.echo(json.dumps(result, indent=2))
    else:
        for_people(result)


def say(text: str = "", *, bold: bool = False, dim: bool = False, colour: str | None = None) -> None:
    click.secho(printable(text), bold=bold or None, dim=dim or None, fg=colour)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # An id that is folded cannot be copied.
    columns = (
        Column(heading, overflow="fold", no_wrap=heading in ("Watch", "Thread")) for heading in headings
    )
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text("" if cell is None else one_line(str(cell), 500)) for cell in row))
    Console().print(grid)


def plain_table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, narrowed: Sequence[str]) -> None:
    """For hundreds of rows, where `table` is slow. The `narrowed` columns give way to the terminal."""
    import shutil

    widths = [max(map(_width, column)) for column in zip(headings, *rows, strict=True)]
    giving = [headings.index(heading) for heading in narrowed]
    room = shutil.get_terminal_size().columns - 2 * len(widths[1:])
    while sum(widths) > room and widths[widest := max(giving, key=widths.__getitem__)] > _NARROWEST:
        widths[widest] -= 1
    lines = ["  ".join(map(_fitted, row, widths)).rstrip() for row in (headings, *rows)]
    say(lines[0], bold=True)
    say("\n".join(lines[1:]))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fitted(text: str, width: int) -> str:
    if text.isascii():
        return shorten(text, width).ljust(width)
    from rich.cells import set_cell_size

    return set_cell_size(text, width) if _width(text) <= width else f"{set_cell_size(text, width - 1)}…"


def ago(moment: str) -> str:
    seconds = clock.now() - datetime.fromisoformat(moment).timestamp()
    size, unit = next((step for step in _STEPS if abs(seconds) >= 2 * step[0]), (1, "s"))
    span = f"{abs(seconds) / size:.0f} {unit}"
    return f"{span} ago" if seconds >= 0 else f"in {span}"
