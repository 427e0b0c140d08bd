"""GitHub Copilot CLI, over ACP."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from t3poll.agents.acp.protocol import Acp
from t3poll.agents.adapter import COMPACT, OWN_TOOLS, SERVER, UUID, OwnSetting
from t3poll.agents.events import Done, Error, Event, Text
from t3poll.agents.rpc import Dialogue
from t3poll.support.environment import state_home
from t3poll.support.processes import module_command

_MODE = "https://agentclientprotocol.com/protocol/session-modes#"


class Copilot(Acp):
    provider = "copilot"
    title = "GitHub Copilot CLI"
    program = "copilot"
    sign_in = "copilot login"
    session_pattern = UUID
    session_variables = r"COPILOT_(AGENT_SESSION_ID|CLI\w*)"
    own_settings: ClassVar[Mapping[str, OwnSetting]] = {}
    permission_arguments = r"--(allow-all[a-z-]*|yolo|plan|autopilot|assisted-approval)|--mode[= ].+"
    mode_arguments = r"--(allow-all|yolo|plan|autopilot|mode)( |=|$)"
    modes = ("plan", "agent", "agent+edits")
    asking_mode = "agent"
    editing_mode = "agent+edits"
    compact_command = COMPACT

    _last_words = ""

    def arguments(self) -> list[str]:
        command, *arguments = module_command("t3poll", "mcp")
        server = {
            "command": command,
            "args": arguments,
            "env": {"T3POLL_HOME": str(state_home())},
            "tools": ["*"],
        }
        allowed = [f"{SERVER}({tool})" for tool in OWN_TOOLS] + ["write"] * (self.mode == self.editing_mode)
        return [
            *(*self.assignment.arguments, "--acp"),
            *("--additional-mcp-config", json.dumps({"mcpServers": {SERVER: server}})),
            *(f"--allow-tool={tool}" for tool in allowed),
        ]

    def servers(self) -> list[dict[str, object]]:
        return []  # It ignores one on stdio that comes this way.

    def configure(self, opened: dict[str, Any]) -> Dialogue:
        words = {word.removeprefix("--mode=").lstrip("-") for word in self.assignment.arguments}
        chosen = next((mode for mode in ("plan", "autopilot") if mode in words and not self.mode), None)
        self.mode = self.mode or ("plan" if chosen == "plan" else "agent")
        yield self.set_mode(_MODE + (chosen or self.mode.partition("+")[0]))
        # It is saved with the session, whatever the mode.
        is_on = any(
            each["id"] == "allow_all" and each["currentValue"] == "on" for each in opened["configOptions"]
        )
        if is_on and not words & {"allow-all", "yolo", "autopilot"}:
            yield self.set_option("allow_all", "off")

    def needs_no_approval(self, name: str, tool: Mapping[str, Any]) -> bool:
        return False  # The arguments see to it. A title here may be the model's own words.

    def told(self, method: str, parameters: dict[str, Any]) -> Iterator[Event]:
        for event in super().told(method, parameters):
            self._last_words = event.text.strip() if isinstance(event, Text) else ""
            # Its own notices come as if the model had said them, and would run into the answer.
            if not self._last_words.startswith("Info: "):
                yield event

    def ending(self, result: dict[str, Any]) -> Done | Error:
        if self._last_words.startswith("Error: "):  # A failure of the model ends the turn like any other.
            return Error(self._last_words.removeprefix("Error: "))
        return super().ending(result)


ADAPTER = Copilot
