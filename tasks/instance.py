"""SqliteHuey, set up so that any `huey_consumer tasks.huey` is a whole t3poll consumer."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from huey import SqliteHuey
from huey.serializer import JSONSerializer

from t3poll.support.environment import state_home
from tasks.storage import QueueStorage

if TYPE_CHECKING:
    from tasks.agenda import Agenda


class LedgerHuey(SqliteHuey):
    storage_class = QueueStorage

    def __init__(self) -> None:
        path = state_home() / "queue.sqlite"
        super().__init__("t3poll", results=False, serializer=JSONSerializer(), path=path)

    @cached_property
    def agenda(self) -> "Agenda":
        # Whoever only looks at the queue need not load what polls and delivers.
        from tasks import deliver, follow_up, notify, poll
        from tasks.agenda import Agenda

        return Agenda(self, poll=poll, deliver=deliver, follow_up=follow_up, notify=notify)

    def create_consumer(self, **options: Any) -> Any:
        from tasks.consumer import LedgerConsumer

        return LedgerConsumer(self, **options)
