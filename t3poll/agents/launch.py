"""From the settings and an environment to a CLI that can be started."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from t3poll.agents.adapter import Adapter, adapter_for
from t3poll.config import PROVIDERS, Config
from t3poll.support.errors import T3pollError

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|HEADERS)$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Launch:
    provider: str
    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)  # All of it, secrets too.

    @property
    def adapter(self) -> type[Adapter]:
        return adapter_for(self.provider)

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


@dataclass(frozen=True, kw_only=True)
class Availability:
    provider: str
    title: str
    program: str | None  # None unless it can be used.
    state: str  # ready, missing or disabled.
    problem: str | None


def availability(provider: str, config: Config, environ: Mapping[str, str] = os.environ) -> Availability:
    adapter, settings = adapter_for(provider), config.provider(provider)
    wanted = settings.binary or adapter.program
    program = _find(wanted, {**environ, **settings.environment}) if settings.enabled else None
    state, problem = "ready", None
    if not settings.enabled:
        state = "disabled"
        problem = f"{adapter.title} is turned off. Run `t3poll config set providers.{provider}.enabled true`."
    elif not program:
        state = "missing"
        problem = (
            f"{adapter.title} was not found ({wanted}). "
            f"Install it, or run `t3poll config set providers.{provider}.binary PATH`."
        )
    return Availability(provider=provider, title=adapter.title, program=program, state=state, problem=problem)


def survey(config: Config, environ: Mapping[str, str] = os.environ) -> list[Availability]:
    return [availability(provider, config, environ) for provider in PROVIDERS]


def default_provider(config: Config, environ: Mapping[str, str] = os.environ) -> str:
    ready = (found.provider for found in survey(config, environ) if found.program)
    if provider := config.default_provider or next(ready, None):
        return provider
    programs = ", ".join(adapter_for(name).program for name in PROVIDERS)
    raise T3pollError(f"No agent CLI is installed and turned on. Install one of {programs}.")


def prepare(provider: str, config: Config, environ: Mapping[str, str] = os.environ) -> Launch:
    found = availability(provider, config, environ)
    if not found.program:
        raise T3pollError(str(found.problem))
    settings = config.provider(provider)
    inherited = "|".join(["T3POLL_THREAD_ID", *(adapter_for(name).session_variables for name in PROVIDERS)])
    environment = {name: value for name, value in environ.items() if not re.fullmatch(inherited, name)}
    environment |= settings.environment
    adapter_for(provider).prepare_environment(settings.own, environment)
    return Launch(
        provider=provider, program=found.program, arguments=settings.arguments, environment=environment
    )


def _find(program: str, environ: Mapping[str, str]) -> str | None:
    # A relative entry on PATH would let the open repository supply the CLI. Links stay: upgrades move them.
    folders = [folder for folder in environ.get("PATH", "").split(os.pathsep) if Path(folder).is_absolute()]
    wanted = Path(program).expanduser()
    candidates = [wanted] if wanted.is_absolute() else [Path(folder, wanted) for folder in folders]
    return next(filter(None, (shutil.which(str(candidate)) for candidate in candidates)), None)
