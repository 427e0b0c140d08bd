"""From `--agent PROVIDER:SESSION`, or from the call itself, to an address."""

import re
from collections.abc import Iterator
from dataclasses import replace

from t3poll.agents.availability import prepare
from t3poll.agents.launch import Launch
from t3poll.agents.registry import PROVIDERS, adapter_for, session_type
from t3poll.agents.running import calling_turn
from t3poll.agents.session import Session
from t3poll.agents.settings import AgentSettings
from t3poll.destinations.agent import launches
from t3poll.destinations.agent.route import SessionRoute
from t3poll.destinations.protocol import Address
from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line


def bind(spec: str, caller: Caller, settings: AgentSettings | None = None) -> Address:
    provider, _, session_id = (part.strip() for part in spec.strip().strip("\"'`").partition(":"))
    if not session_id:
        raise T3pollError(f"Name the agent as PROVIDER:SESSION, with one of {', '.join(PROVIDERS)}.")
    provider = provider.lower()
    adapter_for(provider)
    if re.fullmatch(r"[0-9A-F-]{36}", session_id):
        session_id = session_id.lower()
    is_caller = calling_session(caller) == f"{provider}:{session_id}"
    return _address(provider, session_id, caller, settings or AgentSettings.load(), is_caller=is_caller)


def key_of(name: str) -> str:
    return f"agent:{name}"


def calling_session(caller: Caller) -> str | None:
    """PROVIDER:SESSION, if it is certain which session is calling."""
    # One agent's variables reach every agent that it starts, so two claims prove nothing.
    match _calling_providers(caller):
        case [provider] if session_id := session_type(provider).identify(caller):
            return f"{provider}:{session_id}"
        case [] if turn := calling_turn(caller.environ):
            return turn.session
    return None


def is_in_a_session(caller: Caller) -> bool:
    return bool(_calling_providers(caller) or calling_turn(caller.environ))


def _calling_providers(caller: Caller) -> list[str]:
    def is_calling(kind: type[Session]) -> bool:
        if caller.client is not None:
            return kind.client == caller.client
        return bool(kind.shell_variable and variable(kind.shell_variable, caller.environ))

    return [provider for provider in PROVIDERS if is_calling(session_type(provider))]


def _address(
    provider: str, session_id: str, caller: Caller, settings: AgentSettings, *, is_caller: bool
) -> Address:
    adapter, kind = adapter_for(provider), session_type(provider)
    adapter.check_session(session_id)
    host = kind.host_of(caller) if is_caller else None
    if not kind.client and is_caller and (turn := calling_turn(caller.environ)):
        caller = replace(caller, environ=turn.environment)
    candidates = (kind(session_id, launch, host) for launch in _launches(provider, settings, caller))
    session = next((candidate for candidate in candidates if candidate.exists()), None)
    if not session:
        raise T3pollError(f"{adapter.title} has no session {session_id}.", kind.where_to_look)

    notes = session.notes(is_caller=is_caller)
    if not (folder := session.folder()):
        folder = caller.folder
        notes.append(f"The session's own folder is unknown, so it is resumed in {folder}.")
    elif not folder.is_dir():
        raise T3pollError(f"The folder of {session.name} is gone ({folder}).", "Restore it first.")
    if not (mode := session.mode()):
        mode = adapter.modes[0]
        notes.append(f"The session's permission mode is unknown, so it is resumed in the narrowest ({mode}).")
    if obstacle := session.obstacle():
        notes.append(obstacle)
    arguments = [*session.launch.arguments, *session.own_arguments()]
    launch = launches.keep(replace(session.launch, arguments=arguments))
    route = SessionRoute(session=session_id, folder=str(folder), mode=mode, host=host, launch=launch)
    return Address(
        kind="agent",
        key=key_of(session.name),
        name=session.name,
        title=one_line(session.title() or f"{adapter.title} in {folder.name}", 100),
        route=route.stored(),
        notes=tuple(notes),
    )


def _launches(provider: str, settings: AgentSettings, caller: Caller) -> Iterator[Launch]:
    """With the settings; then, for a session of another account, with the caller's variables alone."""
    yield prepare(provider, settings, caller.environ)
    yield prepare(provider, settings.without_account(provider), caller.environ)
