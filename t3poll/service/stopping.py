"""`stop`."""

from contextlib import closing
from pathlib import Path
from typing import Any

from t3poll.engine.secrets import forget_unused
from t3poll.ledger import transitions, unsent, watches
from t3poll.ledger.database import open_ledger
from t3poll.ledger.watches import Ending
from t3poll.service.selecting import select_watches
from t3poll.service.views import watch_view
from t3poll.support import clock
from t3poll.support.text import counted


def stop(target: str | None, folder: Path) -> dict[str, Any]:
    """With no target, every watch. One that is named gives its own view; several give `watches`."""
    with closing(open_ledger()) as ledger:
        named = None if target is None else select_watches(ledger, target, folder)
        with ledger.write(durable=True) as db:
            chosen = watches.unfinished(db)
            if named:
                ids = {watch.id for watch in named}
                chosen = [watch for watch in chosen if watch.id in ids]
                if not chosen:
                    view = watch_view(db, watches.reload(db, named[0].id))
                    return view | {"message": f"The watch is already {view['status']}."}
            under_way = any(unsent.counts(db, watch.id).frozen for watch in chosen)
            views = [
                watch_view(db, transitions.end(db, watch, Ending.STOPPED, clock.now())) for watch in chosen
            ]
        forget_unused(ledger)
    what = "the watch" if named and len(views) == 1 else counted(len(views), "watch")
    message = f"Stopped {what}." + (
        " A wake was already on its way, and may still arrive." if under_way else ""
    )
    return (views[0] if named and len(views) == 1 else {"watches": views}) | {"message": message}
