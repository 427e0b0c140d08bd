"""What the live watches of a pull request know, and GitHub does not say."""

from contextlib import closing
from dataclasses import dataclass

from t3poll.ledger import history, watches
from t3poll.ledger.database import open_ledger
from t3poll.ledger.watches import Watch
from t3poll.news.assessment import Assessment
from t3poll.news.items import Options
from t3poll.news.judge import assess_now
from t3poll.news.snapshot import Snapshot
from t3poll.news.told import Told
from t3poll.support import clock


@dataclass(frozen=True, kw_only=True)
class Memory:
    watches: list[tuple[Watch, str]]  # Newest first, each with what it has told.
    named: frozenset[str]  # The links in the latest wake.

    @staticmethod
    def of(url: str) -> "Memory":
        with closing(open_ledger()) as ledger, ledger.read() as db:
            live = [watch for watch in watches.with_url(db, url) if not watch.ending]
            wakes = [wake for watch in live for wake in history.wakes_after(db, watch.id, 0)]
            words = max(wakes).message.split() if wakes else ()
            return Memory(
                watches=[(watch, watches.told(db, watch.id)) for watch in live],
                named=frozenset(word for word in words if word.startswith("https://")),
            )

    @property
    def reviewers(self) -> set[str]:
        """GitHub forgets a request for a review once it is answered."""
        return {login for _, told in self.watches for login in Told.loads(told).feedback.reviewers}

    def assess(self, snapshot: Snapshot) -> Assessment:
        """As a wake would have it."""
        for watch, told in self.watches[:1]:
            return assess_now(told, snapshot, watch.options, clock.now() + watch.clock_offset)
        return assess_now(None, snapshot, Options(), clock.now())
