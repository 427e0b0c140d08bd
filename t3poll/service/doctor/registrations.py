"""Where the server is registered, and whether that still works."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from t3poll.agents.hooks import Hook
from t3poll.agents.registration import AgentRegistration, McpServer, Registration, register
from t3poll.agents.registry import providers_with
from t3poll.agents.settings import AgentSettings
from t3poll.github.access import VARIABLES_READ
from t3poll.service.doctor.findings import Finding, Health, failure, guarded
from t3poll.service.doctor.hook import CHECK as HOOK
from t3poll.service.setup.files import new_plan
from t3poll.service.setup.run import agent_registration
from t3poll.service.setup.server import check_server
from t3poll.service.setup.t3_host import homes, host_at
from t3poll.service.setup.t3_providers import all_providers
from t3poll.support.caller import Caller
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError, explained
from t3poll.support.processes import find_program

CHECK = "registration"

_NODE = ("node", "npm", "npx", "bunx")

Start = Callable[[Sequence[str]], None]


def check_registrations() -> Iterator[Finding]:
    start = cache(check_server)
    searches = [partial(_in_t3, home, start) for home in homes(Caller())]
    searches += [partial(_in_agent, provider, start) for provider in providers_with("installation")]
    findings = [finding for search in searches for finding in guarded(CHECK, search)]
    yield from findings
    if not findings:
        mend = "Run `t3poll setup` for T3, or `t3poll setup --agent NAME`. The command line needs neither."
        yield Finding(CHECK, Health.WARNING, "No agent has the tools.", mend)


def check_unattended() -> Iterator[Finding]:
    settings = AgentSettings.load()
    for provider in providers_with("installation"):
        registration = agent_registration(provider)
        with suppress(T3pollError):  # The check of its registration has said so.
            entry = registration.entry(new_plan())
            if not entry or entry.fields.get("enabled") is False or not registration.can_be_unattended:
                continue
            if settings.provider(provider).unattended:
                yield Finding("unattended", Health.OK, f"A resumed turn of {registration.title} may push.")
            else:
                summary = (
                    f"A resumed turn of {registration.title} can push only if its own mode or rules allow it."
                )
                mend = f"To leave it alone overnight, run `t3poll setup {registration.options} --unattended`."
                yield Finding("unattended", Health.WARNING, summary, mend)


def _in_t3(home: Path, start: Start) -> Iterator[Finding]:
    plan = new_plan()
    for provider in all_providers(host_at(home), plan):
        if provider.is_enabled(plan):
            yield from guarded(CHECK, partial(_judge, provider, start))


def _in_agent(provider: str, start: Start) -> Iterator[Finding]:
    return _judge(agent_registration(provider), start)


def _judge(registration: Registration, start: Start) -> Iterator[Finding]:
    plan, title = new_plan(), registration.title
    entry = registration.entry(plan)
    if entry is None or (
        isinstance(registration, AgentRegistration) and entry.fields.get("enabled") is False
    ):
        return
    setup = f"Run `t3poll setup {registration.options}`."
    if fault := _why_unusable(entry.command, start):
        yield Finding(CHECK, Health.FAULT, f"{title}: {fault}", setup)
        return

    theirs = entry.state_home
    try:
        # What a second run would change is what is missing.
        hook = register(plan, registration, McpServer(command=entry.command, variables_read=VARIABLES_READ))
    except T3pollError as error:
        yield failure(CHECK, error)
        return
    if plan.edits:
        changes = " ".join(change for file in plan.edits for change in file.changes)
        yield Finding(CHECK, Health.WARNING, f"{title} is not fully set up. Still to do: {changes}", setup)
    elif theirs.resolve() != state_home().resolve():
        mend = "Set T3POLL_HOME to that folder to see its watches here."
        yield Finding(CHECK, Health.WARNING, f"{title} keeps its watches in {theirs}.", mend)
    else:
        yield Finding(CHECK, Health.OK, f"{title} has the tools.")
    if hook and not plan.edits:
        yield _judge_hook(hook, title)


def _judge_hook(hook: Hook, title: str) -> Finding:
    try:
        with explained():
            obstacle = hook.obstacle()
    except T3pollError as error:
        obstacle = T3pollError(f"Cannot tell whether it runs the hook. {error.cause}", error.mend)
    if obstacle:
        return Finding(HOOK, Health.WARNING, f"{title}: {obstacle.cause}", obstacle.mend or None)
    return Finding(HOOK, Health.OK, f"{title} watches what it opens or pushes to.")


def _why_unusable(command: list[str], start: Start) -> str | None:
    if not command:
        return "its entry is missing, which can keep it from starting."
    if Path(command[0]).stem.lower() in _NODE:
        return "its entry still runs the TypeScript t3poll."
    if not find_program(command[0]):
        return f"{command[0]} is gone."
    try:
        start(tuple(command))
    except T3pollError as error:
        return error.cause
    return None
