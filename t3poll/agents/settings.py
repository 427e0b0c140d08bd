"""The settings, with a table for each provider."""

import json
import os
import re
import shlex
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field, create_model

from t3poll.agents.registry import PROVIDERS, adapter_for
from t3poll.config import Folder, Line, Program, Settings, Switch, Table, Url, Variables, Words, unset_or

_ProviderName = Annotated[
    Line,
    AfterValidator(str.lower),
    unset_or(f"one of {', '.join(PROVIDERS)}", lambda name: name in PROVIDERS),
]


def shell_words(line: str) -> list[str]:
    """As a shell would split it, except that JSON after an option needs no quotes."""
    if option := re.fullmatch(r"(-[\w-]+)[\s=]+([{\[].*)", line.strip()):
        with suppress(ValueError):
            json.loads(option[2])
            return list(option.groups())
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = words.escape.replace(os.sep, "")
    try:
        return list(words)
    except ValueError:
        raise ValueError("written with each quote closed") from None


def _each_a_word(items: list[str]) -> list[str]:
    """No CLI takes `--model opus` as one argument."""
    split = (shell_words(item) if re.match(r"--?[A-Za-z][\w-]*\s", item) else [item] for item in items)
    return [word for words in split for word in words]


class ProviderSettings(Table):
    enabled: Switch = Field(True, description="Whether t3poll may start this CLI.")
    binary: Program = Field("", description="The CLI's path. Unset, it is looked up on PATH.")
    arguments: Annotated[Words, AfterValidator(_each_a_word)] = Field(
        [], description="Arguments added to every turn."
    )
    environment: Variables = Field({}, description="Variables added to every turn.", repr=False)
    unattended: Switch = Field(
        False,
        description="Let a turn that a wake resumes edit, run commands, commit, push and reply unasked.",
    )

    @property
    def particular(self) -> dict[str, str]:
        """Those of its adapter's `own_settings` that are set."""
        return {name: value for name, value in self if value and name not in ProviderSettings.model_fields}


def _table_of(provider: str) -> Any:
    own: dict[str, Any] = {
        name: (
            {"folder": Folder, "url": Url, "text": Line}[setting.kind],
            Field("", description=setting.about),
        )
        for name, setting in adapter_for(provider).own_settings.items()
    }
    table = create_model(provider, __base__=ProviderSettings, **own)
    return table, Field(default_factory=table.model_construct)


_Providers = create_model("Providers", __base__=Table, **{name: _table_of(name) for name in PROVIDERS})


class AgentSettings(Settings):
    default_provider: _ProviderName = Field(
        "", description="The provider of a new chat. Unset, the first one installed."
    )
    providers: _Providers = Field(default_factory=_Providers.model_construct)  # type: ignore[valid-type]

    def provider(self, name: str) -> ProviderSettings:
        settings: ProviderSettings = getattr(self.providers, name)
        return settings

    def without_account(self, name: str) -> "AgentSettings":
        """Without what would point the provider at another account than the caller's own."""
        kept = self.provider(name).model_dump(include={"enabled", "binary", "arguments", "unattended"})
        return self.model_validate(self.model_dump() | {"providers": {name: kept}})
