from typing import TYPE_CHECKING

import click

from t3poll.cli.output import examples, json_option, say, show
from t3poll.cli.watch_options import watch_options
from t3poll.service.options import Choices
from t3poll.service.views import describe_current
from t3poll.support.caller import Caller

if TYPE_CHECKING:
    from t3poll.service.watch import WatchResult


@click.command(
    "watch",
    epilog=examples(
        "watch acme/widgets#12 --agent claude:SESSION", "watch 12 --thread ID --mute ci-passed --for 2d"
    ),
)
@click.argument("pr", required=False)
@click.option("--thread", metavar="ID", help="The T3 thread to wake.")
@click.option("--agent", metavar="PROVIDER:SESSION", help="The agent session to wake, without T3.")
@watch_options
@json_option
def command(pr: str | None, thread: str | None, agent: str | None, choices: Choices, as_json: bool) -> None:
    """Watch a pull request, and wake an agent when it matters.

    PR is a URL, OWNER/REPO#NUMBER or, in a checkout, a number or nothing. Repeating this keeps the baseline
    and changes only the options given.
    """
    from t3poll.service.watch import watch

    show(watch(pr, choices, Caller(), thread=thread, agent=agent), as_json, _for_people)


def _for_people(result: "WatchResult") -> None:
    say(f"Watching {result['pr']} as {result['id'][:8]}.", bold=True)
    say(f'It wakes "{result["threadTitle"]}", until {result["expiresAt"][:16].replace("T", " ")} UTC.')
    say(describe_current(result["current"]))
    if result["fixFirst"]:
        say(f"Fix this first, since no wake will come for it. {result['fixFirst']}", colour="red")
    for note in result["notes"]:
        say(f"Note: {note}", colour="yellow")
