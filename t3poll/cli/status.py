import re
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, cast

import click

from t3poll.cli.output import examples, json_option, say, show
from t3poll.service.views import describe_state
from t3poll.support.text import counted

if TYPE_CHECKING:
    from t3poll.service.status.result import FailureView, LogResult, PostView, StatusResult

_MARKS = {
    "inMergeQueue": "in the merge queue",
    "timedOut": "timed out",
    "needsAction": "which asks for an action",
    "notRequired": "not required",
}


@click.command(
    "status", epilog=examples("status acme/widgets#12", 'status --job "CI / test" --search timeout')
)
@click.argument("pr", required=False)
@click.option("--only", metavar="SECTION", help="One of failures, threads and feedback.")
@click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Entries to pass over, with --only."
)
@click.option("--max-bytes", type=int, metavar="N", help="The size of the answer. [16000]")
@click.option("--anyone", is_flag=True, help="Include the text of people outside the repository.")
@click.option("--job", metavar="ID|NAME", help="Show only this job's log.")
@click.option("--lines", metavar="FIRST-LAST", help="The lines to show, with --job.")
@click.option("--search", metavar="TEXT", help="Show the lines that hold this text, with --job.")
@json_option
def command(pr: str | None, as_json: bool, **options: Any) -> None:
    """Show what a pull request needs now.

    That is failing jobs with their log lines, unresolved threads, findings, and what blocks the merge.
    """
    from t3poll.service.status import status

    show(status(pr, Path.cwd(), **options), as_json, _for_people)


def _for_people(result: "StatusResult | LogResult") -> None:
    if "jobId" in result:
        _show_log(cast("LogResult", result))
    else:
        _show_report(result)
    for section, how in result.get("leftOut", {}).items():
        flags = (
            re.sub(r"(\w+)=", r"--\1 ", how).replace("maxBytes", "--max-bytes").replace("`only`", "--only")
        )
        say(f"\nLeft out ({section}): {flags}", dim=True)


def _show_log(log: "LogResult") -> None:
    matches = f", with {counted(log['matches'], 'match')}" if "matches" in log else ""
    say(f"The log of job {log['jobId']} has {counted(log['logLines'], 'line')}{matches}.", bold=True)
    if log["quotedLog"]:
        _quote(log["quotedLog"])
    if "missing" in log:
        say(f"\nNote: {log['missing']}", colour="yellow")


def _show_failure(failure: "FailureView") -> None:
    particulars = [
        failure["name"],
        *(words for mark, words in _MARKS.items() if mark in failure),
        *([f'at step "{failure["step"]}"'] if "step" in failure else ()),
        *([f"like job {failure['failsLike']}"] if "failsLike" in failure else ()),
    ]
    say(f"\nFailed: {', '.join(particulars)}", bold=True, colour="red")
    job = f"Job {failure['jobId']}:" if "jobId" in failure else ""
    say(" ".join(filter(None, (job, failure.get("url"), failure.get("missing")))), dim=True)
    notes = [f"{note['path']}:{note['line']}: {note['quoted']}" for note in failure.get("annotations", ())]
    for text in filter(None, (failure.get("quotedSummary"), *notes, failure.get("quotedLog"))):
        _quote(text)


def _show_report(report: "StatusResult") -> None:
    say(f"{report['pr']} is {report['state']}, at {report['head'][:7]}.", bold=True)
    say(describe_state(report, report["feedbackCounts"]))
    for failure in report.get("failures", ()):
        _show_failure(failure)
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


def _quote_post(post: "PostView") -> None:
    _quote(post.get("quoted", "(Outside the repository. --anyone shows it.)"))


def _quote(text: str) -> None:
    say(indent(text, "  > ", lambda _: True))
