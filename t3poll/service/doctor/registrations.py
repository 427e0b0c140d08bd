"""For `doctor`: where the server is registered, and whether that still works."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from t3poll.agents.registration import McpServer, Registration
from t3poll.edits.documents import Plan
from t3poll.service.doctor.findings import Finding, Health, failure, guarded
from t3poll.service.setup.agents import AGENTS, Agent
from t3poll.service.setup.server import check_server
from t3poll.service.setup.t3_host import T3Host, homes
from t3poll.service.setup.t3_providers import all_providers
from t3poll.support.caller import Caller
from t3poll.support.environment import path_variable, state_home
from t3poll.support.errors import T3pollError

CHECK = "registration"

_NODE = ("node", "npm", "npx", "bunx")

Start = Callable[[Sequence[str]], None]


def check_registrations() -> Iterator[Finding]:
    start = cache(check_server)
    searches = [partial(_in_t3, home, start) for home in homes(Caller())]
    searches += [partial(_in_agent, kind, start) for kind in AGENTS.values()]
    findings = [finding for search in searches for finding in guarded(CHECK, search)]
    yield from findings
    if not findings:
        mend = "Run `t3poll setup` for T3, or `t3poll setup --agent NAME`. The command line needs neither."
        yield Finding(CHECK, Health.WARNING, "No agent has the tools.", mend)


def _in_t3(home: Path, start: Start) -> Iterator[Finding]:
    plan = Plan()
    for provider in all_providers(T3Host.at(home), plan):
        if provider.is_enabled(plan):
            yield from guarded(CHECK, partial(_judge, provider, start))


def _in_agent(kind: type[Agent], start: Start) -> Iterator[Finding]:
    return _judge(kind(), start)


def _judge(registration: Registration, start: Start) -> Iterator[Finding]:
    plan, title = Plan(), registration.title
    entry = registration.entry(plan)
    if entry is None or (isinstance(registration, Agent) and entry.fields.get("enabled") is False):
        return
    setup = f"Run `t3poll setup {registration.options}`."
    if fault := _why_unusable(entry.command, start):
        yield Finding(CHECK, Health.FAULT, f"{title}: {fault}", setup)
        return

    theirs = path_variable("T3POLL_HOME", {name: str(value) for name, value in entry.variables.items()})
    try:
        # What a second run would change is what is missing.
        registration.add(plan, McpServer(command=entry.command))
    except T3pollError as error:
        yield failure(CHECK, error)
        return
    if plan.edits:
        changes = " ".join(change for file in plan.edits for change in file.changes)
        yield Finding(CHECK, Health.WARNING, f"{title} is not fully set up. Still to do: {changes}", setup)
    elif theirs and theirs.resolve() != state_home().resolve():
        mend = "Set T3POLL_HOME to that folder to see its watches here."
        yield Finding(CHECK, Health.WARNING, f"{title} keeps its watches in {theirs}.", mend)
    else:
        yield Finding(CHECK, Health.OK, f"{title} has the tools.")


def _why_unusable(command: list[str], start: Start) -> str | None:
    if not command:
        return "its entry is missing, which can keep it from starting."
    if Path(command[0]).stem.lower() in _NODE:
        return "its entry still runs the TypeScript t3poll."
    if not shutil.which(command[0]):
        return f"{command[0]} is gone."
    try:
        start(tuple(command))
    except T3pollError as error:
        return failure(CHECK, error).summary
    return None
