"""One run of setup: the plan, the checks before it is written, and the writing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

from t3poll.agents.availability import availability
from t3poll.agents.registration import AgentRegistration, McpServer, Registration, register
from t3poll.agents.registry import adapter_for, providers_with, registration_type
from t3poll.agents.settings import AgentSettings
from t3poll.agents.t3_provider import T3Host, T3Provider
from t3poll.edits.documents import Plan
from t3poll.github.access import VARIABLES_READ, Access
from t3poll.github.reference import default_host
from t3poll.service.setup import login
from t3poll.service.setup.files import new_plan, write
from t3poll.service.setup.server import check_server, server_command
from t3poll.service.setup.t3_host import homes, host_at, threads_in, working_threads
from t3poll.service.setup.t3_providers import (
    Choose,
    all_providers,
    choose_host,
    named_providers,
    usual_providers,
)
from t3poll.service.setup.unattended import Unattended
from t3poll.support.caller import Caller
from t3poll.support.environment import path_variable, state_home
from t3poll.support.errors import T3pollError
from t3poll.support.text import counted, one_line


@dataclass(frozen=True, kw_only=True)
class Request:
    agents: Sequence[str]
    base_dir: Path | None
    providers: Sequence[str]
    homes: Mapping[str, Path]  # Those that the user has named, by provider.
    runtime_path: Path | None
    keep_global: bool
    # None leaves these as they are.
    auto_watch: bool | None
    unattended: bool | None
    at_login: bool
    remove: bool


class FileChanges(TypedDict):
    path: str
    changes: list[str]


class SetupResult(TypedDict):
    action: Literal["add", "remove"]
    places: list[str]
    command: list[str] | None
    files: list[FileChanges]
    notes: list[str]
    applied: bool
    backups: list[str]


@dataclass
class Setup:
    server: McpServer | None  # None removes it.
    plan: Plan = field(default_factory=new_plan)
    places: list[str] = field(default_factory=list)
    state_home: Path = field(default_factory=state_home)  # The server's.
    host: T3Host | None = None
    restarted: list[T3Provider] = field(default_factory=list)

    def draft(self, registration: Registration) -> None:
        self.places.append(registration.title)
        register(self.plan, registration, self.server)
        if self.server and (entry := registration.entry(self.plan)):
            self.state_home = entry.state_home

    def describe(self) -> SetupResult:
        return {
            "action": "add" if self.server else "remove",
            "places": self.places,
            "command": self.server.command if self.server else None,
            "files": [{"path": str(file.path), "changes": file.changes} for file in self.plan.edits],
            "notes": self.plan.notes,
            "applied": False,
            "backups": [],
        }

    def carry_out(self, may_interrupt: Callable[[str], bool]) -> SetupResult:
        """`may_interrupt` is told what is at stake."""
        if self.server:
            check_server(self.server.command)
            if self.host:
                threads_in(self.host.home)  # Shows that the server will get its credential.
        # Last, so that a turn has the least time to start unseen.
        if (risk := self._risk()) and not may_interrupt(risk):
            raise T3pollError(
                f"{risk} Nothing was changed.",
                "Run setup from a terminal outside T3 once the turns have ended or T3 is closed, or pass "
                "--interrupt.",
            )
        # T3 acts on its settings at once, and its providers must never be pointed at a missing entry.
        settings = self.host and self.host.settings_path
        order = sorted(self.plan.edits, key=lambda file: file.path == settings, reverse=not self.server)
        backups = write(self.plan, order=order) if order else []
        return {**self.describe(), "applied": True, "backups": list(map(str, backups))}

    def _risk(self) -> str | None:
        if not (self.host and self.restarted):
            return None
        names = {name for provider in self.restarted for name in (provider.id, provider.driver)}
        try:
            working = working_threads(self.host.home, names)
        except T3pollError as error:
            return f"Cannot tell whether the change would end a running turn. {error}"
        titles = ", ".join(f'"{one_line(thread.title, 50)}"' for thread in working[:3])
        return (
            f"The change would end {counted(len(working), 'running turn')} in T3: {titles}."
            if working
            else None
        )


def prepare(request: Request, choose: Choose) -> Setup:
    """Writes nothing."""
    setup = Setup(None)
    if not request.remove:
        setup.server = McpServer(
            command=server_command(request.runtime_path),
            variables_read=VARIABLES_READ,
            state_home=path_variable("T3POLL_HOME"),
            token_file=path_variable("T3POLL_TOKEN_FILE"),
            auto_watch=request.auto_watch,
        )
    if request.agents:
        _draft_agents(setup, request)
    elif _is_for_t3(request):
        _draft_t3(setup, request, choose)
    _draft_login(setup, request)
    if setup.server:
        _note_token(setup)
    return setup


def agent_registration(provider: str, home: Path | None = None) -> AgentRegistration:
    return registration_type(provider)(adapter_for(provider), AgentSettings.load().provider(provider), home)


def _registrations(plan: Plan) -> Iterator[Registration]:
    """Every place that could hold the server."""
    yield from map(agent_registration, providers_with("installation"))
    for home in homes(Caller()):
        yield from all_providers(host_at(home), plan)


def _is_for_t3(request: Request) -> bool:
    if request.base_dir or request.providers or request.homes or request.auto_watch is not None:
        return True
    only_login_is_left = request.remove and login.is_there() and not homes(Caller())
    return not (request.at_login or only_login_is_left)


def _draft_login(setup: Setup, request: Request) -> None:
    plan = setup.plan
    if setup.server:
        if request.at_login:
            setup.places.append(login.TITLE)
            login.add(plan, setup.server.command[:-1], setup.state_home)
        return
    if not (request.at_login or login.is_there()):
        return
    if request.at_login or not (request.agents or request.providers) or not _is_registered_anywhere(plan):
        setup.places.append(login.TITLE)
        login.remove(plan)
    else:
        plan.note("The login entry stays for your other agents. `--remove --at-login` takes it out.")


def _is_registered_anywhere(plan: Plan) -> bool:
    try:
        return any(registration.entry(plan) for registration in _registrations(plan))
    except T3pollError:
        return True


def _draft_agents(setup: Setup, request: Request) -> None:
    settings = AgentSettings.load()
    for name in dict.fromkeys(request.agents):
        registration = agent_registration(name, request.homes.get(name))
        if request.remove:
            Unattended(setup.plan, name, registration).undo()
        setup.draft(registration)
        if request.unattended is not None:
            setting = Unattended(setup.plan, name, registration)
            (setting.turn_on if request.unattended else setting.turn_off)()
        if setup.server and not (found := availability(name, settings)).program:
            setup.plan.note(str(found.problem(settings)))


def _draft_t3(setup: Setup, request: Request, choose: Choose) -> None:
    plan = setup.plan
    setup.host = choose_host(request.base_dir, choose)
    providers = all_providers(setup.host, plan)
    if request.providers:
        providers = named_providers(providers, request.providers)
    elif setup.server:
        providers = usual_providers(providers, plan, choose)
    for provider in providers:
        provider.chosen_home, provider.keep_global = request.homes.get(provider.provider), request.keep_global
        if setup.server and not provider.is_enabled(plan):
            raise T3pollError(f"{provider.title} is disabled.", "Enable it in T3's settings.")
        before = provider.configuration(plan)
        setup.draft(provider)
        if provider.configuration(plan) != before:
            setup.restarted.append(provider)
    if setup.restarted and setup.host.is_running:
        plan.note("T3 restarts a provider whose settings change. Setup first checks for running turns.")


def _note_token(setup: Setup) -> None:
    try:
        access = Access.of_this_process(default_host())
        access.read_token()
    except T3pollError as error:
        setup.plan.note(str(error))
        return
    if setup.host and access.variable and not setup.host.environ.get(access.variable):
        setup.plan.note(
            f"T3 runs without your {access.variable}. Start it with that, or run `gh auth login`."
        )
