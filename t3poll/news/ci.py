"""When CI wakes: a cycle's first failure, its verdict, and a CI that cannot finish."""

from t3poll.news.ci_results import Ci, Result, run_attempt
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.quoting import quoted, quoted_list
from t3poll.news.snapshot import CHECK_RUNS, State
from t3poll.news.told import ToldCi
from t3poll.support.text import counted

LATER_FAILURES_WAIT = 5 * 60
UNREPORTED_LIMIT = 15 * 60
STALLED_LIMIT = 2 * 3600


def judge_ci(hearing: Hearing, told: ToldCi, ci: Ci, *, conflicted: bool) -> None:
    if _may_be_lagging(hearing, told, ci):
        hearing.standing.update(told.standing)
        return
    moved = _note_movement(hearing, told, ci)
    already = len(hearing.news)
    finished = ci.complete and not conflicted
    closing = finished and not told.cycle_closed and hearing.has_settled(told.since)

    _judge_failures(hearing, told, ci, closing=closing)
    if closing:
        _close_cycle(hearing, told, ci)
    if ci.complete:
        hearing.standing.add(_subject(hearing, "verdict", told.cycle))
    _judge_blocks(hearing, told, ci, conflicted=conflicted)
    told.standing = sorted(subject for subject in hearing.standing if subject.startswith(_subject(hearing)))

    if moved and len(hearing.news) == already:
        changes = ", ".join(f"{quoted(result.name)} {result.state}" for result in moved[:3])
        more = f" and {len(moved) - 3} more" if len(moved) > 3 else ""
        hearing.keep_quiet(f"CI moved ({changes}{more})", _why_no_verdict(told, ci, conflicted=conflicted))


def _subject(hearing: Hearing, *parts: object) -> str:
    return ":".join(map(str, ("ci", hearing.snapshot.head[:12], *parts)))


def _may_be_lagging(hearing: Hearing, told: ToldCi, ci: Ci) -> bool:
    """Results vanish, and jobs start again, only with a new attempt of a run. Else wait a poll to be sure."""
    known = [(result, told.results[result.key]) for result in ci.results if result.key in told.results]
    went_back = len(known) < len(told.results) or any(
        result.run and State(state).finished and not result.state.finished for result, (_, state) in known
    )
    if went_back and not any(result.is_run and result.attempt != attempt for result, (attempt, _) in known):
        if told.doubted_since is None:
            told.doubted_since = hearing.now
        if not hearing.has_settled(told.doubted_since):
            return True
    told.doubted_since = None
    return False


def _note_movement(hearing: Hearing, told: ToldCi, ci: Ci) -> list[Result]:
    moved = [r for r in ci.results if told.results.get(r.key) != [r.attempt, r.state]]
    if moved or len(told.results) != len(ci.results):
        hearing.changed = True
        told.since = hearing.now
        told.blocked = [cause for cause in told.blocked if cause != "stalled"]
    rerun = any(_is_rerun(result, told) for result in moved)
    fresh = [result for result in moved if not _explains_told_failure(result, told)]
    if rerun or (told.cycle_closed and fresh):
        told.cycle += 1
        told.cycle_failed = told.cycle_closed = told.summary_needless = False
        told.blocked = []
    elif any(not r.is_run and r.state is not State.SKIPPED for r in fresh):
        told.summary_needless = False
    told.results = {result.key: [result.attempt, result.state] for result in ci.results}
    told.expected = told.expected or bool(ci.results)
    return moved


def _is_rerun(result: Result, told: ToldCi) -> bool:
    if result.key not in told.results:
        return False
    attempt, state = told.results[result.key]
    if result.is_run and attempt != result.attempt:
        return True
    return State(state).finished and (attempt != result.attempt or not result.state.finished)


def _explains_told_failure(result: Result, told: ToldCi) -> bool:
    """A run's failure can show before its job's. That is one failure."""
    return result.state is State.FAILED and bool(result.run and run_attempt(result.run) in told.failures)


def _judge_failures(hearing: Hearing, told: ToldCi, ci: Ci, *, closing: bool) -> None:
    failing = {result.attempt for result in ci.results if result.state is State.FAILED}
    hearing.standing.update(_subject(hearing, "failure", attempt) for attempt in failing)
    known = failing.intersection(told.failures)
    known.update(r.attempt for r in ci.failures if _explains_told_failure(r, told))
    untold = [result for result in ci.failures if result.attempt not in known]

    if untold and told.cycle_failed and not closing:
        if told.later_failures_since is None:
            told.later_failures_since = hearing.now
        if not hearing.has_lasted(told.later_failures_since, LATER_FAILURES_WAIT):
            told.failures = sorted(known)
            return
    told.later_failures_since = None
    told.failures = sorted(known.union(result.attempt for result in untold))
    if not untold:
        return

    with_summary = closing and told.cycle_failed
    # A run and its last job end a moment apart, and whichever is second has nothing to add.
    failed_runs = {result.run.id for result in ci.failures if result.run}
    left = [
        result
        for result in ci.unfinished
        if not (result.run and result.run.id in failed_runs and (result.is_run or result.run.state.finished))
    ]
    for result in untold:
        step = (
            f", at step {quoted(result.check.failed_step)}"
            if result.check and result.check.failed_step
            else ""
        )
        tail = "" if with_summary or result is not untold[-1] else _still_open(len(left), len(ci.missing))
        hearing.tell(
            News(
                label=Label.CI_FINISHED if with_summary else Label.CI_FAILED,
                text=f"{'Also failed' if with_summary else 'CI failed'}: {quoted(result.name)}{step}.{tail}",
                url=result.url,
                subject=_subject(hearing, "failure", result.attempt),
                fleeting=True,
            )
        )
    told.cycle_failed = True
    told.summary_needless = not (with_summary or left or ci.missing or hearing.options.mutes(Label.CI_FAILED))


def _still_open(running: int, missing: int) -> str:
    if running:
        return f" {counted(running, 'check')} {'is' if running == 1 else 'are'} still running."
    if missing:
        return f" {counted(missing, 'required check')} {'has' if missing == 1 else 'have'} yet to report."
    return " Nothing else is running."


def _close_cycle(hearing: Hearing, told: ToldCi, ci: Ci) -> None:
    told.cycle_closed = True
    if told.summary_needless and ci.failures:
        hearing.keep_quiet("CI ended", "the failure that was told left nothing else running")
        return
    label = Label.CI_PASSED if ci.all_well else Label.CI_FINISHED
    tally = ", ".join(f"{count} {state}" for state, count in ci.tally.items())
    text = f"{label}: {tally or counted(len(ci.results), 'workflow run')}."
    for state in (State.FAILED, State.CANCELLED):
        if names := [result.name for result in ci.having(state)]:
            text += f" {state.capitalize()}: {quoted_list(names)}."
    if CHECK_RUNS in hearing.snapshot.forbidden:
        text += " This token cannot see other apps' checks."
    hearing.tell(
        News(
            label=label,
            text=text,
            url=f"{hearing.snapshot.url}/checks",
            subject=_subject(hearing, "verdict", told.cycle),
            fleeting=True,
        )
    )


def _judge_blocks(hearing: Hearing, told: ToldCi, ci: Ci, *, conflicted: bool) -> None:
    waiting = [result.name for result in ci.having(State.AWAITING_APPROVAL)]
    running = [result.name for result in ci.having(State.RUNNING)]
    blocks: dict[str, tuple[float, str]] = {}
    if waiting:
        blocks["approval"] = (0, f"waiting for a maintainer's approval: {quoted_list(waiting)}")
    if running:
        blocks["stalled"] = (STALLED_LIMIT, f"nothing has moved for 2 hours: {quoted_list(running)}")
    elif conflicted or waiting:
        # Either one explains why checks do not report. Their time starts once it is gone.
        if not ci.complete:
            told.since = hearing.now
    elif ci.missing:
        blocks["required"] = (UNREPORTED_LIMIT, f"required, and unreported: {quoted_list(ci.missing)}")
    elif told.expected and not ci.results:
        blocks["absent"] = (UNREPORTED_LIMIT, "no CI has started on this commit, and an earlier one had some")

    for cause, (patience, text) in blocks.items():
        subject = _subject(hearing, "blocked", cause)
        hearing.standing.add(subject)
        if cause not in told.blocked and hearing.has_lasted(told.since, patience):
            told.blocked.append(cause)
            url = f"{hearing.snapshot.url}/checks"
            hearing.tell(
                News(
                    label=Label.CI_BLOCKED,
                    text=f"CI blocked: {text}.",
                    url=url,
                    subject=subject,
                    fleeting=True,
                )
            )
    told.blocked = [cause for cause in told.blocked if cause in blocks]
    hearing.ci_awaited = len(told.blocked) < len(blocks)


def _why_no_verdict(told: ToldCi, ci: Ci, *, conflicted: bool) -> str:
    if told.later_failures_since is not None:
        return "later failures wait for the end of CI, 5 minutes at most"
    if ci.unfinished:
        return f"{counted(len(ci.unfinished), 'check')} unfinished"
    if ci.missing:
        return f"required checks have not reported ({quoted_list(ci.missing)})"
    if conflicted:
        return "a conflict keeps workflows from starting, so there is no verdict"
    return "it was told already" if told.cycle_closed else "a verdict must hold on the next poll"
