"""What replaces what, among the runs of one workflow on one commit.

A failure is forgiven only by a later result of that job that really ran. A skipped or cancelled run
replaces nothing, and a run under way only defers the results of those before it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from t3poll.news.snapshot import Check, CheckState, Run, epoch

# For how long a run that has ended is taken to be ahead of the list of its jobs.
JOBS_LAG = 4 * 60
_MOMENT = 5  # Within which one event can end several jobs.
# Where none of a job's tries came to a result that counts, the first of these speaks for it.
_WEAK_STATES = (CheckState.FAILED, CheckState.PASSED, CheckState.NEUTRAL, CheckState.CANCELLED)
# A matrix or a called workflow that never began is listed once, under the start of its jobs' names.
_EXPANSION = re.compile(r" ?(?:\(|/ |\$\{\{).*", re.DOTALL)


class Try(NamedTuple):
    run: Run
    job: Check

    @property
    def predates_attempt(self) -> bool:
        return self.run.attempt > 1 and "" < self.job.completed_at < self.run.started_at


class Series:
    """The runs that can stand in for each other, oldest first. A re-run makes its run the newest."""

    def __init__(self, runs: Sequence[Run], jobs: Mapping[int, Sequence[Check]], now: float) -> None:
        self._jobs = jobs
        self._now = now
        self.runs = sorted(map(self._as_meant, runs), key=lambda run: (run.started_at, run.attempt, run.id))
        self._place = {run.id: place for place, run in enumerate(self.runs)}
        self._live = [run for run in self.runs if not (run.state.finished or run.unapproved)]
        self._whole = [run for run in self.runs if self._ran_to_its_end(run)]
        self._first_cancellation = {run.id: self._when_cancelled(run) for run in self.runs}
        self._needless = {job.id for run in self.runs for job in self._needlessly_cancelled(run)}

    def current_jobs(self) -> Iterator[Try]:
        """For each job the try that speaks for it, unless that is deferred."""
        tries: dict[tuple[str, int], list[Try]] = {}
        for run in self.runs:
            for job in self._jobs[run.id]:
                if job.id not in self._needless:
                    tries.setdefault((job.name, job.twin), []).append(Try(run, job))
        for chosen in map(self._choose, tries.values()):
            if chosen.job.state is CheckState.SKIPPED:
                if not self._whole or chosen.run is self._whole[-1] or chosen.run in self._live:
                    yield chosen
            elif chosen.job.state.well or not chosen.job.state.finished:
                yield chosen
            elif chosen.predates_attempt and chosen.run.state.well and self._is_fresh(chosen.run):
                yield Try(chosen.run, replace(chosen.job, state=CheckState.RUNNING))
            elif not self._is_deferred(chosen):
                yield chosen

    def own_state(self, run: Run) -> CheckState | None:
        """What a run says that its jobs do not, and that no other run has overtaken."""
        jobs, newer = self._jobs[run.id], self.runs[self._place[run.id] + 1 :]
        if not (run.state.finished or run.unapproved):
            return None if any(self._did_all_of(other, run) for other in newer) else run.state
        if run.state.well:
            if jobs:
                return None
            hides_its_jobs = run.state.ran and any(self._jobs[other.id] for other in self.runs)
            return CheckState.RUNNING if hides_its_jobs and self._is_fresh(run) else run.state
        if any(job.state in (CheckState.FAILED, run.state) for job in jobs):
            return None
        # Of two duplicates, either can be the one that is cancelled.
        rivals = self.runs if run.state is CheckState.CANCELLED else newer
        return None if any(other in self._live or other in self._whole for other in rivals) else run.state

    def is_stuck(self, attempt: Try) -> bool:
        return attempt.run.state.finished and not (attempt.job.state.finished or self._is_fresh(attempt.run))

    def _choose(self, tries: list[Try]) -> Try:
        counting = [place for place, each in enumerate(tries) if self._counts(each)]
        uncancelled = [place for place in counting if tries[place].run.state is not CheckState.CANCELLED]
        # Of two duplicates the newer can be the one that is cancelled, so its failure goes by time.
        since = max((tries[place].job.completed_at for place in uncancelled), default="")
        later = [place for place in counting if tries[place].job.completed_at > since]
        decided = max(uncancelled + later or counting, default=-1)
        for each in reversed(tries[decided + 1 :]):
            if not (each.job.state.finished or self.is_stuck(each)):
                return each
        if decided >= 0:
            return tries[decided]
        weak = (each for state in _WEAK_STATES for each in reversed(tries) if each.job.state is state)
        return next(weak, tries[-1])

    def _counts(self, attempt: Try) -> bool:
        run, job = attempt
        if run.state is not CheckState.CANCELLED or attempt.predates_attempt:
            return job.state.ran
        # A cancellation can itself make jobs fail. A failure from before it is a real one.
        failed_at = epoch(job.completed_at) if job.state is CheckState.FAILED else 0
        came_first = _had_begun(job) and failed_at <= self._first_cancellation[run.id]
        return failed_at > 0 and (came_first or failed_at <= epoch(run.moved_at) - _MOMENT)

    def _is_deferred(self, attempt: Try) -> bool:
        if attempt.run.state is CheckState.CANCELLED or not self._counts(attempt):
            return any(run is not attempt.run or attempt.predates_attempt for run in self._live)
        earliest = self._place[attempt.run.id] + (not attempt.predates_attempt)
        return any(self._place[run.id] >= earliest for run in self._live)

    def _needlessly_cancelled(self, run: Run) -> list[Check]:
        """The cancelled jobs that another run has shown not to be needed."""
        cancelled = [job for job in self._jobs[run.id] if job.state is CheckState.CANCELLED]
        others = [other for other in self._whole if other is not run]
        if not (cancelled and others):
            return []
        jobs = self._jobs[others[-1].id]
        skipped = tuple({_stem(job) for job in jobs if job.state is CheckState.SKIPPED})
        stems = {_stem(job) for job in cancelled}
        redone = {stem for stem in stems if any(job.state.ran and job.name.startswith(stem) for job in jobs)}
        # A run that a label starts can cancel the tests and then skip them. One that does the cancelled
        # work again skips only what would have been skipped anyway.
        return [
            job
            for job in cancelled
            if (redone and not _had_begun(job)) or (_stem(job) in redone and not job.name.startswith(skipped))
        ]

    def _did_all_of(self, newer: Run, older: Run) -> bool:
        jobs = self._jobs[newer.id]
        done = {job.name for job in jobs}
        return (
            newer in self._whole
            and all(job.state.ran for job in jobs)
            and all(job.name in done for job in self._jobs[older.id])
        )

    def _ran_to_its_end(self, run: Run) -> bool:
        if any(self._jobs[other.id] for other in self.runs):
            return run.state.ran and any(job.state.ran for job in self._jobs[run.id])
        return run.state.ran

    def _as_meant(self, run: Run) -> Run:
        """GitHub calls a run cancelled when one of its jobs timed out."""
        jobs = (job for job in self._jobs[run.id] if not Try(run, job).predates_attempt)
        timed_out = run.state is CheckState.CANCELLED and any(job.timed_out for job in jobs)
        return replace(run, state=CheckState.FAILED) if timed_out else run

    def _when_cancelled(self, run: Run) -> float:
        ends = [epoch(job.completed_at) for job in self._jobs[run.id] if job.state is CheckState.CANCELLED]
        return min(ends, default=0.0)

    def _is_fresh(self, run: Run) -> bool:
        return self._now < run.seen_at + JOBS_LAG


def _stem(job: Check) -> str:
    return _EXPANSION.sub("", job.name)


def _had_begun(job: Check) -> bool:
    return not job.started_at or epoch(job.completed_at) - epoch(job.started_at) > 1
