from datetime import datetime
from pathlib import Path

import click

from t3poll.cli.output import examples, json_option, say, show
from t3poll.service.log import LogResult, log

_COLOURS = {"wake": "green", "held": "yellow", "error": "red", "yours": "magenta"}


@click.command("log", epilog=examples("log acme/widgets#12 --limit 20"))
@click.argument("target", metavar="[ID|PR]", required=False)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=100, help="How many of the latest entries. [100]"
)
@json_option
def command(target: str | None, limit: int, as_json: bool) -> None:
    """Explain why each wake was sent and each change was not."""
    show(log(target, Path.cwd(), limit), as_json, _for_people)


def _for_people(result: LogResult) -> None:
    if result["earlier"]:
        say("--limit shows earlier entries.", dim=True)
    for entry in result["entries"]:
        at = datetime.fromisoformat(entry["at"]).astimezone()
        turn = f" ({entry['turn']['summary']})" if "turn" in entry else ""
        line = f"{at:%b %d %H:%M:%S}  {entry['watch'][:8]}  {entry['kind']:6}  {entry['text']}{turn}"
        say(line, colour=_COLOURS.get(entry["kind"]), dim=entry["kind"] == "silent")
    if not result["entries"]:
        say("Nothing has happened yet.")
