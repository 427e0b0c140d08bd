"""The providers. Nothing else knows one by name.

Each is a folder beside this file, whose modules load only when they are needed:

- `protocol.ADAPTER` starts the CLI and talks to it;
- `sessions.SESSION` reads a session from outside;
- `installation.REGISTRATION` registers the MCP server with the CLI, where its turns are not handed one;
- `under_t3.T3_PROVIDER` does so for T3's provider of that kind, where T3 has one.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

if TYPE_CHECKING:
    from t3poll.agents.adapter import Adapter
    from t3poll.agents.registration import AgentRegistration
    from t3poll.agents.session import Session
    from t3poll.agents.t3_provider import T3Provider

# A new chat takes the first that is installed.
PROVIDERS = (
    "claude",
    "codex",
    "cursor",
    "opencode",
    "copilot",
    "qwen",
    "acp",
)


def adapter_for(provider: str) -> "type[Adapter]":
    adapter: type[Adapter] = _part(provider, "protocol").ADAPTER
    return adapter


def session_type(provider: str) -> "type[Session]":
    session: type[Session] = _part(provider, "sessions").SESSION
    return session


def registration_type(provider: str) -> "type[AgentRegistration]":
    registration: type[AgentRegistration] = _part(provider, "installation").REGISTRATION
    return registration


def t3_provider_types() -> "list[type[T3Provider]]":
    found = [_part(provider, "under_t3").T3_PROVIDER for provider in providers_with("under_t3")]
    return sorted(found, key=lambda each: each.place)


def providers_with(part: str) -> list[str]:
    return [provider for provider in PROVIDERS if find_spec(f"{__package__}.{provider}.{part}")]


def _part(provider: str, name: str) -> Any:
    if provider not in PROVIDERS:
        raise T3pollError(
            f"{one_line(provider, 40)!r} is not a provider.", f"Use one of {', '.join(PROVIDERS)}."
        )
    return import_module(f"{__package__}.{provider}.{name}")
