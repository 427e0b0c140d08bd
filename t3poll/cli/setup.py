import os
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from t3poll.agents.registry import providers_with
from t3poll.cli.output import examples, json_option, say, show, wants_json
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

if TYPE_CHECKING:
    from t3poll.service.setup.run import SetupResult


def _absolute(_context: click.Context, _option: click.Parameter, value: str | None) -> Path | None:
    return Path(value).expanduser().absolute() if value else None


_path_option = partial(click.option, metavar="PATH", callback=_absolute)


@click.command("setup", epilog=examples("setup", "setup --agent claude --unattended"))
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(providers_with("installation"), case_sensitive=False),
    help="Register with this CLI itself instead of T3. May be repeated.",
)
@_path_option("--base-dir", help="T3's home, if it is not found or there are several.")
@click.option(
    "--provider", "providers", multiple=True, metavar="ID", help="A provider of T3. May be repeated."
)
@_path_option("--codex-home", help="Codex's home. T3's provider is pointed at it.")
@_path_option("--state-home", help="The state folder that the server uses.")
@_path_option("--runtime-path", help="The t3poll executable to register, instead of this one.")
@click.option("--keep-global", is_flag=True, help="Leave on a t3poll entry that all Codex sessions load.")
@click.option(
    "--auto-watch/--no-auto-watch",
    default=None,
    help="The hook that watches what an agent opens or pushes to. It is on until you turn it off.",
)
@click.option(
    "--unattended/--no-unattended",
    default=None,
    help="With --agent: let a turn that a wake resumes edit, run commands, commit, push and reply unasked.",
)
@click.option(
    "--at-login", is_flag=True, help="Resume the watches at each login. By itself, it sets up nothing else."
)
@click.option("--remove", is_flag=True, help="Take the registration out again.")
@click.option("--dry-run", is_flag=True, help="Show the plan and write nothing.")
@click.option("-y", "--yes", is_flag=True, help="Carry out the plan without asking.")
@click.option("--interrupt", is_flag=True, help="Go ahead even if that ends a running turn in T3.")
@json_option
def command(
    *,
    agents: Sequence[str],
    base_dir: Path | None,
    providers: Sequence[str],
    codex_home: Path | None,
    state_home: Path | None,
    runtime_path: Path | None,
    keep_global: bool,
    auto_watch: bool | None,
    unattended: bool | None,
    at_login: bool,
    remove: bool,
    dry_run: bool,
    yes: bool,
    interrupt: bool,
    as_json: bool,
) -> None:
    """Give T3's Codex and Claude sessions, or an agent CLI, the t3poll tools and hook."""
    from t3poll.service.setup.run import Request, prepare

    for_people = not wants_json(as_json)
    may_ask = for_people and sys.stdin.isatty() and not yes
    if not (may_ask or yes or dry_run):
        raise T3pollError(
            "There is no terminal to ask in.", "Pass --dry-run for the plan, or --yes to apply it."
        )
    if agents and (base_dir or providers):
        raise click.UsageError("--base-dir and --provider are for T3, and do not go with --agent.")
    if unattended is not None and not agents:
        raise click.UsageError("--unattended needs --agent. A thread of T3 keeps the mode that it has there.")
    if unattended and remove:
        raise click.UsageError("--unattended does not go with --remove. --no-unattended turns it off.")
    if state_home:
        os.environ["T3POLL_HOME"] = str(state_home)

    request = Request(
        agents=agents,
        base_dir=base_dir,
        providers=providers,
        homes={"codex": codex_home} if codex_home else {},
        runtime_path=runtime_path,
        keep_global=keep_global,
        auto_watch=auto_watch,
        unattended=unattended,
        at_login=at_login,
        remove=remove,
    )
    setup = prepare(request, _ask_which if may_ask else _refuse_to_choose)
    result = setup.describe()
    if for_people:
        _show_plan(result)

    def may_interrupt(risk: str) -> bool:
        return interrupt or (may_ask and click.confirm(f"{risk} Go ahead all the same?"))

    if not dry_run and (yes or not result["files"] or click.confirm("Apply?")):
        result = setup.carry_out(may_interrupt)
    show(result, as_json, _show_outcome)


def _ask_which(option: str, candidates: Sequence[str]) -> str:
    for number, candidate in enumerate(candidates, 1):
        say(f"{number}. {one_line(candidate)}")
    chosen: int = click.prompt(f"Which one ({option})", type=click.IntRange(1, len(candidates)))
    return candidates[chosen - 1]


def _refuse_to_choose(option: str, candidates: Sequence[str]) -> str:
    raise T3pollError(
        f"There are several to choose from: {', '.join(candidates)}.", f"Name one with {option}."
    )


def _show_plan(result: "SetupResult") -> None:
    verb = "Add t3poll to" if result["command"] else "Remove t3poll from"
    say(f"{verb} {' and '.join(result['places'])}.", bold=True)
    if result["command"]:
        say(f"Server: {shlex.join(result['command'])}", dim=True)
    for file in result["files"]:
        say(f"\n{file['path']}")
        for change in file["changes"]:
            say(f"  - {change}")
    say()
    for note in result["notes"]:
        say(note, colour="yellow")


def _show_outcome(result: "SetupResult") -> None:
    for backup in result["backups"]:
        say(f"Backup: {backup}", dim=True)
    if not result["files"]:
        say("Nothing to change.")
    elif not result["applied"]:
        say("Nothing was written.")
    else:
        say("Done. A session gains or loses the tools and the hook when it next starts.", colour="green")
