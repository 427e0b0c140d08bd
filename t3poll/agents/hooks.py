"""t3poll's hook among the user's own, in the form that Claude Code and Codex share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from t3poll.agents.adapter import SERVER
from t3poll.edits.documents import SettingsFile
from t3poll.support.errors import T3pollError
from t3poll.support.system import system

MATCHER = "^(Bash|PowerShell|mcp__.*(create_pull_request|push_files|create_or_update_file))$"
TIMEOUT = 30  # It gives up by itself before that.

Programs = Sequence[Sequence[str]]


class Place(NamedTuple):
    group: int
    handler: int


class Hook(ABC):
    """A `program` is the words that start t3poll. Those that are `known` need not have its name in them."""

    def __init__(self, document: SettingsFile, arguments: Sequence[str], known: Programs) -> None:
        self._document, self._arguments, self._known = document, list(arguments), known

    @abstractmethod
    def add(self, program: Sequence[str]) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def obstacle(self) -> T3pollError | None:
        """Why the agent would not run it. Finding out may start the CLI."""

    def _groups(self, event: str) -> list[Any]:
        return self._document.get(("hooks", event), list) or []

    def _place(self, event: str) -> Place | None:
        for number, group in enumerate(self._groups(event)):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for index, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if self._is_ours(handler):
                    return Place(number, index)
        return None

    def _is_ours(self, handler: object) -> bool:
        """Other programs have a command `hook claude` too."""
        match handler:
            case {"command": str(program), "args": list(arguments)}:
                line = system.shell_line([program, *map(str, arguments)])
            case {"command": str(line)}:
                pass
            case _:
                return False
        start = line.removesuffix(f" {system.shell_line(self._arguments)}")
        return start != line and (SERVER in start or start in map(system.shell_line, self._known))

    def _write(self, event: str, start: Mapping[str, object]) -> Place:
        """What the user has changed beside `start` stays."""
        place = self._place(event)
        group: dict[str, Any] = (
            self._groups(event)[place.group] if place else {"matcher": MATCHER, "hooks": [{}]}
        )
        handlers, index = list(group["hooks"]), place.handler if place else 0
        handlers[index] = {"type": "command", **start, "timeout": TIMEOUT} | handlers[index] | dict(start)
        change = (
            f"{'Update' if place else 'Add'} the {event} hook that watches what the agent opens or pushes to."
        )
        self._document.put_item(("hooks", event), place and place.group, group | {"hooks": handlers}, change)
        return place or Place(len(self._groups(event)) - 1, 0)

    def _take_out(self, event: str, place: Place) -> bool:
        """Returns whether its group went with it."""
        group = self._groups(event)[place.group]
        others = [each for index, each in enumerate(group["hooks"]) if index != place.handler]
        rest = group | {"hooks": others} if others else None
        self._document.put_item(("hooks", event), place.group, rest, f"Remove t3poll's {event} hook.")
        return not others
