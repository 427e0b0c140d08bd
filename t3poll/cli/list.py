from typing import Any

import click

from t3poll.cli.output import ago, json_option, say, show, table
from t3poll.service.listing import list_watches
from t3poll.service.views import short_pr


@click.command("list")
@click.option("--threads", is_flag=True, help="Also list T3's newest threads.")
@json_option
def command(threads: bool, as_json: bool) -> None:
    """Show the watches, why any is waiting, and the consumer.

    It also restarts a missing consumer, as after a reboot.
    """
    caller = None
    if threads:
        from t3poll.support.caller import Caller

        caller = Caller()
    show(list_watches(caller), as_json, _for_people)


def _for_people(result: dict[str, Any]) -> None:
    watches, worker = result["watches"], result["worker"]
    if watches:
        table(
            ("Watch", "Pull request", "Wakes", "Status", "Polled", "Unsent"),
            (
                (
                    w["id"][:8],
                    short_pr(w["pr"]),
                    w["threadTitle"],
                    w["status"],
                    ago(w["lastPoll"]),
                    _unsent(w),
                )
                for w in watches
            ),
        )
    else:
        say("No watches. `t3poll watch` or `t3poll wait` begins one.")
    for watch in watches:
        riding = [f"Rides along: {text}" for text in watch.get("ridingAlong", ())]
        turn = watch.get("lastTurn", {}).get("summary")
        for note in filter(None, (watch["error"], watch["deliveryStatus"], turn, *riding)):
            say(f"{watch['id'][:8]}: {note}", colour="yellow")
    state = f"running, pid {worker['pid']}" if worker["pid"] else worker.get("error", "not needed")
    say(f"Consumer: {state.removesuffix('.')}.", dim=True)
    if "threads" in result:
        say()
        table(
            ("Thread", "Title", "Project", "Branch", "State", "Pull requests"),
            (
                (
                    *(t[name] for name in ("id", "title", "project", "branch", "state")),
                    " ".join(map(short_pr, t["pullRequests"])),
                )
                for t in result["threads"]
            ),
        )
        if result["moreThreads"]:
            say(f"And {result['moreThreads']} older threads.", dim=True)


def _unsent(watch: dict[str, Any]) -> str:
    return "sending" if watch["pendingDelivery"] else str(watch["pendingChanges"] or "")
