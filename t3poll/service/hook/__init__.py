"""`hook`: watching what a session has opened or pushed to. Whatever goes wrong is kept for `doctor`."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from t3poll.agents.registration import AUTO_WATCH, ServerEntry
from t3poll.agents.registry import (
    adapter_for,
    providers_with,
    registration_type,
    session_type,
    t3_provider_types,
)
from t3poll.agents.settings import ProviderSettings
from t3poll.agents.t3_provider import T3Host
from t3poll.hook.deeds import Deed, Opened
from t3poll.service.hook import troubles
from t3poll.service.hook.claims import claim
from t3poll.service.hook.pulls import pulls_of
from t3poll.service.pulls import GitHub
from t3poll.service.setup.files import new_plan
from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError, explained

DEADLINE = 20.0  # The agent waits meanwhile.
_MOST_DEEDS = 20


def watch_for(
    deeds: Sequence[Deed], *, provider: str, event: Mapping[str, object], t3: tuple[str, str] | None
) -> str:
    """Returns what to tell the model, in one line."""
    folder, session = Path(str(event.get("cwd") or ".")).absolute(), str(event.get("session_id") or "")
    subject = next((deed.url for deed in deeds if isinstance(deed, Opened)), f"a push from {folder}")
    lines: list[str] = []
    with _never_failing(subject), _within_deadline(subject):
        if (t3 and not _is_turn_under(Path(t3[0]))) or not _take_on_variables(provider, t3):
            return ""
        # The event names the session, so the hook is as sure of it as a tool call would be.
        client = session_type(provider).client or provider
        caller = Caller(folder=folder, client=client, meta={"threadId": session}, session=session)
        with closing(GitHub()) as github:
            pulls = pulls_of(deeds[:_MOST_DEEDS], folder, github)
        troubles.forget(subject)
        for pull in pulls:
            with _never_failing(pull.url):
                lines.append(claim(pull, caller, f"{provider}:{session}"))
                troubles.forget(pull.url)
    return " ".join(filter(None, lines))


def _is_turn_under(home: Path) -> bool:
    from t3poll.t3.descent import descent

    return (found := descent(os.environ)) is not None and found.is_turn_under(home)


def _take_on_variables(provider: str, t3: tuple[str, str] | None) -> bool:
    """Those of the MCP server's entry, so that both have one state folder and token. False if it is off."""
    if entry := _server_entry(provider, t3):
        if not t3 and entry.fields.get("enabled") is False:  # T3's is switched on by its launch arguments.
            return False
        os.environ.update({name: str(value) for name, value in entry.variables.items()})
    return variable(AUTO_WATCH) != "off"


def _server_entry(provider: str, t3: tuple[str, str] | None) -> ServerEntry | None:
    if t3:
        host = T3Host(home=Path(t3[0]), is_running=True, protocol=1, environ=os.environ)
        kinds = (kind for kind in t3_provider_types() if kind.provider == provider)
        return next((kind(host, t3[1]).entry(new_plan()) for kind in kinds), None)
    if provider not in providers_with("installation"):
        return None
    # Not t3poll's settings, which may name another account: the agent's own variables say which one runs.
    return registration_type(provider)(adapter_for(provider), ProviderSettings.model_construct()).entry(
        new_plan()
    )


@contextmanager
def _never_failing(subject: str) -> Iterator[None]:
    try:
        with explained():
            yield
    except T3pollError as error:
        troubles.record(subject, error)
    except Exception as error:
        troubles.record(subject, T3pollError(f"t3poll hit a bug ({type(error).__name__})."))


@contextmanager
def _within_deadline(subject: str) -> Iterator[None]:
    def give_up() -> None:
        troubles.record(subject, T3pollError(f"It took over {DEADLINE:g} s.", "Check the network."))
        os._exit(0)

    timer = threading.Timer(DEADLINE, give_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
