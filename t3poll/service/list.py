"""`list`: the watches and the consumer."""

import json
from contextlib import closing
from itertools import accumulate
from typing import TYPE_CHECKING, NotRequired, TypedDict

from t3poll.engine.consumer import ConsumerView
from t3poll.ledger import summaries
from t3poll.ledger.database import open_ledger
from t3poll.service.resume import resume
from t3poll.service.views import WatchView, view_of
from t3poll.support.caller import Caller

if TYPE_CHECKING:
    from t3poll.service.threads import ThreadView

ENDED_SHOWN = 20
PAGE_BYTES = 12_000


class ListResult(TypedDict):
    watches: list[WatchView]
    ended: int
    worker: ConsumerView
    leftOut: NotRequired[str]
    threads: NotRequired[list["ThreadView"]]
    moreThreads: NotRequired[int]


def list_watches(threads_of: Caller | None = None) -> ListResult:
    with closing(open_ledger()) as ledger:
        worker = resume(ledger)
        with ledger.read() as db:
            shown = summaries.unfinished(db) + summaries.finished(db, ENDED_SHOWN)
            views = [view_of(db, watch) for watch in shown]
            result = ListResult(watches=views, ended=summaries.count_finished(db), worker=worker)
    if threads_of is None:
        return result
    from t3poll.service.threads import list_threads  # A plain `list` must not wait for httpx to load.

    return {**result, **list_threads(threads_of)}


def page_of(result: ListResult, skip: int) -> ListResult:
    """For an agent, which pays for every word."""
    rest = result["watches"][skip:]
    sizes = accumulate(len(json.dumps(view, separators=(",", ":"))) for view in rest)
    page = rest[: max(1, sum(size <= PAGE_BYTES for size in sizes))]
    if len(page) == len(rest):
        return {**result, "watches": page}
    left_out = f"{len(rest) - len(page)} more. Pass skip: {skip + len(page)} for them."
    return {**result, "watches": page, "leftOut": left_out}
