import json
import sys
from typing import TYPE_CHECKING, get_args

import click

from t3poll.cli.output import examples, json_option, say, wants_json
from t3poll.cli.watch_options import watch_options
from t3poll.service.goals import Goal, GoalView
from t3poll.service.options import Choices, duration
from t3poll.service.views import describe_current
from t3poll.service.wait import TimedOut, WakeView, wait
from t3poll.support.caller import Caller

if TYPE_CHECKING:
    from t3poll.service.watch import WatchResult

NOT_REACHED = 3
TIMED_OUT = 124  # As `timeout` exits.


@click.command("wait", epilog=examples("wait --timeout 2h", "wait --until ready && gh pr merge"))
@click.argument("pr", required=False)
@click.option("--timeout", metavar="TIME", help=f"Give up after this long, with exit code {TIMED_OUT}.")
@click.option("--follow", is_flag=True, help="Print every wake until the watch ends; in a pipe, one a line.")
@click.option(
    "--until",
    type=click.Choice(get_args(Goal), case_sensitive=False),
    help=f"Exit with 0 once that is so, or with {NOT_REACHED} if it cannot be without a change.",
)
@watch_options
@json_option
def command(
    pr: str | None, timeout: str | None, follow: bool, until: Goal | None, choices: Choices, as_json: bool
) -> None:
    """Block until the next wake, and print it.

    A first call returns at once with a failure, a conflict or a request for changes that stands. The watch
    goes on between calls, so the next one loses nothing. Any wake exits with 0: in a script, use --until.
    """
    at_start = []

    def on_start(result: "WatchResult") -> None:
        at_start.append(f"When it began: {describe_current(result['current'])}")
        # So that nobody waits for what has already happened. A pipe's stderr is kept for failures.
        if sys.stderr.isatty():
            lines = [f"Waiting on {result['pr']}.", describe_current(result["current"]), *result["notes"]]
            click.secho("\n".join(lines), dim=True, err=True)

    def show_one(wake: WakeView | GoalView) -> None:
        if wants_json(as_json):
            click.echo(json.dumps(wake, indent=None if follow else 2))
        else:
            say(wake["message"] + ("\n" if follow else ""))

    seconds = None if timeout is None else duration(timeout, "The timeout", least=0)
    try:
        goal = wait(
            pr,
            choices,
            Caller(),
            timeout=seconds,
            follow=follow,
            until=until,
            on_start=on_start,
            on_wake=show_one,
        )
    except TimedOut as error:
        click.echo(" ".join([f"t3poll: {error}", *at_start]), err=True)
        sys.exit(TIMED_OUT)
    if goal:
        show_one(goal)
        sys.exit(0 if goal["reached"] else NOT_REACHED)
