"""A chat's watches. Its session is an ordinary agent destination, so a wake needs no window to be open."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from t3poll.agents.availability import prepare
from t3poll.agents.launch import Launch
from t3poll.agents.settings import AgentSettings
from t3poll.destinations.agent import binding
from t3poll.destinations.protocol import Address
from t3poll.service.following import Following
from t3poll.service.options import Choices
from t3poll.sidebar.transcript import JournalEntry
from t3poll.support.caller import Caller

_NO_LAUNCH = "withdrawn"


def permissions(launch: Launch, settings: AgentSettings) -> list[str | None]:
    """All in the settings that decides a chat's mode."""
    others = launch.adapter.without_permissions(launch.arguments)
    return [
        launch.chat_mode(settings.auto_accept_edits),
        *(word for word in launch.arguments if word not in others),
    ]


def find_pull(folder: Path) -> str:
    from t3poll.service.pulls import GitHub

    with closing(GitHub()) as github:
        return github.find(None, folder).url


class Watches(Following):
    """Those of one session, whoever registered them: the agent can, over MCP."""

    def __init__(self, provider: str, session: str, folder: Path) -> None:
        self.name = f"{provider}:{session}"
        super().__init__(f"agent:{self.name}")
        self._provider = provider
        self._caller = Caller(folder=folder)

    def register(self, pull: str | None, settings: AgentSettings, last_mode: JournalEntry) -> dict[str, Any]:
        from t3poll.service.watching import register

        return register(pull, Choices(), self._caller, lambda _: self._address(settings, last_mode))

    def follow_settings(self, settings: AgentSettings, last_mode: JournalEntry) -> None:
        self.reroute(**self._address(settings, last_mode).route)

    def hold_wakes(self) -> None:
        """With no CLI to start, news waits in the ledger until `follow_settings` names one again."""
        self.reroute(launch=_NO_LAUNCH)

    def _address(self, settings: AgentSettings, last_mode: JournalEntry) -> Address:
        launch = prepare(self._provider, settings)
        # Where the user's own arguments set the mode, only a turn that ran with them shows which it is.
        proven = last_mode["mode"] if last_mode.get("permissions") == permissions(launch, settings) else None
        limit = launch.chat_mode(settings.auto_accept_edits) or proven or launch.adapter.modes[0]
        address = binding.bind(self.name, self._caller, settings)
        mode = launch.adapter.narrower(address.route["mode"], limit)
        # Its notes are about sessions that someone else's program has open.
        return replace(address, route={**address.route, "mode": mode}, notes=())
