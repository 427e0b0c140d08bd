import sys
from typing import TYPE_CHECKING

import click

from t3poll.cli.output import examples, json_option, say, show, table
from t3poll.support.text import counted

if TYPE_CHECKING:
    from t3poll.service.doctor import Diagnosis


@click.command("doctor", epilog=examples("doctor --notify"))
@click.option("--notify", is_flag=True, help="First send a test notification.")
@json_option
def command(notify: bool, as_json: bool) -> None:
    """Say what is wrong and how to mend it. It changes nothing."""
    from t3poll.service.doctor import diagnose, notifications

    if notify:
        notifications.send_test()
    result = diagnose()
    show(result, as_json, _for_people)
    if faults := sum(row["status"] == "fault" for row in result["checks"]):
        click.echo(f"t3poll: {counted(faults, 'fault')} found.", err=True)
        sys.exit(1)


def _for_people(result: "Diagnosis") -> None:
    checks = result["checks"]
    table(("Check", "Status", "Finding"), ((row["check"], row["status"], row["summary"]) for row in checks))
    say()
    for row in checks:
        if row["mend"]:
            say(f"{row['check']}: {row['mend']}", colour="red" if row["status"] == "fault" else "yellow")
    if result["ok"]:
        warnings = sum(row["status"] == "warning" for row in checks)
        say(f"No faults, but {counted(warnings, 'warning')}." if warnings else "No faults.", colour="green")
