"""What the hook could not watch."""

from collections.abc import Iterator
from contextlib import closing

from t3poll.ledger import watches
from t3poll.ledger.database import open_ledger
from t3poll.service.doctor.findings import Finding, Health
from t3poll.service.hook import troubles
from t3poll.support import clock

CHECK = "hook"


def check_hook() -> Iterator[Finding]:
    for trouble in troubles.recent():
        if not _was_watched_since(trouble):
            summary = f"It could not watch {trouble.subject} at {clock.iso(trouble.at)}. {trouble.cause}"
            mend = f"{trouble.mend} `t3poll list --unwatched` shows what it has missed."
            yield Finding(CHECK, Health.WARNING, summary, mend)


def _was_watched_since(trouble: troubles.Trouble) -> bool:
    with closing(open_ledger()) as ledger:
        if not ledger.path.exists() or ledger.is_older():
            return False
        with ledger.read() as db:
            return any(watch.created_at >= trouble.at for watch in watches.with_url(db, trouble.subject))
