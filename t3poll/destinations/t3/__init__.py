"""A T3 Code thread as a destination."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from t3poll.destinations.protocol import (
    Activity,
    Address,
    Command,
    Conversation,
    Description,
    Destination,
    Hold,
    Memo,
    Outcome,
)
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError

if TYPE_CHECKING:
    from t3poll.destinations.t3.delivery import ThreadDelivery
    from t3poll.t3.route import Route


class T3Thread(Destination):
    kind = "t3"

    @classmethod
    def is_calling(cls, caller: Caller) -> bool:
        from t3poll.destinations.t3.binding import is_calling

        return is_calling(caller)

    @classmethod
    def bind(cls, name: str | None, caller: Caller, pr_url: str) -> Address:
        from t3poll.destinations.t3.binding import bind

        return bind(name, caller, pr_url)

    def hold(self, memo: Memo) -> Hold | None:
        return self._delivery.hold(memo)

    def send(self, command: Command, memo: Memo) -> Outcome:
        return self._delivery.send(command, memo)

    @classmethod
    def describe(cls, name: str) -> Description:
        return Description(thread_id=name)

    def activity(self) -> Activity:
        return self._delivery.activity()

    def conversation(self) -> Conversation:
        return self._delivery.conversation()

    def folder(self) -> Path | None:
        return self._delivery.folder()

    @classmethod
    def upkeep(cls, in_use: Sequence[Address]) -> list[T3pollError]:
        from t3poll.t3.route import renew_token

        return _for_each_server(in_use, renew_token)

    @classmethod
    def check(cls, in_use: Sequence[Address]) -> list[T3pollError]:
        from t3poll.t3.route import connect

        failures = _for_each_server(in_use, connect)
        return [T3pollError(f"A watch cannot wake its thread. {each.cause}", each.mend) for each in failures]

    @cached_property
    def _delivery(self) -> "ThreadDelivery":
        from t3poll.destinations.t3.delivery import ThreadDelivery

        return ThreadDelivery(_route(self.address), self.address.name)


def _route(address: Address) -> "Route":
    from t3poll.t3.route import Route

    return Route.opened(address.route)


def _for_each_server(addresses: Sequence[Address], act: Callable[["Route"], object]) -> list[T3pollError]:
    failures = []
    for route in dict.fromkeys(map(_route, addresses)):
        try:
            act(route)
        except T3pollError as error:
            failures.append(error)
    return failures
