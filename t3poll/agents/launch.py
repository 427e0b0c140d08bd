"""A CLI as it is to be started."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from t3poll.agents.adapter import Adapter

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|HEADERS)$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Launch:
    adapter: type[Adapter]
    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)  # All of it, secrets too.

    @property
    def provider(self) -> str:
        return self.adapter.provider

    @cached_property
    def _secrets(self) -> list[str]:
        values = (value for name, value in self.environment.items() if _SECRET_NAME.search(name))
        return sorted((value for value in values if len(value) >= 8), key=len, reverse=True)

    def redact(self, text: str) -> str:
        """A CLI may quote the key that was refused."""
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def chat_mode(self, accept_edits: bool) -> str | None:
        """None where the user's own arguments set the mode."""
        pattern = self.adapter.mode_arguments
        if pattern and re.search(rf"(^| )({pattern})", " ".join(self.arguments)):
            return None
        return self.adapter.editing_mode if accept_edits else self.adapter.asking_mode

    def permissions(self, accept_edits: bool) -> list[str | None]:
        """All in the settings that decides a chat's mode."""
        others = self.adapter.without_permissions(self.arguments)
        return [self.chat_mode(accept_edits), *(word for word in self.arguments if word not in others)]
