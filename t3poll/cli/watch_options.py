"""The options that `watch` and `wait` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from t3poll.service.options import MUTABLE, Choices

_OPTIONS = (
    click.option("--interval", metavar="S", help="Seconds between whole reads of a PR, 1 to 3600. [60]"),
    click.option("--for", "lifetime", metavar="TIME", help="How long the watch lasts. [7d]"),
    click.option("--remind", metavar="TIME", help="Wake once if nothing has for this long, or `off`."),
    click.option("--mute", metavar="KIND", multiple=True, help=f"Never wake for: {MUTABLE}; or `none`."),
    click.option(
        "--mute-author", "mute_authors", metavar="LOGIN", multiple=True, help="Ignore their posts; or `none`."
    ),
    click.option(
        "--ignore-check",
        "ignore_checks",
        metavar="NAME",
        multiple=True,
        help="A check that does not count; or `none`.",
    ),
    click.option("--anyone/--no-anyone", default=None, help="Let people outside the repository wake too."),
    click.option("--pushes/--no-pushes", default=None, help="Wake on each new head, to review someone's PR."),
)


def watch_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes them on as `choices`."""

    @wraps(command)
    def with_choices(**values: Any) -> None:
        given = {name: values.pop(name) for name in Choices.__dataclass_fields__}
        command(choices=Choices(**{name: value for name, value in given.items() if value != ()}), **values)

    decorated: Callable[..., None] = with_choices
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
