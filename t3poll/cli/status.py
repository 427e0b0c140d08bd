from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from t3poll.cli.output import json_option, say, show
from t3poll.service.views import describe_state

if TYPE_CHECKING:
    from t3poll.service.status.result import PostView, StatusResult


@click.command("status")
@click.argument("pr", required=False)
@click.option("--only", metavar="SECTION", help="One of failures, threads and feedback.")
@click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Entries to pass over, with --only."
)
@click.option("--max-bytes", type=int, metavar="N", help="The size of the answer. [16000]")
@click.option("--anyone", is_flag=True, help="Include the text of people outside the repository.")
@json_option
def command(
    pr: str | None, only: str | None, skip: int, max_bytes: int | None, anyone: bool, as_json: bool
) -> None:
    """Show what a pull request needs now.

    That is failing jobs with their log lines, unresolved threads, findings, and what blocks the merge.
    """
    from t3poll.service.status import status

    show(
        status(pr, Path.cwd(), only=only, skip=skip, max_bytes=max_bytes, anyone=anyone), as_json, _for_people
    )


def _for_people(report: "StatusResult") -> None:
    say(f"{report['pr']} is {report['state']}, at {report['head'][:7]}.", bold=True)
    say(describe_state(report, report["feedbackCounts"]))
    for failure in report.get("failures", ()):
        step = f', at step "{failure["step"]}"' if "step" in failure else ""
        say(f"\nFailed: {failure['name']}{step}", bold=True, colour="red")
        say(" ".join(filter(None, (failure.get("url"), failure.get("missing")))), dim=True)
        notes = [
            f"{note['path']}:{note['line']}: {note['quoted']}" for note in failure.get("annotations", ())
        ]
        for text in filter(None, (failure.get("quotedSummary"), *notes, failure.get("quotedLog"))):
            _quote(text)
    for thread in report.get("threads", ()):
        say(f"\nUnresolved: {thread['path']}:{thread['line']} (reply to {thread['replyTo']})", bold=True)
        for comment in thread["comments"]:
            say(f"{comment['author'] or 'A deleted account'}:")
            _quote_post(comment)
    for post in report.get("feedback", ()):
        say(f"\n{post['kind']} by {post['author'] or 'a deleted account'}", bold=True)
        say(post["url"], dim=True)
        _quote_post(post)
    for note in report["notes"]:
        say(f"\nNote: {note}", colour="yellow")
    for section, how in report.get("leftOut", {}).items():
        flags = how.replace("only=", "--only ").replace("skip=", "--skip ").replace("maxBytes", "--max-bytes")
        say(f"\nLeft out ({section}): {flags.replace('`only`', '--only')}", dim=True)


def _quote_post(post: "PostView") -> None:
    _quote(post.get("quoted", "(Outside the repository. --anyone shows it.)"))


def _quote(text: str) -> None:
    say(indent(text, "  > ", lambda _: True))
