"""The newest that is known of each run, check and status on a head, whatever a lagging list shows."""

from collections.abc import Iterable
from dataclasses import replace

from t3poll.news.ci_runs import Try
from t3poll.news.ci_scope import Scope
from t3poll.news.hearing import Hearing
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
from t3poll.news.told import ToldCi

DELETED_AFTER = 15 * 60  # Unlisted for so long, it is gone, and not only late.


def believed_reports(hearing: Hearing, told: ToldCi) -> Reports:
    listed, known = hearing.snapshot.reports, told.reports
    merged = Reports(
        runs=_newest_runs(hearing, known.runs, listed.runs),
        checks=_newest_checks(hearing, known.checks, listed.checks),
        statuses=_newest_statuses(known.statuses, listed.statuses),
    )
    merged = _without_deleted(hearing, told, merged, listed)
    told.reports = replace(
        merged,
        checks=tuple(replace(check, summary="") if check.summary else check for check in merged.checks),
        statuses=tuple(replace(status, summary="") for status in merged.statuses),
    )
    return _where_the_lists_agree(hearing, merged)


def _newest_runs(hearing: Hearing, known: Iterable[Run], listed: Iterable[Run]) -> tuple[Run, ...]:
    runs = {run.id: run for run in known}
    for run in listed:
        before = runs.get(run.id)
        if before is None:
            seen_at = (
                min(hearing.now, epoch(run.moved_at) or hearing.now) if hearing.baseline else hearing.now
            )
            runs[run.id] = replace(run, seen_at=seen_at)
        elif _run_age(run) >= _run_age(before):
            unmoved = (run.attempt, run.state) == (before.attempt, before.state)
            # GitHub names only open pull requests, and a run does not become ours when its own is closed.
            pulls = run.pulls or before.pulls
            runs[run.id] = replace(run, pulls=pulls, seen_at=before.seen_at if unmoved else hearing.now)
    return tuple(runs.values())


def _run_age(run: Run) -> tuple[int, str, bool]:
    return run.attempt, run.moved_at, run.state.finished


def _newest_checks(hearing: Hearing, known: Iterable[Check], listed: Iterable[Check]) -> tuple[Check, ...]:
    checks = {check.id: check for check in known}
    # A re-run lists the jobs that it did not run again under new ids, with their old times.
    ended = {_ending(check) for check in checks.values() if check.completed_at}
    went_back = []
    for check in listed:
        before = checks.get(check.id)
        if before is None:
            if _ending(check) not in ended:
                checks[check.id] = check
        elif _check_age(check) >= _check_age(before):
            checks[check.id] = _over(before, check)
        elif check.state is not before.state and check.app != ACTIONS:
            went_back.append(check)
    # An app can begin a check again and leave its times as they were.
    if went_back and hearing.believes("checks began again"):
        checks.update((check.id, check) for check in went_back)

    tries: dict[tuple[object, ...], list[Check]] = {}
    for check in sorted(checks.values(), key=lambda check: check.id):
        tries.setdefault(_place(check), []).append(check)
    return tuple(check for group in tries.values() for check in _telling_tries(group))


def _over(before: Check, check: Check) -> Check:
    if not (before.is_retry or before.failed_step):
        return check
    return replace(check, is_retry=before.is_retry, failed_step=check.failed_step or before.failed_step)


def _telling_tries(tries: list[Check]) -> list[Check]:
    """GitHub lists only the last. Until that has really run, the one before it still stands."""
    *earlier, last = tries
    if not earlier:
        return tries
    standing = [] if last.state.ran else [check for check in earlier if check.state.ran][-1:]
    return [*standing, replace(last, is_retry=True)]


def _place(check: Check) -> tuple[object, ...]:
    return check.app, check.suite_id, check.name, check.twin


def _ending(check: Check) -> tuple[object, ...]:
    state = CheckState.CANCELLED if check.timed_out else check.state  # Only an annotation tells them apart.
    return *_place(check), state, check.started_at, check.completed_at


def _check_age(check: Check) -> tuple[bool, str, bool, bool]:
    ended_for_good = check.app == ACTIONS and check.state.finished
    return ended_for_good, check.moved_at, check.state.finished, check.timed_out


def _newest_statuses(
    known: Iterable[CommitStatus], listed: Iterable[CommitStatus]
) -> tuple[CommitStatus, ...]:
    statuses = {status.context: status for status in known}
    for status in listed:
        before = statuses.setdefault(status.context, status)
        if (status.moved_at, status.id) >= (before.moved_at, before.id):
            changed = (status.state, status.url) != (before.state, before.url)
            statuses[status.context] = replace(status, changes=before.changes + changed)
    return tuple(statuses.values())


def _without_deleted(hearing: Hearing, told: ToldCi, merged: Reports, listed: Reports) -> Reports:
    """People can delete a run, and its jobs go with it. A status cannot be deleted."""
    if not CI_LISTS.isdisjoint(hearing.snapshot.unread):
        return merged
    places = set(map(_place, listed.checks))
    suites = {each.suite_id for each in listed.checks} | {run.suite_id for run in listed.runs}
    unlisted = [f"check {check.id}" for check in merged.checks if _place(check) not in places]
    unlisted += [f"run {run.id}" for run in merged.runs if run.suite_id not in suites]
    told.unlisted_since = {name: told.unlisted_since.get(name, hearing.now) for name in unlisted}
    gone = {name for name, since in told.unlisted_since.items() if hearing.has_lasted(since, DELETED_AFTER)}
    return replace(
        merged,
        checks=tuple(check for check in merged.checks if f"check {check.id}" not in gone),
        runs=tuple(run for run in merged.runs if f"run {run.id}" not in gone),
    )


def _where_the_lists_agree(hearing: Hearing, reports: Reports) -> Reports:
    """Runs and jobs explain each other, so whichever is ahead of the other's list counts as running."""
    if Resource.WORKFLOW_RUNS in hearing.snapshot.forbidden:
        return reports
    jobs: dict[int | None, list[Check]] = {}
    for check in reports.checks:
        jobs.setdefault(check.suite_id, []).append(check)
    runs = [
        run
        if _is_explained(hearing, run, jobs.pop(run.suite_id, []))
        else replace(run, state=CheckState.RUNNING)
        for run in reports.runs
    ]
    not_ci = {run.suite_id for run in reports.runs if not Scope().is_ci(run)}
    bystanding = {job.name for job in reports.checks if job.suite_id in not_ci}
    unlisted = {suite for suite, checks in jobs.items() if _awaits_its_run(hearing, checks, bystanding)}
    checks = (replace(c, state=CheckState.RUNNING) if c.suite_id in unlisted else c for c in reports.checks)
    return replace(reports, checks=tuple(checks), runs=tuple(runs))


def _awaits_its_run(hearing: Hearing, suite: list[Check], bystanding: set[str]) -> bool:
    """In an outage of that list a failure is still told, unless it looks like one that would not count."""
    if not any(check.app == ACTIONS and check.state.finished for check in suite):
        return False
    suspect = any(check.name in bystanding or check.state is CheckState.CANCELLED for check in suite)
    if suspect and Resource.WORKFLOW_RUNS in hearing.snapshot.unread:
        return True
    return not hearing.believes(f"suite {suite[0].suite_id} has no run")


def _is_explained(hearing: Hearing, run: Run, jobs: list[Check]) -> bool:
    if run.state.finished and any(job.is_retry and "" < run.moved_at < job.started_at for job in jobs):
        return hearing.believes(f"run {run.id} has no new attempt")
    failed = (job for job in jobs if job.state is CheckState.FAILED and not Try(run, job).predates_attempt)
    if run.state is CheckState.FAILED and not any(failed):
        return hearing.believes(f"run {run.id} failed by itself", hearing.options.longest_lag / 3)
    return True
