"""CI on one commit: where GitHub lists it, and what those lists mean."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from t3poll.github import models
from t3poll.github.job_details import read_annotations
from t3poll.github.pages import Listing, Pages, Source
from t3poll.github.reference import Repository
from t3poll.news.ci_scope import describes_a_gate
from t3poll.news.snapshot import (
    ACTIONS,
    CI_LISTS,
    Check,
    CheckState,
    CommitStatus,
    Reports,
    Resource,
    Run,
    epoch,
)
from t3poll.news.told import digest
from t3poll.support.errors import T3pollError

MOST_FAILED_RUNS = 10
MOST_CANCELLED_JOBS = 20

_ENDINGS = {
    "success": CheckState.PASSED,
    "skipped": CheckState.SKIPPED,
    "neutral": CheckState.NEUTRAL,
    "failure": CheckState.FAILED,
    "error": CheckState.FAILED,
    "timed_out": CheckState.FAILED,
    "startup_failure": CheckState.FAILED,
    "action_required": CheckState.FAILED,
}
_TIMED_OUT = "exceeded the maximum execution time"

# By resource, and the jobs of a run by its id.
Listings = Mapping[str | int, Listing[Any]]


def ci_sources(repository: Repository, sha: str) -> dict[Resource, Source[Any]]:
    commit, sha = f"{repository.path}/commits", quote(sha, safe="")
    return {
        Resource.CHECK_RUNS: Source(
            f"{commit}/{sha}/check-runs", models.CheckRun, inside="check_runs", optional=True
        ),
        Resource.WORKFLOW_RUNS: runs_source(repository, f"head_sha={sha}"),
        Resource.STATUSES: Source(f"{commit}/{sha}/status", models.Status, inside="statuses", optional=True),
    }


def runs_source(repository: Repository, query: str) -> Source[models.WorkflowRun]:
    path = f"{repository.path}/actions/runs?{query}"
    return Source(path, models.WorkflowRun, inside="workflow_runs", optional=True)


def job_sources(repository: Repository, lists: Listings) -> dict[int, Source[models.CheckRun]]:
    """Jobs stand in for check runs that the token may not read."""
    if not lists[Resource.CHECK_RUNS].denied:
        return {}
    return {
        run.id: _jobs(repository, run.id, f"{run.run_attempt} ended" if run.status == "completed" else None)
        for run in lists[Resource.WORKFLOW_RUNS]
        if run.conclusion != "skipped"
    }


def version(lists: Listings) -> str:
    jobs = sorted(key for key in lists if isinstance(key, int))
    keys: list[str | int] = [*sorted(CI_LISTS), *jobs]
    return digest(*((key, lists[key].version) for key in keys))


def reports(lists: Listings) -> Reports:
    runs = tuple(map(_run, lists[Resource.WORKFLOW_RUNS]))
    checks = [_check(check) for check in lists[Resource.CHECK_RUNS]]
    checks += [
        replace(_check(job), app=ACTIONS, suite_id=run.suite_id)
        for run in runs
        for job in lists.get(run.id, ())
    ]
    return Reports(
        checks=tuple(_with_twins_apart(checks)),
        statuses=tuple(map(_status, lists[Resource.STATUSES])),
        runs=runs,
    )


def with_timeouts(pages: Pages, repository: Repository, found: Reports) -> Reports:
    """GitHub calls a job that ran out of time cancelled. Only its annotation says otherwise."""
    cancelled = [
        check
        for check in found.checks
        if check.state is CheckState.CANCELLED and check.annotations and check.app == ACTIONS
    ]
    cancelled.sort(key=lambda check: epoch(check.started_at) - epoch(check.completed_at))  # Longest first.
    late = set()
    with suppress(T3pollError):  # A cancellation is no pass either.
        for check in cancelled[:MOST_CANCELLED_JOBS]:
            if any(_TIMED_OUT in (note.message or "") for note in read_annotations(pages, repository, check)):
                late.add(check.id)
    checks = (
        replace(c, state=CheckState.FAILED, timed_out=True) if c.id in late else c for c in found.checks
    )
    return replace(found, checks=tuple(checks))


def with_steps(pages: Pages, repository: Repository, found: Reports) -> Reports:
    failed: dict[int | None, list[int]] = {}
    for check in found.checks:
        if check.state is CheckState.FAILED and not check.failed_step:
            failed.setdefault(check.suite_id, []).append(check.id)
    newest_first = sorted((run for run in found.runs if run.suite_id in failed), key=lambda run: -run.id)
    steps: dict[int, str] = {}
    with suppress(T3pollError):  # A step's name is not worth holding a failure back for.
        for run in newest_first[:MOST_FAILED_RUNS]:
            jobs = pages.read(_jobs(repository, run.id, digest(sorted(failed[run.suite_id]))))
            steps |= {job.id: _failed_step(job) for job in jobs}
    checks = (
        replace(check, failed_step=steps[check.id])
        if check.state is CheckState.FAILED and check.id in steps
        else check
        for check in found.checks
    )
    return replace(found, checks=tuple(checks))


def _jobs(repository: Repository, run_id: int, depends_on: str | None) -> Source[models.CheckRun]:
    path = f"{repository.path}/actions/runs/{run_id}/jobs"
    return Source(path, models.CheckRun, inside="jobs", depends_on=depends_on)


def _with_twins_apart(checks: Iterable[Check]) -> Iterator[Check]:
    """Jobs of one name that ran side by side are different jobs, not tries of one."""
    latest: dict[tuple[int | None, str], Check] = {}
    twins: Counter[tuple[int | None, str]] = Counter()
    # An entry can show twice, when pages shift.
    for _, check in sorted({check.id: check for check in checks}.items()):
        place = check.suite_id, check.name
        if check.app == ACTIONS and place in latest:
            twins[place] += not "" < latest[place].completed_at < check.started_at
        latest[place] = check
        yield replace(check, twin=twins[place]) if twins[place] else check


def _state(status: str | None, conclusion: str | None) -> CheckState:
    if status == "waiting":
        return CheckState.AWAITING_APPROVAL
    if status == "completed" or (not status and conclusion):
        return _ENDINGS.get(conclusion or "", CheckState.CANCELLED)
    return CheckState.RUNNING


def _failed_step(job: models.CheckRun) -> str:
    steps = job.steps or ()
    failed = (step.name for step in steps if _ENDINGS.get(step.conclusion or "") is CheckState.FAILED)
    return next(failed, next((step.name for step in steps if step.conclusion == "cancelled"), ""))


def _check(check: models.CheckRun) -> Check:
    output, state = check.output or models.Output(), _state(check.status, check.conclusion)
    return Check(
        id=check.id,
        name=check.name,
        state=state,
        app=(check.app.slug or str(check.app.id)) if check.app else "",
        app_id=check.app.id if check.app else None,
        suite_id=check.check_suite.id if check.check_suite else None,
        started_at=check.started_at or "",
        completed_at=check.completed_at or "",
        url=check.html_url or "",
        failed_step=_failed_step(check) if state is CheckState.FAILED else "",
        timed_out=check.conclusion == "timed_out",
        needs_action=check.conclusion == "action_required",
        summary="\n".join(filter(None, (output.title, output.summary))),
        annotations=output.annotations_count,
    )


def _status(status: models.Status) -> CommitStatus:
    state = _ENDINGS.get(status.state, CheckState.RUNNING)
    return CommitStatus(
        context=status.context,
        state=state,
        id=status.id,
        moved_at=status.updated_at,
        url=status.target_url or "",
        summary=status.description or "",
        awaits_people=not state.finished and describes_a_gate(status.description or ""),
    )


def _run(run: models.WorkflowRun) -> Run:
    unapproved = "action_required" in (run.status, run.conclusion)
    own = run.repository.id if run.repository else None
    return Run(
        id=run.id,
        workflow_id=run.workflow_id,
        name=run.name or "Workflow",
        event=run.event,
        state=CheckState.AWAITING_APPROVAL if unapproved else _state(run.status, run.conclusion),
        attempt=run.run_attempt,
        suite_id=run.check_suite_id or -run.id,
        path=run.path,
        # It also names pull requests that lead from this branch into somebody's fork.
        pulls=tuple(
            pull.number
            for pull in run.pull_requests or ()
            if not (own and pull.base and pull.base.repo.id != own)
        ),
        unapproved=unapproved,
        timed_out=run.conclusion == "timed_out",
        started_at=run.run_started_at,
        moved_at=run.updated_at,
        url=run.html_url,
    )
