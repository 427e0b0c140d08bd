"""An agent CLI's own session as a destination. docs/agents.md states what each provider guarantees."""

from collections.abc import Sequence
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
    TurnView,
)
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError

if TYPE_CHECKING:
    from t3poll.destinations.agent.delivery import SessionDelivery


class AgentSession(Destination):
    kind = "agent"

    @classmethod
    def is_calling(cls, caller: Caller) -> bool:
        from t3poll.destinations.agent.binding import calling_session

        return calling_session(caller) is not None

    @classmethod
    def bind(cls, name: str | None, caller: Caller, pr_url: str) -> Address:
        from t3poll.destinations.agent.binding import bind, calling_session

        return bind(name or calling_session(caller) or "", caller)

    def hand_over(self) -> None:
        from t3poll.destinations.agent import launches
        from t3poll.destinations.agent.route import SessionRoute

        launches.confirm(SessionRoute.opened(self.address.route).launch)

    def hold(self, memo: Memo) -> Hold | None:
        return self._delivery.hold(memo)

    def send(self, command: Command, memo: Memo) -> Outcome:
        return self._delivery.send(command, memo)

    @classmethod
    def describe(cls, name: str) -> Description:
        return Description(agent=name)

    def activity(self) -> Activity:
        from t3poll.destinations.agent.activity import activity

        return activity(self._delivery.session)

    def conversation(self) -> Conversation:
        from t3poll.destinations.agent.activity import conversation

        return conversation(self._delivery.session)

    def folder(self) -> Path | None:
        return Path(self._delivery.route.folder)

    def cannot_push(self) -> T3pollError | None:
        from t3poll.destinations.agent.unattended import cannot_push

        return cannot_push(self._delivery.session, self._delivery.route.mode)

    def is_in_turn(self, pr_url: str) -> bool:
        from t3poll.destinations.agent.delivery import running_turn

        return running_turn(self.address.name, pr_url) is not None

    def interrupt(self, pr_url: str) -> None:
        from t3poll.destinations.agent.delivery import interrupt, running_turn

        if turn := running_turn(self.address.name, pr_url):
            interrupt(turn)

    @classmethod
    def turn_of(cls, command_id: str) -> TurnView | None:
        from t3poll.destinations.agent import turns

        return turns.outcome(command_id)

    @classmethod
    def release(cls, in_use: Sequence[Address]) -> None:
        from t3poll.agents import state_files

        if state_files.home().exists():
            from t3poll.destinations.agent import launches, turns
            from t3poll.destinations.agent.route import SessionRoute

            launches.prune({SessionRoute.opened(address.route).launch for address in in_use})
            turns.prune({address.name for address in in_use})

    @cached_property
    def _delivery(self) -> "SessionDelivery":
        from t3poll.destinations.agent.delivery import SessionDelivery

        return SessionDelivery(self.address)
