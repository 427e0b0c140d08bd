import click

from t3poll.cli.output import ago, examples, json_option, say, show, table
from t3poll.service.queue import QueueResult, queue


@click.command("queue", epilog=examples("queue"))
@json_option
def command(as_json: bool) -> None:
    """Show Huey's queue and schedule."""
    show(queue(), as_json, _for_people)


def _for_people(result: QueueResult) -> None:
    rows = [
        (place, task["task"], *task["args"], task["eta"] and ago(task["eta"]))
        for place, tasks in (("pending", result["pending"]), ("scheduled", result["scheduled"]))
        for task in tasks
    ]
    if rows:
        table(("Place", "Task", "Argument", "Due"), rows)
    else:
        say("The queue and the schedule are empty.")
