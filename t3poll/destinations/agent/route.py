"""The lasting way to a session, as the ledger and a turn's record store it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

from t3poll.support.stored import Format

if TYPE_CHECKING:
    from t3poll.agents.session import HostProcess


def _with_hold(route: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held wakes by naming a launch that does not exist."""
    reason = "The sidebar could not start the agent. Open it in this session's folder, or repeat `watch`."
    return route | {"held": reason if route["launch"] == "withdrawn" else None}


_FORMAT = Format("the way to an agent's session", _with_hold)


@dataclass(frozen=True, kw_only=True)
class SessionRoute:
    session: str
    folder: str
    mode: str  # No wake runs in a wider one.
    host: "HostProcess | None"
    launch: str  # Its name in `launches`.
    held: str | None = None  # Why no wake may start, until the route is replaced.

    @classmethod
    def opened(cls, stored: Mapping[str, object]) -> Self:
        return cls(**_FORMAT.opened(stored))

    def stored(self) -> dict[str, object]:
        return _FORMAT.stamped(asdict(self))
