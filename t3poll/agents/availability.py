"""From the settings and an environment to a CLI that can be started."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from t3poll.agents.child import MARK
from t3poll.agents.launch import Launch
from t3poll.agents.registry import PROVIDERS, adapter_for
from t3poll.agents.settings import AgentSettings
from t3poll.support.errors import T3pollError
from t3poll.support.processes import find_program


@dataclass(frozen=True, kw_only=True)
class Availability:
    provider: str
    title: str
    program: str | None  # None unless it can be used.
    state: Literal["ready", "missing", "disabled"]

    def problem(self, settings: AgentSettings) -> T3pollError:
        """Why it has no program."""
        key = f"providers.{self.provider}"
        if self.state == "disabled":
            return T3pollError(f"{self.title} is turned off.", f"Run `t3poll config set {key}.enabled true`.")
        wanted = settings.provider(self.provider).binary or adapter_for(self.provider).program
        if not wanted:
            return T3pollError(f"No {self.title} is set.", f"Run `t3poll config set {key}.binary PATH`.")
        mend = f"Install it, or run `t3poll config set {key}.binary PATH`."
        return T3pollError(f"{self.title} was not found ({wanted}).", mend)


def availability(
    provider: str, settings: AgentSettings, environ: Mapping[str, str] = os.environ
) -> Availability:
    adapter, own = adapter_for(provider), settings.provider(provider)
    wanted = own.enabled and (own.binary or adapter.program)
    program = find_program(wanted, {**environ, **own.environment}) if wanted else None
    return Availability(
        provider=provider,
        title=adapter.title,
        program=program,
        state="ready" if program else "missing" if own.enabled else "disabled",
    )


def survey(settings: AgentSettings, environ: Mapping[str, str] = os.environ) -> list[Availability]:
    return [availability(provider, settings, environ) for provider in PROVIDERS]


def default_provider(settings: AgentSettings, environ: Mapping[str, str] = os.environ) -> str:
    ready = (found.provider for found in survey(settings, environ) if found.program)
    if provider := settings.default_provider or next(ready, None):
        return provider
    programs = ", ".join(filter(None, (adapter_for(name).program for name in PROVIDERS)))
    raise T3pollError("No agent CLI is installed and turned on.", f"Install one of {programs}.")


def prepare(provider: str, settings: AgentSettings, environ: Mapping[str, str] = os.environ) -> Launch:
    found = availability(provider, settings, environ)
    if not found.program:
        raise found.problem(settings)
    adapter, own = adapter_for(provider), settings.provider(provider)
    adapter.check_arguments(own.arguments)
    inherited = "|".join(
        ["T3POLL_THREAD_ID", MARK, *(adapter_for(name).session_variables for name in PROVIDERS)]
    )
    environment = {name: value for name, value in environ.items() if not re.fullmatch(inherited, name)}
    environment |= own.environment
    adapter.prepare_environment(own.particular, environment)
    return Launch(adapter=adapter, program=found.program, arguments=own.arguments, environment=environment)
