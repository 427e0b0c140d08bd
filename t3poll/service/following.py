"""One destination's watches and wakes, for a front end that stays open beside it."""

from typing import Any

from t3poll.ledger import deliveries, history, watches
from t3poll.ledger.database import open_ledger
from t3poll.service.listing import resume
from t3poll.service.views import watch_view
from t3poll.support.errors import T3pollError


class Following:
    def __init__(self, key: str) -> None:
        self.live: list[dict[str, Any]] = []
        self.wakes: dict[str, str] = {}  # The text of each that was sent, by command, oldest first.
        self._key = key
        self._ledger = open_ledger()
        self._version: int | None = None

    def close(self) -> None:
        self._ledger.close()

    def refresh(self) -> None:
        if (version := self._ledger.others_version()) == self._version:
            return
        with self._ledger.read() as db:
            found = watches.sent_to(db, self._key)
            views = [watch_view(db, watch) for watch in found]
            wakes = [wake for watch in found for wake in history.wakes_after(db, watch.id, 0)]
        self.live = [view for view in views if view["status"] in ("watching", "finishing")]
        self.wakes = {wake.command_id: wake.message for wake in sorted(wakes)}
        self._version = version

    def keep_polled(self) -> None:
        if self.live and (error := resume(self._ledger).get("error")):
            raise T3pollError(error)

    def reroute(self, **changes: Any) -> None:
        with self._ledger.write(durable=True) as db:
            if old := deliveries.get(db, self._key):
                deliveries.reroute(db, old.key, old.route | changes)
