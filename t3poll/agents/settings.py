"""The settings, with a table for each provider."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, create_model

from t3poll.agents.registry import PROVIDERS, adapter_for
from t3poll.config import Folder, Line, Program, Settings, Switch, Table, Url, Variables, Words, unset_or

_ProviderName = Annotated[
    Line,
    AfterValidator(str.lower),
    unset_or(f"one of {', '.join(PROVIDERS)}", lambda name: name in PROVIDERS),
]


class ProviderSettings(Table):
    enabled: Switch = Field(True, description="Whether t3poll may start this CLI.")
    binary: Program = Field("", description="The CLI's path. Unset, it is looked up on PATH.")
    arguments: Words = Field([], description="Arguments added to every turn.")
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
