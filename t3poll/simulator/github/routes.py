"""Which simulated resource a REST path names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from t3poll.simulator.github import rest
from t3poll.simulator.github.commit import Commit, Record
from t3poll.simulator.github.faults import Faults
from t3poll.simulator.github.pull import Pull
from t3poll.simulator.github.repository import Repository


@dataclass(frozen=True)
class Listed:
    records: Sequence[Any]
    render: Callable[[Any], Record] = dict
    inside: str | None = None
    beside: Record = field(default_factory=dict)


@dataclass(frozen=True)
class Log:
    job: Record


@dataclass(frozen=True, kw_only=True)
class Lookup:
    """One request below a repository."""

    repository: Repository
    pulls: Mapping[int, Pull]
    faults: Faults
    path: str
    query: Mapping[str, str]

    def find(self) -> Record | Listed | Log:
        """Raises LookupError for what is not there, and Forbidden."""
        match unquote(self.path).split("/"):
            case ["pulls"]:
                return self._pulls_of_branch()
            case ["pulls" | "issues" as kind, number, *below] if number.isdecimal():
                return self._below_pull(self.pulls[int(number)].as_seen(self._resource), [kind, *below])
            case ["rules", "branches", *name]:
                return Listed(rest.rules(self.repository.as_seen(self._resource).ruleset_of("/".join(name))))
            case ["branches", *name]:
                return rest.branch(self._repository_with("/".join(name)), "/".join(name))
            case ["commits", *ref, "check-runs" | "status" | "statuses" as part]:
                return self._below_commit(self._commit_named("/".join(ref)), part)
            case ["actions", "runs"]:
                return self._runs()
            case ["actions", "runs", run_id, "jobs"]:
                return self._jobs(run_id)
            case ["actions", "jobs", job_id, "logs"]:
                return Log(self._check_run(job_id))
            case ["check-runs", check_id, "annotations"]:
                self.repository.demand_checks_access()
                return Listed(self._check_run(check_id).get("annotations", []), rest.annotation)
        raise LookupError

    @property
    def _resource(self) -> str:
        return f"{self.path} {sorted(self.query.items())}"

    def _pulls_of_branch(self) -> Listed:
        head, is_open = self.query.get("head"), self.query.get("state", "open") == "open"
        found = [p for p in self.pulls.values() if p.head_label == head and (p.state == "open") == is_open]
        return Listed(found, rest.listed_pull)

    def _below_pull(self, pull: Pull, path: list[str]) -> Record | Listed:
        since = self.query.get("since", "")
        match path:
            case ["pulls"]:
                return rest.pull(pull)
            case ["pulls", "reviews"]:
                return Listed(pull.visible_reviews(), lambda post: rest.review(pull, post))
            case ["pulls", "comments"]:
                posts = [post for post in pull.visible_inlines() if post["at"] >= since]
                return Listed(posts, lambda post: rest.inline(pull, post))
            case ["issues", "comments"]:
                posts = [post for post in pull.comments.values() if post["at"] >= since]
                return Listed(posts, lambda post: rest.comment(pull, post))
            case ["issues", "reactions"]:
                return Listed(pull.reactions, rest.reaction)
        raise LookupError

    def _below_commit(self, commit: Commit, part: str) -> Listed:
        if part == "check-runs":
            self.repository.demand_checks_access()
            newest_first = sorted(commit.check_runs(), key=lambda pair: -pair[0]["id"])
            return Listed(
                newest_first, lambda pair: rest.check_run(self.repository, commit, *pair), "check_runs"
            )
        latest = list(commit.statuses.values())
        if part == "status":
            return Listed(latest, rest.status, "statuses", rest.combined_status(commit))
        posts = [post for status in latest for post in _with_earlier(status)]
        return Listed(sorted(posts, key=lambda post: -post["id"]), rest.status)

    def _runs(self) -> Listed:
        sha, event, branch = map(self.query.get, ("head_sha", "event", "branch"))
        found = [
            (run, commit, pull)
            for pull, commit in self._commits_as_seen(
                lambda c: sha in (None, c.sha) and branch in (None, c.branch)
            )
            for run in commit.runs.values()
            if event in (None, run["event"])
        ]
        if self.faults.strikes(self.faults.empty_runs_share):
            found = []
        return Listed(
            sorted(found, key=lambda each: -each[0]["id"]), lambda each: self._run(*each), "workflow_runs"
        )

    def _run(self, run: Record, commit: Commit, pull: Pull | None) -> Record:
        excluded = self.query.get("exclude_pull_requests") == "true"
        pulls = rest.pulls_of_run(pull, run) if pull and not excluded else []
        return rest.workflow_run(self.repository, commit, run, pulls)

    def _jobs(self, run_id: str) -> Listed:
        def runs(commit: Commit) -> list[Record]:
            return [run for run in commit.runs.values() if str(run["id"]) == run_id]

        _, commit = self._commits_as_seen(lambda commit: bool(runs(commit)))[0]
        jobs = [(job, run) for run in runs(commit) for job in run["jobs"].values()]
        return Listed(jobs, lambda pair: rest.job(self.repository, commit, *pair), "jobs")

    def _check_run(self, check_id: str) -> Record:
        for _, commit in self._commits():
            for check in (*(check for check, _ in commit.check_runs()), *commit.replaced):
                if str(check["id"]) == check_id:
                    return check
        raise LookupError

    def _repository_with(self, branch: str) -> Repository:
        seen = self.repository.as_seen(self._resource)
        return seen if branch in seen.branches else self.repository

    def _commit_named(self, ref: str) -> Commit:
        if ref in self.repository.branches:
            return self._repository_with(ref).tip(ref)
        return self._commits_as_seen(lambda commit: commit.sha == ref)[0][1]

    def _commits(self) -> Iterator[tuple[Pull | None, Commit]]:
        yield from ((None, commit) for commit in self.repository.commits())
        yield from ((pull, commit) for pull in self.pulls.values() for commit in pull.all_commits())

    def _commits_as_seen(self, is_wanted: Callable[[Commit], bool]) -> list[tuple[Pull | None, Commit]]:
        """To a server that lags, a commit that is too new has no CI yet."""
        wanted = [(pull, commit) for pull, commit in self._commits() if is_wanted(commit)]
        views = {pull: pull.as_seen(self._resource) for pull in dict.fromkeys(p for p, _ in wanted) if pull}
        known = {commit.sha: commit for view in views.values() for commit in view.all_commits()}
        if any(pull is None for pull, _ in wanted):
            known |= {commit.sha: commit for commit in self.repository.as_seen(self._resource).commits()}
        return [
            (pull and views[pull], known.get(c.sha) or Commit(sha=c.sha, branch=c.branch, clock=c.clock))
            for pull, c in wanted
        ]


def _with_earlier(status: Record | None) -> Iterator[Record]:
    while status:
        yield status
        status = status["earlier"]
