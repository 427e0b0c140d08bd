"""Whoever is waiting in a terminal. That process delivers to itself."""

from collections.abc import Callable

from t3poll.destinations.protocol import (
    Accepted,
    Activity,
    Address,
    Command,
    Description,
    Destination,
    Doing,
    Hold,
    Memo,
    Outcome,
)
from t3poll.support.caller import Caller

_NOBODY_WAITS = "News is waiting for `t3poll wait`."


class Terminal(Destination):
    kind = "terminal"
    served_by_consumer = False

    def __init__(self, address: Address, show: Callable[[Command], None] | None = None) -> None:
        super().__init__(address)
        self._show = show

    @classmethod
    def bind(cls, name: str | None, caller: Caller, pr_url: str) -> Address:
        key = f"{cls.kind}:{pr_url.lower()}"
        return Address(kind=cls.kind, key=key, name="terminal", title="t3poll wait", route={})

    def hold(self, memo: Memo) -> Hold | None:
        return None if self._show else Hold(_NOBODY_WAITS, passes=True)

    def send(self, command: Command, memo: Memo) -> Outcome:
        assert self._show, "send follows a hold that gave None"
        self._show(command)
        return Accepted()

    def activity(self) -> Activity:
        return Activity(Doing.WORKING)  # For all that is known of whoever waited.

    @classmethod
    def describe(cls, name: str) -> Description:
        return Description(waiting=_NOBODY_WAITS)
