"""The kinds of destination. Nothing else tells them apart."""

from collections.abc import Callable, Iterator, Sequence

from t3poll.destinations.agent import AgentSession
from t3poll.destinations.protocol import Address, Description, Destination, TurnView
from t3poll.destinations.t3 import T3Thread
from t3poll.destinations.terminal import Terminal
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError

# The first that claims a caller gets it: an agent that runs under T3 is woken through its thread.
KINDS: tuple[type[Destination], ...] = (
    T3Thread,
    AgentSession,
    Terminal,
)

_BY_NAME = {each.kind: each for each in KINDS}


def choose(
    caller: Caller, *, thread: str | None = None, agent: str | None = None
) -> Callable[[str], Address]:
    """How to bind a pull request's URL to the destination that is named, or else to the caller's own."""
    if thread and agent:
        raise T3pollError("Give a thread or an agent, not both.")
    named = T3Thread if thread else AgentSession if agent else None

    def bind(pr_url: str) -> Address:
        # A caller whom nobody claims is told by T3 which threads are likely.
        kind = named or next((each for each in KINDS if each.is_calling(caller)), T3Thread)
        return kind.bind(thread or agent or None, caller, pr_url)

    return bind


def bind_session(name: str, caller: Caller, pr_url: str) -> Address:
    """The calling session, whose name is known, or under T3 its thread."""
    if T3Thread.is_calling(caller):
        return T3Thread.bind(None, caller, pr_url)
    return AgentSession.bind(name, caller, pr_url)


def is_an_agent(caller: Caller) -> bool:
    """Known or not, as a session's variables reach all that it starts."""
    from t3poll.destinations.agent.binding import is_in_a_session

    return is_in_a_session(caller)


def reach(address: Address) -> Destination:
    return _BY_NAME[address.kind](address)


def describe(kind: str, name: str) -> Description:
    return _BY_NAME[kind].describe(name)


def turn_of(command_id: str) -> TurnView | None:
    return next(filter(None, (each.turn_of(command_id) for each in KINDS)), None)


def upkeep(in_use: Sequence[Address]) -> list[T3pollError]:
    return [error for kind, own in _by_kind(in_use) if own for error in kind.upkeep(own)]


def release(in_use: Sequence[Address]) -> None:
    for kind, own in _by_kind(in_use):
        kind.release(own)


def check(in_use: Sequence[Address]) -> list[T3pollError]:
    return [error for kind, own in _by_kind(in_use) if own for error in kind.check(own)]


def _by_kind(addresses: Sequence[Address]) -> Iterator[tuple[type[Destination], list[Address]]]:
    for each in KINDS:
        yield each, [address for address in addresses if address.kind == each.kind]
