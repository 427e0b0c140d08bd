import json
import sys
from typing import TYPE_CHECKING

import click

from t3poll.cli.output import json_option, say, wants_json
from t3poll.cli.watch_options import watch_options
from t3poll.service.options import Choices, duration
from t3poll.service.views import describe_current
from t3poll.service.wait import TimedOut, WakeView, wait
from t3poll.support.caller import Caller

if TYPE_CHECKING:
    from t3poll.service.watch import WatchResult

TIMED_OUT = 124  # As `timeout` exits.


@click.command("wait")
@click.argument("pr", required=False)
@click.option("--timeout", metavar="TIME", help=f"Give up after this long, with exit code {TIMED_OUT}.")
@click.option("--follow", is_flag=True, help="Print every wake until the watch ends; in a pipe, one a line.")
@watch_options
@json_option
def command(pr: str | None, timeout: str | None, follow: bool, choices: Choices, as_json: bool) -> None:
    """Block until the next wake, and print it.

    It needs no T3. The watch goes on between calls, so the next one loses nothing.
    """
    at_start = []

    def on_start(result: "WatchResult") -> None:
        at_start.append(f"When it began: {describe_current(result['current'])}")
        # So that nobody waits for what has already happened. A pipe's stderr is kept for failures.
        if sys.stderr.isatty():
            lines = [f"Waiting on {result['pr']}.", describe_current(result["current"]), *result["notes"]]
            click.secho("\n".join(lines), dim=True, err=True)

    def on_wake(wake: WakeView) -> None:
        if wants_json(as_json):
            click.echo(json.dumps(wake, indent=None if follow else 2))
        else:
            say(wake["message"] + ("\n" if follow else ""))

    seconds = None if timeout is None else duration(timeout, "The timeout", least=0)
    try:
        wait(pr, choices, Caller(), timeout=seconds, follow=follow, on_start=on_start, on_wake=on_wake)
    except TimedOut as error:
        click.echo(" ".join([f"t3poll: {error}", *at_start]), err=True)
        sys.exit(TIMED_OUT)
