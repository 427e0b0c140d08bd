import json

import click

from t3poll.cli.output import ago, examples, json_option, plain_table, say, table, wants_json
from t3poll.service.list import ListResult, list_watches
from t3poll.service.views import WatchView
from t3poll.support.caller import Caller
from t3poll.support.text import counted, short_pr

_HEADINGS = ("Watch", "Pull request", "Title", "CI", "Review", "Waits for", "Wakes")


@click.command("list", epilog=examples("list", "list --unwatched"))
@click.option("--all", "everything", is_flag=True, help="Also show the newest watches that have ended.")
@click.option("--threads", is_flag=True, help="Also list T3's newest threads.")
@click.option("--unwatched", is_flag=True, help="Show instead your open pull requests that nothing watches.")
@json_option
def command(everything: bool, threads: bool, unwatched: bool, as_json: bool) -> None:
    """Show each pull request, and who it waits for. Those that need you come first.

    It also restarts a missing consumer, as after a reboot.
    """
    if unwatched:
        from t3poll.cli.list_unwatched import show_unwatched

        show_unwatched(as_json)
        return
    result = list_watches(Caller() if threads else None)
    if wants_json(as_json):
        _print_json(result)
    else:
        _for_people(result, everything=everything)


def _print_json(result: ListResult) -> None:
    """A watch a line. To indent hundreds would take longer than all the rest."""
    lines = ",".join(f"\n    {json.dumps(watch)}" for watch in result["watches"])
    rest = json.dumps({name: value for name, value in result.items() if name != "watches"}, indent=2)
    click.echo(f'{{\n  "watches": [{lines}\n  ],{rest[1:]}')


def _for_people(result: ListResult, *, everything: bool) -> None:
    worker = result["worker"]
    shown = [each for each in result["watches"] if everything or not _is_over(each)]
    if shown:
        plain_table(_HEADINGS, list(map(_row, shown)), narrowed=("Wakes", "Title"))
    elif not result["ended"]:
        say("No watches. `t3poll watch` or `t3poll wait` begins one.")
    if needs := [_need(watch) for watch in shown if "needsYou" in watch]:
        say("".join(needs), colour="magenta")
    if notes := [f"{watch['id'][:8]}: {note}" for watch in shown for note in _notes(watch)]:
        say("\n".join(notes), colour="yellow")
    if folded := result["ended"] - sum(watch["status"] not in ("watching", "finishing") for watch in shown):
        say(f"{counted(folded, 'ended watch')}{'' if everything else ' (--all shows the newest)'}.", dim=True)
    state = f"running, pid {worker['pid']}" if worker["pid"] else worker.get("error", "not needed")
    say(f"Consumer: {state.removesuffix('.')}.", dim=True)
    if "threads" in result:
        say()
        rows = (
            (
                t["id"],
                t["title"],
                t["project"],
                t["branch"],
                t["state"],
                " ".join(map(short_pr, t["pullRequests"])),
            )
            for t in result["threads"]
        )
        table(("Thread", "Title", "Project", "Branch", "State", "Pull requests"), rows)
        if result["moreThreads"]:
            say(f"And {result['moreThreads']} older threads.", dim=True)


def _is_over(watch: WatchView) -> bool:
    """News that lapsed is still worth a row."""
    return watch["status"] not in ("watching", "finishing") and not watch["deliveryStatus"]


def _row(watch: WatchView) -> tuple[str, ...]:
    waits_for = {"ci": "CI", "you": "YOU", None: f"({watch['status']})"}.get(
        watch["waitsFor"], watch["waitsFor"]
    )
    review = {"review required": "required", "changes requested": "changes"}.get(
        watch["review"] or "", watch["review"]
    )
    cells = (watch["title"], watch["ci"], review, waits_for, watch["threadTitle"])
    return (watch["id"][:8], short_pr(watch["pr"]), *(cell or "" for cell in cells))


def _need(watch: WatchView) -> str:
    need = watch["needsYou"]
    assert need
    said = f'  The agent said: "{need["lastWords"]}"\n' if need["lastWords"] else ""
    heading = f"{short_pr(watch['pr'])} has needed you for {ago(need['since']).removesuffix(' ago')}."
    return f"\n{heading}\n  {need['reason']}\n{said}  {need['command']}\n"


def _notes(watch: WatchView) -> list[str]:
    turn, need = watch.get("lastTurn"), watch.get("needsYou")
    is_routine = not turn or need or not (turn["error"] or turn["denied"])
    error = watch["error"] and f"{watch['error']} It was last read {ago(watch['lastPoll'])}."
    held = None if need and need["kind"] in ("held", "paused") else watch["deliveryStatus"]
    riding = [f"Rides along: {text}" for text in watch.get("ridingAlong", ())]
    notes = (error, held, turn["summary"] if turn and not is_routine else None, *riding)
    return [note for note in notes if note]
