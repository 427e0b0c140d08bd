"""When a failure wakes, and what comes with it."""

from collections.abc import Container, Sequence
from dataclasses import replace

from t3poll.news.ci_results import Ci, Result, read_ci, run_attempt
from t3poll.news.ci_runs import Try
from t3poll.news.ci_scope import Scope
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.quoting import quoted, quoted_list
from t3poll.news.snapshot import CheckState, Snapshot
from t3poll.news.told import Streak, Told, ToldCi
from t3poll.support.text import counted

LATER_FAILURES_WAIT = 5 * 60
STREAK_NAMED_FROM = 3
STREAK_LIMIT = 10


def ci_subject(snapshot: Snapshot, *parts: object) -> str:
    return ":".join(map(str, ("ci", snapshot.head[:12], *parts)))


def is_looping(streak: Streak) -> bool:
    return streak.unattended > STREAK_LIMIT


def failures_to_tell(hearing: Hearing, told: ToldCi, ci: Ci, *, closing: bool) -> list[Result]:
    """The first wakes at once. Later ones wait for the end of CI, so that a storm costs two turns."""
    known = set(told.failures)
    standing: list[Result] = []
    untold: list[Result] = []
    for result in ci.failures:
        # A run's failure can show before its job's. That is one failure.
        attempts = {result.attempt, run_attempt(result.run)} if result.run else {result.attempt}
        hearing.still_true.update(ci_subject(hearing.snapshot, "failure", each) for each in attempts)
        (untold if known.isdisjoint(attempts) else standing).append(result)

    graver = any(map(ci.is_needed, untold)) and not any(map(ci.is_needed, standing))
    if untold and standing and told.verdict_owed and not (closing or graver or hearing.hurried):
        if told.later_failures_since is None:
            told.later_failures_since = hearing.now
        if not hearing.has_lasted(told.later_failures_since, LATER_FAILURES_WAIT):
            return []
    told.later_failures_since = None
    told.failures += [result.attempt for result in untold]
    return untold


def tell_failures(hearing: Hearing, told: Told, ci: Ci, failures: list[Result], *, summary: bool) -> None:
    """With `summary` they come under the verdict, after an earlier failure."""
    if any(map(ci.is_needed, failures)):
        _count_head(hearing, told)
    on_base = failing_on_base(hearing.snapshot, failures)
    told.ci.failing_on_base |= on_base
    label = Label.CI_FINISHED if summary else Label.CI_FAILED
    for result in failures:
        sentences = _describe(hearing.snapshot, ci, result, label, on_base)
        if result is failures[-1] and not summary:
            sentences += [_streak(told), _what_is_left(ci)]
        news = _failure_news(hearing.snapshot, result, label, sentences)
        hearing.tell(replace(news, wakes=not is_looping(told.streak)))


def reworded(snapshot: Snapshot, told: Told, ci: Ci, unsent: Sequence[News]) -> list[News]:
    """Failures that still wait to be sent, without what was only so when they happened."""
    failures = {ci_subject(snapshot, "failure", result.attempt): result for result in ci.failures}
    waiting = [(news, failures[news.subject]) for news in unsent if news.subject in failures]
    on_base = failing_on_base(snapshot, [result for _, result in waiting])
    found = []
    for news, result in waiting:
        sentences = _describe(snapshot, ci, result, news.label, on_base)
        sentences += [_streak(told)] if news is waiting[-1][0] else []
        found.append(replace(news, text=" ".join(filter(None, sentences))))
    return found


def standing_failures(snapshot: Snapshot, ci: Ci) -> list[News]:
    """All of them, told before or not."""
    on_base = failing_on_base(snapshot, ci.failures)
    return [
        _failure_news(
            snapshot, result, Label.CI_FAILED, _describe(snapshot, ci, result, Label.CI_FAILED, on_base)
        )
        for result in ci.failures
    ]


def _failure_news(snapshot: Snapshot, result: Result, label: Label, sentences: Sequence[str]) -> News:
    subject = ci_subject(snapshot, "failure", result.attempt)
    text = " ".join(filter(None, sentences))
    return News(label=label, text=text, url=result.url, subject=subject, fleeting=True)


def still_running(ci: Ci) -> list[Result]:
    """A run and its last job end a moment apart, and whichever is second has nothing to add."""
    with_jobs = {result.run.id for result in ci.results if result.run and result.check}
    return [
        result
        for result in ci.unfinished
        if not result.run
        or result.state is CheckState.AWAITING_APPROVAL
        or not (result.run.id in with_jobs if result.is_run else result.run.state.finished)
    ]


def failing_on_base(snapshot: Snapshot, failures: list[Result]) -> dict[str, str]:
    """Which of these jobs fail on the tip of the base, and when they did."""
    there = _on_base(snapshot, failures)
    return {job: result.moved_at for job, result in there.items() if result.state is CheckState.FAILED}


def judge_base(hearing: Hearing, told: ToldCi, ci: Ci) -> None:
    failing = {result.job: result.name for result in ci.failures}
    if ci.complete:
        told.failing_on_base = {job: at for job, at in told.failing_on_base.items() if job in failing}
    awaited = _on_base(hearing.snapshot, [r for r in ci.failures if r.job in told.failing_on_base])
    # A pass from before the failure is a lagging answer.
    recovered = [
        job
        for job, result in awaited.items()
        if result.state is CheckState.PASSED and result.moved_at >= told.failing_on_base[job]
    ]
    subject = ci_subject(hearing.snapshot, "base")
    if recovered and all(result.state.finished for result in awaited.values()):
        told.failing_on_base = {job: at for job, at in told.failing_on_base.items() if job not in recovered}
        told.recovered_on_base += recovered
        names, verb = quoted_list([failing[job] for job in recovered]), "pass" if recovered[1:] else "passes"
        text = (
            f"Base recovered: {names} {verb} on {quoted(hearing.snapshot.base)} again. "
            "An update from there may mend it here."
        )
        hearing.tell(News(label=Label.BASE_RECOVERED, text=text, subject=subject, fleeting=True))
    mended = [result for result in ci.failures if result.job in told.recovered_on_base]
    if mended and not failing_on_base(hearing.snapshot, mended):
        hearing.still_true.add(subject)


def _on_base(snapshot: Snapshot, results: list[Result]) -> dict[str, Result]:
    """The latest that is known there of each of these jobs."""
    found: dict[str, Result] = {}
    for reports in reversed(snapshot.base_reports if results else ()):
        base = read_ci(reports, Scope())
        by_job = {result.job: result for result in (*base.results, *base.failures)}
        # One whose run is not listed is known by its name alone.
        by_name = {(r.check.app, r.check.name): r for r in base.results if r.check and not r.run}
        for result in results:
            check = result.check
            there = by_job.get(result.job) or (by_name.get((check.app, check.name)) if check else None)
            if there and (there.state.ran or result.job not in found):
                found[result.job] = there
    return found


def _count_head(hearing: Hearing, told: Told) -> None:
    if told.ci.in_streak:
        return
    told.ci.in_streak = True
    was_looping = is_looping(told.streak)
    told.streak.heads += 1
    told.streak.unattended += 1
    if is_looping(told.streak) and not was_looping:
        text = (
            f"Watch problem: {STREAK_LIMIT} pushes have not made CI pass, so ask a person. Failures now ride "
            "along with other wakes, until CI passes or a person writes."
        )
        hearing.tell(News(label=Label.WATCH_PROBLEM, text=text, subject="failing heads"))


def _particulars(result: Result) -> list[str]:
    check, run = result.check, result.run
    found = [quoted(result.name)]
    if (reporter := check or run) and reporter.timed_out:
        found.append("timed out")
    if check and check.needs_action:
        found.append("which asks for an action")
    if check and check.failed_step:
        found.append(f"at step {quoted(check.failed_step)}")
    if run and run.attempt > 1 and not (check and Try(run, check).predates_attempt):
        found.append(f"on attempt {run.attempt}")
    return found


def _describe(snapshot: Snapshot, ci: Ci, result: Result, label: Label, on_base: Container[str]) -> list[str]:
    opening = "CI failed" if label is Label.CI_FAILED else "Also failed"
    sentences = [f"{opening}: {', '.join(_particulars(result))}."]
    if not ci.is_needed(result):
        sentences.append(
            f"It is not required{', though a required check may depend on it' if ci.missing else ''}."
        )
    if result.job in on_base:
        sentences.append(f"It fails on {quoted(snapshot.base)} too.")
    return sentences


def _streak(told: Told) -> str:
    named = told.ci.in_streak and told.streak.heads >= STREAK_NAMED_FROM
    return f"CI has failed on {told.streak.heads} heads in a row." if named else ""


def _what_is_left(ci: Ci) -> str:
    if running := len(still_running(ci)) + len(ci.excused):
        return f"{counted(running, 'check')} {'is' if running == 1 else 'are'} still running."
    if missing := len(ci.missing):
        return f"{counted(missing, 'required check')} {'has' if missing == 1 else 'have'} yet to report."
    failed = {result.origin for result in ci.failures}
    return (
        "" if ci.partial or any(r.origin not in failed for r in ci.unfinished) else "Nothing else is running."
    )
