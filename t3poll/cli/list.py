import click

from t3poll.cli.output import ago, json_option, say, show, table
from t3poll.service.list import ListResult, list_watches
from t3poll.service.views import WatchView, short_pr
from t3poll.support.caller import Caller


@click.command("list")
@click.option("--threads", is_flag=True, help="Also list T3's newest threads.")
@click.option("--unwatched", is_flag=True, help="Show instead your open pull requests that nothing watches.")
@json_option
def command(threads: bool, unwatched: bool, as_json: bool) -> None:
    """Show the watches, why any is waiting, and the consumer.

    It also restarts a missing consumer, as after a reboot.
    """
    if unwatched:
        from t3poll.cli.list_unwatched import show_unwatched

        show_unwatched(as_json)
        return
    show(list_watches(Caller() if threads else None), as_json, _for_people)


def _for_people(result: ListResult) -> None:
    watches, worker = result["watches"], result["worker"]
    if watches:
        table(("Watch", "Pull request", "Wakes", "Status", "Polled", "Unsent"), map(_row, watches))
    else:
        say("No watches. `t3poll watch` or `t3poll wait` begins one.")
    for watch in watches:
        for note in _notes(watch):
            say(f"{watch['id'][:8]}: {note}", colour="yellow")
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


def _row(watch: WatchView) -> tuple[str, ...]:
    unsent = "sending" if watch["pendingDelivery"] else str(watch["pendingChanges"] or "")
    return (
        watch["id"][:8],
        short_pr(watch["pr"]),
        watch["threadTitle"],
        watch["status"],
        ago(watch["lastPoll"]),
        unsent,
    )


def _notes(watch: WatchView) -> list[str]:
    turn = watch.get("lastTurn")
    riding = [f"Rides along: {text}" for text in watch.get("ridingAlong", ())]
    notes = (watch["error"], watch["deliveryStatus"], turn["summary"] if turn else None, *riding)
    return [note for note in notes if note]
