"""A simulated repository: its branches, the rules of `main`, and who belongs to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from t3poll.simulator.github.commit import Commit
from t3poll.simulator.github.faults import History

MAIN = "main"


class Forbidden(Exception):
    """The token may not read this."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    contexts: tuple[str, ...] = ()
    approvals: int = 0
    resolved: bool = False


@dataclass(frozen=True)
class Standing:
    association: str
    can_push: bool


@dataclass(kw_only=True)
class Repository:
    name: str
    host: str
    clock: Callable[[], float]
    history: "History[Repository]"
    id: int
    private: bool = False
    checks_forbidden: bool = False
    activity: int = 0  # Stars and pushes, which show in every pull request's body.
    ruleset: Rules = Rules()
    classic: Rules = Rules()
    former_names: tuple[str, ...] = ()
    standings: dict[str | None, Standing] = field(default_factory=dict)
    branches: dict[str, list[Commit]] = field(default_factory=dict)

    @property
    def site(self) -> str:
        return f"https://{self.host}/{self.name}"

    def copy(self) -> Self:
        # Only a branch's tip can still change.
        branches = {name: [*commits[:-1], commits[-1].copy()] for name, commits in self.branches.items()}
        return replace(self, standings=dict(self.standings), branches=branches)

    def as_seen(self, resource: str) -> "Repository":
        return self.history.lagging(resource) or self

    def commits(self) -> Iterator[Commit]:
        return (commit for commits in self.branches.values() for commit in commits)

    def push(self, branch: str) -> None:
        self.branches.setdefault(branch, []).append(Commit(branch=branch, clock=self.clock))
        self.activity += 1

    def tip(self, branch: str) -> Commit:
        return self.branches[branch][-1]

    def ruleset_of(self, branch: str) -> Rules:
        return self.ruleset if branch == MAIN else Rules()

    def classic_of(self, branch: str) -> Rules:
        return self.classic if branch == MAIN else Rules()

    def standing(self, login: str | None) -> Standing:
        is_member = login is not None and not (login.startswith("stranger") or is_app(login))
        return self.standings.get(login) or Standing("MEMBER" if is_member else "NONE", is_member)

    def demand_checks_access(self) -> None:
        if self.checks_forbidden:
            raise Forbidden


def is_app(login: str) -> bool:
    return login.endswith("[bot]") or login == "Copilot"
