"""A CLI as it is to be started."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from t3poll.agents.adapter import Adapter
from t3poll.support.secrets import Hider, secrets_in


@dataclass(frozen=True, kw_only=True)
class Launch:
    adapter: type[Adapter]
    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)  # All of it, secrets too.
    secrets: Sequence[str] = field(default=(), repr=False)  # Others, which the agent may find by itself.

    @property
    def provider(self) -> str:
        return self.adapter.provider

    @cached_property
    def redact(self) -> Hider:
        """A CLI may quote the key that was refused, and an agent whatever it has seen."""
        return Hider([*self.secrets, *secrets_in(self.environment)])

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
