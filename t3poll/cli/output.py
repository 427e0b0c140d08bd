"""Tables and sentences for a terminal; one JSON document for a pipe."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

import click

from t3poll.support import clock
from t3poll.support.text import one_line, printable

Result = TypeVar("Result")
_STEPS = ((86400, "d"), (3600, "h"), (60, "min"))

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, as into a pipe.")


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


def ago(moment: str) -> str:
    seconds = clock.now() - datetime.fromisoformat(moment).timestamp()
    size, unit = next((step for step in _STEPS if abs(seconds) >= 2 * step[0]), (1, "s"))
    span = f"{abs(seconds) / size:.0f} {unit}"
    return f"{span} ago" if seconds >= 0 else f"in {span}"
