import sys
from typing import Any

import click

from t3poll.cli.output import json_option, say, show, table
from t3poll.support.text import counted, one_line


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Say what is wrong and how to mend it. It changes nothing."""
    from t3poll.service.doctor import findings, github, state, t3
    from t3poll.service.doctor.registrations import check_registrations

    checks = {
        "settings": state.check_settings,
        "github": github.check_github,
        "t3": t3.check_t3,
        "registration": check_registrations,
        "ledger": state.check_ledger,
    }
    rows: dict[str, dict[str, Any]] = {}
    for name, check in checks.items():
        for found in findings.guarded(name, check):
            # A broken settings file stops several checks, and is still one fault.
            summary = one_line(found.summary, 1000)
            mend = found.mend and one_line(found.mend, 1000)
            row = {"check": found.check, "status": found.status, "summary": summary, "mend": mend}
            rows.setdefault(summary, row)
    faults = sum(row["status"] is findings.Health.FAULT for row in rows.values())
    show({"ok": not faults, "checks": list(rows.values())}, as_json, _for_people)
    if faults:
        click.echo(f"t3poll: {counted(faults, 'fault')} found.", err=True)
        sys.exit(1)


def _for_people(result: dict[str, Any]) -> None:
    checks = result["checks"]
    table(("Check", "Status", "Finding"), ((row["check"], row["status"], row["summary"]) for row in checks))
    say()
    for row in checks:
        if row["mend"]:
            say(f"{row['check']}: {row['mend']}", colour="red" if row["status"] == "fault" else "yellow")
    if result["ok"]:
        say("No faults.", colour="green")
