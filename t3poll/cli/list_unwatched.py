"""What `list --unwatched` prints."""

from t3poll.cli.output import ago, say, show
from t3poll.service.unwatched import Unwatched, list_unwatched
from t3poll.support.caller import Caller


def show_unwatched(as_json: bool) -> None:
    show(list_unwatched(Caller()), as_json, _for_people)


def _for_people(result: Unwatched) -> None:
    # No table, since a command that is folded cannot be copied.
    for pull in result["unwatched"]:
        say(
            f"{pull['title']} ({'draft, ' * pull['draft']}{pull['branch']}, {ago(pull['updatedAt'])})",
            bold=True,
        )
        say(f"  {pull['command']}")
    if not result["unwatched"]:
        say("None of your open pull requests is unwatched.")
    elif any(pull["command"].endswith(pull["pr"]) for pull in result["unwatched"]):
        say(
            "Where a command names nobody to wake, have the agent run it, or add --thread or --agent.",
            dim=True,
        )
    for note in result["notes"]:
        say(note, colour="yellow")
