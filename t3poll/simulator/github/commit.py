"""A simulated commit, with its workflow runs, check runs and statuses."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha1
from typing import Any, Self

UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")
DYNAMIC_PATHS = {
    "CodeQL": "dynamic/github-code-scanning/codeql",
    "Copilot code review": "dynamic/copilot-pull-request-reviewer/copilot-pull-request-reviewer",
}

Record = dict[str, Any]
new_id = itertools.count(5_000_000_000).__next__  # Past 32 bits, as GitHub's are.


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(kw_only=True)
class Commit:
    branch: str
    clock: Callable[[], float]
    sha: str = field(default_factory=lambda: sha1(str(new_id()).encode()).hexdigest())
    runs: dict[str, Record] = field(default_factory=dict)
    checks: dict[tuple[str, str], Record] = field(default_factory=dict)
    statuses: dict[str, Record] = field(default_factory=dict)
    replaced: tuple[Record, ...] = ()  # Check runs that no list shows, whose logs can still be read.
    moved_at: int = 0

    def copy(self) -> Self:
        return replace(
            self,
            runs={key: run | {"jobs": dict(run["jobs"])} for key, run in self.runs.items()},
            checks=dict(self.checks),
            statuses=dict(self.statuses),
        )

    def check_runs(self) -> Iterator[tuple[Record, Record | None]]:
        """Each with its workflow run if it is a job."""
        for run in self.runs.values():
            for job in run["jobs"].values():
                yield job, run
        for check in self.checks.values():
            yield check, None

    def set_run(
        self,
        key: str,
        state: str,
        *,
        workflow: str = "CI",
        event: str = "pull_request",
        name: str | None = None,
        path: str | None = None,
        pull: int | None = None,
    ) -> None:
        now = self._after(self.moved_at)
        if key not in self.runs:
            file = f".github/workflows/{workflow.lower().replace(' ', '-')}.yml"
            self.runs[key] = {
                "id": new_id(),
                "suite": new_id(),
                "workflow": workflow,
                "name": name or workflow,
                "path": path or DYNAMIC_PATHS.get(workflow, file),
                "event": event,
                "pull": pull,
                "attempt": 1,
                "created": now,
                "started": now,
                "jobs": {},
            }
        self.runs[key] |= {"state": state, "at": now}

    def set_job(self, run: str, name: str, state: str, **details: Any) -> None:
        jobs = self.runs[run]["jobs"]
        jobs[name] = self._advanced(jobs.get(name, {}), name=name, state=state, **details)

    def rerun(self, run: str, names: list[str] | None) -> None:
        record, now = self.runs[run], self._after(self.moved_at)
        record |= {"attempt": record["attempt"] + 1, "state": "in_progress", "started": now, "at": now}
        self.replaced += tuple(record["jobs"].values())
        again = names or list(record["jobs"])
        # GitHub copies the other jobs into the new attempt, with new ids and their old times.
        record["jobs"] = {
            name: job | {"id": new_id()} for name, job in record["jobs"].items() if name not in again
        }
        for name in again:
            self.set_job(run, name, "in_progress")

    def set_check(self, app: str, name: str, state: str, **details: Any) -> None:
        check = self.checks.get((app, name), {})
        if check and check["state"] not in UNFINISHED:
            self.replaced += (check,)
            check = {"at": check["at"]}
        self.checks[app, name] = self._advanced(check, app=app, name=name, state=state, **details)

    def post_status(
        self,
        context: str,
        state: str,
        url: str = "https://ci.example.com/build",
        description: str | None = None,
    ) -> None:
        earlier = self.statuses.get(context)
        self.statuses[context] = {
            "id": new_id(),
            "context": context,
            "state": state,
            "url": url,
            "description": description,
            "at": self._after(earlier["at"] if earlier else 0),
            "earlier": earlier,
        }

    def _advanced(self, check: Record, **changes: Any) -> Record:
        """A new record, since copies of this commit share the old one."""
        now = self._after(check.get("at", 0))
        return {"id": new_id(), "started": now} | check | changes | {"at": now}

    def _after(self, earlier: int) -> int:
        # A timeline can be quicker than GitHub's one-second stamps.
        self.moved_at = max(int(self.clock()), self.moved_at, earlier + 1)
        return self.moved_at
