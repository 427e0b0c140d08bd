"""`list`: the watches and the consumer."""

from contextlib import closing
from typing import TYPE_CHECKING, NotRequired, TypedDict

from t3poll.engine.consumer import ConsumerView
from t3poll.ledger import watches
from t3poll.ledger.database import open_ledger
from t3poll.service.resume import resume
from t3poll.service.views import WatchView, watch_view
from t3poll.support.caller import Caller

if TYPE_CHECKING:
    from t3poll.service.threads import ThreadView

ENDED_SHOWN = 20


class ListResult(TypedDict):
    watches: list[WatchView]
    worker: ConsumerView
    threads: NotRequired[list["ThreadView"]]
    moreThreads: NotRequired[int]


def list_watches(threads_of: Caller | None = None) -> ListResult:
    with closing(open_ledger()) as ledger:
        worker = resume(ledger)
        with ledger.read() as db:
            shown = watches.unfinished(db) + watches.finished(db, ENDED_SHOWN)
            views = [watch_view(db, watch) for watch in shown]
    if threads_of is None:
        return ListResult(watches=views, worker=worker)
    from t3poll.service.threads import list_threads  # A plain `list` must not wait for httpx to load.

    return ListResult(watches=views, worker=worker, **list_threads(threads_of))
