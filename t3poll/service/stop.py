"""`stop`: ending watches, and cancelling what they have not sent."""

from contextlib import closing
from pathlib import Path
from typing import TypedDict, final

from t3poll.destinations import registry
from t3poll.destinations.protocol import Destination
from t3poll.engine.addresses import address_of
from t3poll.engine.secrets import forget_unused
from t3poll.ledger import deliveries, transitions, unsent, watches
from t3poll.ledger.database import Connection, open_ledger
from t3poll.ledger.watches import Ending, Watch
from t3poll.service.targets import select_watches
from t3poll.service.views import WatchView, watch_view
from t3poll.support import clock
from t3poll.support.text import counted

_MOST_LOOKED_AT = 1000


@final
class StoppedWatch(WatchView):
    message: str


@final
class StoppedWatches(TypedDict):
    watches: list[WatchView]
    message: str


def stop(target: str | None, folder: Path, *, interrupt: bool = False) -> StoppedWatch | StoppedWatches:
    """With no target, every watch."""
    with closing(open_ledger()) as ledger:
        named = None if target is None else select_watches(ledger, target, folder)
        with ledger.write(durable=True) as db:
            result = _stop(db, named)
            # Also of watches that had ended, whose last wake may still be at work.
            ended = named or watches.finished(db, _MOST_LOOKED_AT)
            woken = [
                (registry.reach(address_of(deliveries.of_watch(db, watch))), watch.url) for watch in ended
            ]
        forget_unused(ledger)
    result["message"] += _about_turns(woken, interrupt=interrupt)
    return result


def _about_turns(woken: list[tuple[Destination, str]], *, interrupt: bool) -> str:
    running = {place.address.name: (place, url) for place, url in woken if place.is_in_turn(url)}
    if not running:
        return ""
    if not interrupt:
        return f" A turn is still running in {', '.join(running)}. `t3poll stop --interrupt` ends that too."
    for place, url in running.values():
        place.interrupt(url)
    return f" Interrupted the turn in {', '.join(running)}."


def _stop(db: Connection, named: list[Watch] | None) -> StoppedWatch | StoppedWatches:
    chosen = watches.unfinished(db)
    if named:
        ids = {watch.id for watch in named}
        chosen = [watch for watch in chosen if watch.id in ids]
        if not chosen:
            view = watch_view(db, named[0].id)
            return StoppedWatch(**view, message=f"The watch is already {view['status']}.")
    under_way = any(unsent.counts(db, watch.id).frozen for watch in chosen)
    warning = " A wake was already on its way, and may still arrive." if under_way else ""
    views = [watch_view(db, transitions.end(db, watch, Ending.STOPPED, clock.now()).id) for watch in chosen]
    if named and len(views) == 1:
        return StoppedWatch(**views[0], message=f"Stopped the watch.{warning}")
    return StoppedWatches(watches=views, message=f"Stopped {counted(len(views), 'watch')}.{warning}")
