"""What counts as a pull request's CI."""

import re
from dataclasses import dataclass
from functools import cached_property

from t3poll.news.snapshot import Required, Run

# What starts a workflow for another reason than the code. An event that is not here counts as CI.
_BYSTANDING_EVENTS = frozenset(
    {"pull_request_review", "pull_request_review_comment", "issue_comment", "commit_comment", "schedule"}
    | {"issues", "discussion", "discussion_comment", "label", "milestone", "watch", "fork", "gollum"}
)
_GITHUBS_OWN_AGENTS = re.compile(r"dynamic/[^/]*(?:copilot|agent|dependabot)")

# Statuses and apps' checks that stay pending until people act. Each pattern must match the whole name.
_GATES = (
    r"tide",  # Prow
    r"policy-bot(?::.*)?",
    r"pullapprove\d*(?:[/:].*)?|code-review/.*|git[ _-]?stream.*approvals?",
    r"(?:.*[/ ])?(?:easy)?cla(?:[/: ].*|-?(?:assistant|bot|check|signed))?",
    r"wip(?:[/: ].*)?|do[ -]not[ -]merge|task-list-completed|dpulls|dependent issues",
    r"ui review(?::.*)?",  # Chromatic
    r"mergify merge (?:protections|queue)|graphite / mergeability_check|kodiakhq: status|aviator/checks",
    r"renovate/stability-days",
)
_GATE = re.compile("|".join(_GATES), re.IGNORECASE)
# Where one name stands first for work and then for a wait.
_GATE_DESCRIPTION = re.compile(r"is on hold on CircleCI|must be accepted|needs? review\b", re.IGNORECASE)


def is_gate(name: str) -> bool:
    return bool(_GATE.fullmatch(name))


def describes_a_gate(description: str) -> bool:
    return bool(_GATE_DESCRIPTION.search(description))


@dataclass(frozen=True, kw_only=True)
class Scope:
    pull: int | None = None  # None for a commit that is no pull request's head.
    required: tuple[Required, ...] = ()
    ignored: tuple[str, ...] = ()

    def is_foreign(self, run: Run) -> bool:
        """Two pull requests can share a head."""
        return self.pull is not None and bool(run.pulls) and self.pull not in run.pulls

    def is_ci(self, run: Run) -> bool:
        return not (
            run.event in _BYSTANDING_EVENTS or _GITHUBS_OWN_AGENTS.match(run.path) or self.is_foreign(run)
        )

    def requires(self, name: str, app_id: int | None = None) -> bool:
        apps = self._apps_by_name.get(name)
        return apps is not None and (app_id is None or not apps.isdisjoint((None, app_id)))

    def ignores(self, *names: str) -> bool:
        return bool(self.ignored) and any(self._ignored.fullmatch(" ".join(name.split())) for name in names)

    @cached_property
    def _apps_by_name(self) -> dict[str, set[int | None]]:
        apps: dict[str, set[int | None]] = {}
        for required in self.required:
            apps.setdefault(required.context, set()).add(required.app_id)
        return apps

    @cached_property
    def _ignored(self) -> re.Pattern[str]:
        # A job's name stands for its whole matrix, and for the jobs of a workflow that it calls.
        names = (re.escape(" ".join(name.strip('"').split())) for name in self.ignored)
        return re.compile(rf"(?:{'|'.join(names)})(?: \(.*| / .*)?", re.IGNORECASE)
