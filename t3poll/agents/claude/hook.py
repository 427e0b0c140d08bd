"""The hook in Claude's settings."""

from collections.abc import Sequence

from t3poll.agents.hooks import Hook
from t3poll.support.errors import T3pollError

# A command that pushes and then fails at something else is a failure as a whole.
_EVENTS = ("PostToolUse", "PostToolUseFailure")


class ClaudeHook(Hook):
    def add(self, program: Sequence[str]) -> None:
        for event in _EVENTS:
            # With `args` no shell starts, and no path needs quoting.
            self._write(event, {"command": program[0], "args": [*program[1:], *self._arguments]})

    def remove(self) -> None:
        for event in _EVENTS:
            if place := self._place(event):
                self._take_out(event, place)

    def obstacle(self) -> T3pollError | None:
        if self._document.get(("disableAllHooks",), bool):
            return T3pollError("Claude runs no hooks.", f"Take disableAllHooks out of {self._document.path}.")
        return None
