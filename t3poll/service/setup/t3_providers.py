"""Which T3, and which of its providers. Nothing is chosen among several without asking."""

from collections.abc import Callable, Sequence
from pathlib import Path

from t3poll.agents.registry import providers_with, t3_provider_types
from t3poll.agents.t3_provider import T3Host, T3Provider
from t3poll.edits.documents import Plan, SettingsFile
from t3poll.service.setup.t3_host import homes, host_at
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line
from t3poll.t3.discovery import candidate_homes

# Takes the option that would settle it, and the candidates.
Choose = Callable[[str, Sequence[str]], str]

_KINDS = {kind.driver: kind for kind in t3_provider_types()}
_TITLES = [kind.provider.capitalize() for kind in _KINDS.values()]


def choose_host(base_dir: Path | None, choose: Choose) -> T3Host:
    caller = Caller(environ={"T3POLL_BASE_DIR": str(base_dir)}) if base_dir else Caller()
    found = [str(home) for home in homes(caller)]
    if not found:
        raise T3pollError(
            f"There is no T3 in {candidate_homes(caller)[0]}.",
            "Start T3 once, or pass --base-dir. Without T3, use `t3poll setup --agent "
            f"{'|'.join(providers_with('installation'))}`.",
        )
    return host_at(Path(choose("--base-dir", found) if found[1:] else found[0]))


def all_providers(host: T3Host, plan: Plan) -> list[T3Provider]:
    settings = plan.open(SettingsFile, host.settings_path)
    instances = settings.get(("providerInstances",), dict) or {}
    drivers: dict[str, str | None] = {driver: driver for driver in _KINDS}
    drivers |= {id: settings.get(("providerInstances", id, "driver"), str) for id in instances}
    providers = [_KINDS[driver](host, id) for id, driver in drivers.items() if driver in _KINDS]
    enabled = [each for each in providers if each.is_enabled(plan)]
    for each in enabled:
        each.has_siblings = sum(other.driver == each.driver for other in enabled) > 1
    return providers


def named_providers(providers: list[T3Provider], ids: Sequence[str]) -> list[T3Provider]:
    known = {provider.id: provider for provider in providers}
    drivers = {kind.provider: kind.driver for kind in _KINDS.values()}
    wanted = [id if id in known else drivers.get(id, id) for id in ids]
    if unknown := [id for id in wanted if id not in known]:
        raise T3pollError(
            f'T3 has no {" or ".join(_TITLES)} provider "{one_line(unknown[0], 64)}".',
            f"Use one of {', '.join(known)}.",
        )
    return [known[id] for id in dict.fromkeys(wanted)]


def usual_providers(providers: list[T3Provider], plan: Plan, choose: Choose) -> list[T3Provider]:
    """One of each kind."""
    enabled = [provider for provider in providers if provider.is_enabled(plan)]
    if not enabled:
        raise T3pollError(f"T3 has neither {' nor '.join(_TITLES)} enabled.", "Enable one in its settings.")
    # T3 enables all from the start, whichever the user has.
    usable = [provider for provider in enabled if provider.is_installed(plan)] or enabled
    for provider in enabled:
        if provider not in usable:
            plan.note(f"Left out {provider.title}: its CLI was not found. `{provider.options}` includes it.")
    ids = []
    for driver in _KINDS:
        alike = [provider.id for provider in usable if provider.driver == driver]
        ids += [choose("--provider", alike)] if alike[1:] else alike
    return named_providers(usable, ids)
