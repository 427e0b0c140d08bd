"""CI on one commit as a list of current results, without what does not count or was replaced."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from t3poll.news.ci_runs import Series, Try
from t3poll.news.ci_scope import Scope, is_gate
from t3poll.news.snapshot import ACTIONS, Check, CheckState, CommitStatus, Reports, Run
from t3poll.news.told import digest

Verdict = Literal["none", "running", "blocked", "passed", "skipped", "failed", "cancelled", "incomplete"]
_UNWELL = (CheckState.FAILED, CheckState.CANCELLED)


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    job: str  # The same across re-runs, events and commits.
    attempt: str  # Different for each.
    name: str
    state: CheckState
    url: str
    moved_at: str
    required: bool
    gate: bool = False  # It waits for people, not for work.
    incidental: bool = False  # From a run that counts only for its required jobs.
    stuck: bool = False  # Left unfinished in a run that has long ended.
    summary: str = ""
    check: Check | None = None
    run: Run | None = None  # With no check, this is the run's own result.

    @property
    def is_run(self) -> bool:
        return self.run is not None and self.check is None

    @property
    def mark(self) -> str:
        return f"{self.attempt} {self.state}"

    @property
    def origin(self) -> str:
        """What it is part of, which stays the same when it finishes."""
        return run_attempt(self.run) if self.run else self.job


@dataclass(frozen=True, kw_only=True)
class Ci:
    results: tuple[Result, ...]
    missing: tuple[str, ...] = ()  # Required, and not reported.
    gates: tuple[str, ...] = ()  # Waiting for people.
    stuck: tuple[Result, ...] = ()
    excused: tuple[Result, ...] = ()  # Unfinished, but not required, and no longer waited for.
    has_required: bool = False
    partial: bool = False  # A list could not be read, so there may be more.

    def having(self, *states: CheckState) -> list[Result]:
        return without_explained_runs([result for result in self.results if result.state in states])

    def is_needed(self, result: Result) -> bool:
        return result.required or not self.has_required

    @property
    def failures(self) -> list[Result]:
        return self.having(CheckState.FAILED)

    @property
    def unfinished(self) -> list[Result]:
        return self.having(CheckState.RUNNING, CheckState.AWAITING_APPROVAL)

    @property
    def has_begun(self) -> bool:
        return any(not (result.gate and result.state.well) for result in self.results) or bool(self.stuck)

    @property
    def complete(self) -> bool:
        return self.has_begun and not (self.missing or self.partial or self.unfinished)

    @property
    def required_have_passed(self) -> bool:
        required = [result for result in self.results if result.required and not result.gate]
        return (
            bool(required)
            and all(result.state.well for result in required)
            and any(result.state.ran and not result.gate for result in self.results)
            and not (self.missing or self.partial)
        )

    @property
    def lets_it_merge(self) -> bool:
        return self.verdict == "passed" or self.required_have_passed

    @property
    def tally(self) -> dict[str, int]:
        results = (result for state in CheckState for result in self.having(state))
        return dict(Counter(r.state.value for r in results if not ((r.is_run or r.gate) and r.state.well)))

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return "failed"
        if self.having(CheckState.AWAITING_APPROVAL):
            return "blocked"
        if not self.complete:
            return "incomplete" if self.partial else "running" if self.has_begun or self.missing else "none"
        if self.having(CheckState.CANCELLED):
            return "cancelled"
        ran = any(result.state.ran and not result.gate for result in self.results)
        return "passed" if ran or any(each.run and each.run.state.ran for each in self.stuck) else "skipped"

    def excusing_the_unfinished(self) -> "Ci":
        finished = tuple(result for result in self.results if result.state.finished)
        return replace(self, results=finished, excused=tuple(r for r in self.results if not r.state.finished))


def without_explained_runs(results: Sequence[Result]) -> list[Result]:
    """A run is left out when one of its jobs says the same."""
    explained = {result.run.id for result in results if result.run and result.check}
    return [r for r in results if not (r.run and r.is_run and r.run.id in explained)]


def run_attempt(run: Run) -> str:
    return digest("run", run.id, run.attempt)


def read_ci(reports: Reports, scope: Scope, now: float = 0.0) -> Ci:
    suites = {run.suite_id for run in reports.runs}
    checks = sorted(reports.checks, key=lambda check: check.id)
    found = [
        *_of_workflows(reports.runs, checks, scope, now),
        *_of_apps([check for check in checks if not (check.suite_id and check.suite_id in suites)], scope),
        *(_of_status(status, scope) for status in reports.statuses if not scope.ignores(status.context)),
    ]
    reported = {check.name for check in checks if scope.requires(check.name, check.app_id)}
    reported.update(status.context for status in reports.statuses)
    required = [name for name in dict.fromkeys(r.context for r in scope.required) if not scope.ignores(name)]
    unreported = [name for name in required if name not in reported]
    waiting = [result.name for result in found if result.gate and not result.state.finished]
    return Ci(
        results=tuple(r for r in found if not r.stuck and (r.state.finished or not r.gate)),
        missing=tuple(name for name in unreported if not is_gate(name)),
        gates=(*waiting, *filter(is_gate, unreported)),
        stuck=tuple(result for result in found if result.stuck),
        has_required=not all(map(is_gate, required)),
    )


def _of_workflows(runs: Sequence[Run], checks: Sequence[Check], scope: Scope, now: float) -> Iterator[Result]:
    by_suite: dict[int | None, list[Check]] = defaultdict(list)
    for check in checks:
        by_suite[check.suite_id].append(check)
    jobs: dict[int, list[Check]] = {}
    alike: dict[tuple[object, ...], list[Run]] = defaultdict(list)
    events: dict[int, set[str]] = defaultdict(set)
    for run in runs:
        is_ci = scope.is_ci(run)
        jobs[run.id] = [job for job in by_suite[run.suite_id or -1] if is_ci or _is_required(job, scope)]
        if is_ci or jobs[run.id]:
            # GitHub's own scanners share one workflow id, and differ only in their names.
            name = run.name if run.event == "dynamic" else ""
            # A required job that counts approvals fails after a push, and passes after a review.
            event = "pull_request" if run.event.startswith("pull_request_review") else run.event
            alike[run.workflow_id, event, name, scope.is_foreign(run)].append(run)
            events[run.workflow_id].add(event)
    for group in alike.values():
        event = f" ({group[0].event})" if len(events[group[0].workflow_id]) > 1 else ""
        yield from _of_series(Series(group, jobs, now), jobs, event, scope)


def _of_series(series: Series, jobs: dict[int, list[Check]], event: str, scope: Scope) -> Iterator[Result]:
    def is_ignored(run: Run, job: Check) -> bool:
        return scope.ignores(job.name, f"{run.name} / {job.name}", f"{run.name}{event} / {job.name}")

    required = [Try(run, job) for run in series.runs for job in jobs[run.id] if _is_required(job, scope)]
    # GitHub skips the jobs that wait for a failed or cancelled one, and takes that for a pass.
    skipped_required = {run.id for run, job in required if job.state is CheckState.SKIPPED}
    for attempt in series.current_jobs():
        run, job = attempt
        if not is_ignored(run, job):
            result = _of_check(job, scope)
            yield replace(
                result,
                job=digest(run.workflow_id, job.name),
                name=f"{run.name}{event} / {job.name}",
                required=result.required or (job.state in _UNWELL and run.id in skipped_required),
                incidental=not scope.is_ci(run),
                stuck=series.is_stuck(attempt),
                run=run,
            )
    for run in series.runs:
        state = series.own_state(run)
        unfinished = [job for job in jobs[run.id] if not job.state.finished]
        only_ignored_left = bool(unfinished) and all(is_ignored(run, job) for job in unfinished)
        if state and scope.is_ci(run) and not (scope.ignores(run.name) or only_ignored_left):
            done_here = {job.name for other, job in required if other is run and job.state.well}
            yield Result(
                job=digest(run.workflow_id),
                attempt=run_attempt(run),
                name=run.name + event,
                state=state,
                url=run.url,
                moved_at=run.moved_at,
                required=any(job.name not in done_here for _, job in required),
                run=run,
            )


def _of_apps(checks: Sequence[Check], scope: Scope) -> Iterator[Result]:
    tries: dict[tuple[str, str, int], list[Check]] = defaultdict(list)
    for check in checks:
        if not scope.ignores(check.name):
            tries[check.app, check.name, check.twin].append(check)
    for (app, name, _), group in tries.items():
        telling = [check for check in group if check.state.ran or not check.state.finished]
        # Without their runs, two workflows' jobs of one name cannot be told from a job and its second try.
        unwell = [check for check in telling if app == ACTIONS and not check.state.well]
        cancelled = [check for check in group if check.state is CheckState.CANCELLED]
        chosen = (unwell or telling or cancelled or group)[-1]
        yield replace(_of_check(chosen, scope), gate=app != ACTIONS and is_gate(name))


def _of_check(check: Check, scope: Scope) -> Result:
    return Result(
        job=digest(check.app, check.name),
        attempt=digest("check", check.id, check.completed_at),
        name=check.name,
        state=check.state,
        url=check.url,
        moved_at=check.moved_at,
        required=_is_required(check, scope),
        summary=check.summary,
        check=check,
    )


def _of_status(status: CommitStatus, scope: Scope) -> Result:
    return Result(
        job=digest(status.context),
        attempt=digest("status", status.context, status.url) + str(status.changes or ""),
        name=status.context,
        state=status.state,
        url=status.url,
        moved_at=status.moved_at,
        required=scope.requires(status.context),
        gate=status.awaits_people or is_gate(status.context),
        summary=status.summary,
    )


def _is_required(check: Check, scope: Scope) -> bool:
    return scope.requires(check.name, check.app_id)
