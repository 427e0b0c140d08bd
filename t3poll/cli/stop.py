from pathlib import Path

import click

from t3poll.cli.output import examples, json_option, say, show


@click.command("stop", epilog=examples("stop acme/widgets#12"))
@click.argument("target", metavar="ID|PR", required=False)
@click.option("--all", "everything", is_flag=True, help="Stop every watch.")
@click.option("--interrupt", is_flag=True, help="Also end the turns that its wakes are still running.")
@json_option
def command(target: str | None, everything: bool, interrupt: bool, as_json: bool) -> None:
    """Stop a watch, and cancel what it has not sent.

    The start of an id is enough. A pull request stops all of its watches.
    """
    from t3poll.service.stop import stop

    if (target is None) != everything:
        raise click.UsageError("Give a watch's id, a pull request or --all.", click.get_current_context())
    show(stop(target, Path.cwd(), interrupt=interrupt), as_json, lambda result: say(result["message"]))
