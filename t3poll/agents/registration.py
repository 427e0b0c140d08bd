"""What every place that can hold the MCP server has in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from t3poll.agents.adapter import SERVER, Adapter
from t3poll.agents.hooks import Hook, Programs
from t3poll.agents.settings import ProviderSettings
from t3poll.edits.documents import Keys, Plan, SettingsFile
from t3poll.support.environment import path_variable, state_home
from t3poll.support.errors import T3pollError

NAME = SERVER
AUTO_WATCH = "T3POLL_AUTO_WATCH"  # "off" in the server's entry keeps the choice for the next run of setup.
MAY_CALL = "{} may call t3poll's tools without asking. They only read from GitHub."


@dataclass(frozen=True, kw_only=True)
class McpServer:
    command: list[str]
    variables_read: Sequence[str]  # For an agent that passes on only the variables that are named.
    # None keeps what an entry has.
    state_home: Path | None = None
    token_file: Path | None = None
    auto_watch: bool | None = None


@dataclass(frozen=True)
class ServerEntry:
    """A server's table in an agent's configuration."""

    document: SettingsFile
    keys: Keys
    variables_key: str = "env"
    joined: bool = False  # Whether `command` holds the arguments too.

    @property
    def fields(self) -> dict[str, Any]:
        return self.document.get(self.keys, dict) or {}

    @property
    def variables(self) -> dict[str, Any]:
        return self.document.get((*self.keys, self.variables_key), dict) or {}

    @property
    def command(self) -> list[str]:
        words = self.document.get((*self.keys, "command" if self.joined else "args"), list) or []
        program = None if self.joined else self.document.get((*self.keys, "command"), str)
        return [str(word) for word in ([program, *words] if program else words)]

    @property
    def state_home(self) -> Path:
        """Where the server keeps its watches and reads its settings."""
        variables = {name: str(value) for name, value in self.variables.items()}
        return path_variable("T3POLL_HOME", variables) or state_home()

    @property
    def watches_automatically(self) -> bool:
        return self.variables.get(AUTO_WATCH) != "off"

    def write(
        self,
        server: McpServer,
        fields: Mapping[str, Any],
        *,
        defaults: Mapping[str, Any] = {},
        variables: Mapping[str, str] = {},
    ) -> None:
        """What the user has added to the entry stays, and wins over `defaults` and blank `variables`."""
        self._check_ours()
        program, *arguments = server.command
        start = {"command": server.command} if self.joined else {"command": program, "args": arguments}
        environment = {"T3POLL_HOME": str(state_home()), **variables, **self.variables}
        environment |= {name: value for name, value in variables.items() if value}
        if server.state_home:
            environment["T3POLL_HOME"] = str(server.state_home)
        if server.auto_watch is not None:
            environment.pop(AUTO_WATCH, None)
            environment |= {} if server.auto_watch else {AUTO_WATCH: "off"}
        if "-I" not in arguments:
            environment.setdefault("PYTHONPATH", "")  # It may name the working folder.
        wanted = {**start, **defaults, **self.fields, **start, self.variables_key: environment, **fields}
        verb = "Update" if self.fields else "Add"
        self.document.set(self.keys, wanted, f"{verb} the MCP server {self.keys[-1]}.")

    def remove(self) -> None:
        self._check_ours()
        self.document.remove(self.keys, f"Remove the MCP server {self.keys[-1]}.")

    def _check_ours(self) -> None:
        command = self.command
        if "url" in self.fields or (command and command[-1] != "mcp" and NAME not in " ".join(command)):
            raise T3pollError(
                f"In {self.document.path}, {'.'.join(self.keys)} is some other server.", "Rename it first."
            )


class Registration(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def options(self) -> str:
        """What selects it on the command line."""

    def entry(self, plan: Plan) -> ServerEntry | None:
        """None unless the agent has been told of the server."""

    def add(self, plan: Plan, server: McpServer) -> None: ...

    def remove(self, plan: Plan) -> None: ...

    def hook(self, plan: Plan, known: Programs) -> Hook | None:
        """None where the agent takes none, or its plugin is the hook."""


def register(plan: Plan, registration: Registration, server: McpServer | None) -> Hook | None:
    """The server and its hook, or for None their removal. Returns the hook if it is then there."""
    known = [server.command[:-1]] if server else []
    with suppress(T3pollError):  # Adding and removing each know whether that is a fault.
        if entry := registration.entry(plan):
            known.append(entry.command[:-1])
    hook = registration.hook(plan, known)
    if server:
        registration.add(plan, server)
        if hook and (entry := registration.entry(plan)) and entry.watches_automatically:
            hook.add(server.command[:-1])
            return hook
    else:
        registration.remove(plan)
    if hook:
        hook.remove()
    return None


class AgentRegistration(ABC):
    """With an agent CLI itself, for all of its sessions."""

    def __init__(self, adapter: type[Adapter], settings: ProviderSettings, home: Path | None = None) -> None:
        self.title = adapter.title
        self.can_be_unattended = adapter.can_be_unattended
        self.options = f"--agent {adapter.provider}"
        self._chosen_home = home
        self._own_settings = settings.particular
        self._hook_arguments = ["hook", adapter.provider]
        # As for a wake, t3poll's own settings say which of several accounts is meant.
        self._environ = {**os.environ, **settings.environment, **adapter.variables_for(settings.particular)}

    def entry(self, plan: Plan) -> ServerEntry | None:
        return entry if (entry := self._entry(plan)).fields else None

    def remove(self, plan: Plan) -> None:
        self._entry(plan).remove()

    def hook(self, plan: Plan, known: Programs) -> Hook | None:
        return None

    @abstractmethod
    def add(self, plan: Plan, server: McpServer) -> None: ...

    @abstractmethod
    def _entry(self, plan: Plan) -> ServerEntry: ...

    def _home(self, variable: str, usual: str) -> Path:
        return self._chosen_home or path_variable(variable, self._environ) or Path.home() / usual
