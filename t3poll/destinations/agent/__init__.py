"""An agent CLI's own session as a destination. docs/agents.md states what each provider guarantees."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from t3poll.destinations.protocol import (
    Address,
    Command,
    Description,
    Destination,
    Hold,
    Memo,
    Outcome,
    TurnView,
)
from t3poll.support.caller import Caller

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

    def describe(self, last_command_id: str | None) -> Description:
        last_turn = self.turn_of(last_command_id) if last_command_id else None
        return Description(agent=self.address.name, last_turn=last_turn)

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
