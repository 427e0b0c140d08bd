"""Qwen Code, over ACP."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from t3poll.agents.acp.protocol import Acp
from t3poll.agents.adapter import UUID, OwnSetting
from t3poll.agents.rpc import Dialogue


class Qwen(Acp):
    provider = "qwen"
    title = "Qwen Code"
    program = "qwen"
    sign_in = "qwen"
    session_pattern = UUID
    session_variables = r"QWEN_CODE_(SESSION_ID|PROJECT_DIR|LAUNCHER_PID|NO_RELAUNCH|PRIVATE_\w+)"
    own_settings: ClassVar[Mapping[str, OwnSetting]] = {}
    permission_arguments = mode_arguments = r"-y|--yolo|--approval-mode[= ].+"
    modes = ("plan", "default", "auto-edit", "auto", "yolo")
    asking_mode = "default"
    editing_mode = "auto-edit"
    pushing_modes = "auto|yolo"
    compact_command = "/compress"
    refusal = r"Plan mode is active|.*\bdenied by permission rules"

    def arguments(self) -> list[str]:
        return [*self.assignment.arguments, "--acp"]

    def variables(self) -> dict[str, str]:
        # Otherwise a turn may begin before t3poll's server has started, and without its tools.
        return {"QWEN_CODE_LEGACY_MCP_BLOCKING": "1"}

    def configure(self, opened: dict[str, Any]) -> Dialogue:
        words = " ".join(self.assignment.arguments)
        named = re.search(r"--approval-mode[= ](\S+)", words)
        is_yolo = {"-y", "--yolo"} & {*self.assignment.arguments}
        self.mode = self.mode or (named[1].replace("_", "-") if named else "yolo" if is_yolo else "default")
        yield self.set_mode(self.mode)


ADAPTER = Qwen
