"""When CI wakes: for failures, for its verdict, and when it cannot finish."""

from t3poll.news.assessment import Assessment
from t3poll.news.ci_failures import (
    ci_subject,
    failures_to_tell,
    is_looping,
    judge_base,
    still_running,
    tell_failures,
)
from t3poll.news.ci_results import Ci, Result, without_explained_runs
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.quoting import quoted, quoted_list
from t3poll.news.snapshot import CheckState, Resource, epoch
from t3poll.news.told import Streak, Told, ToldCi
from t3poll.support.text import counted

UNREPORTED_LIMIT = 15 * 60
STALLED_LIMIT = 2 * 3600
# Of the interval: 4.5 s and 15 s by default.
_HOLDS_FOR = 0.075
_LISTED_WITHIN = 0.25


def judge_ci(hearing: Hearing, told: Told, assessment: Assessment) -> None:
    ci, conflicted, already = assessment.ci, told.merge.conflicted, len(hearing.news)
    # A conflict starts no workflows, so what has finished is not all of CI.
    closing = ci.complete and not conflicted and is_verdict_due(told.ci, ci)
    closing = closing and _has_held(hearing, told.ci, ci)

    failures = failures_to_tell(hearing, told.ci, ci, closing=closing)
    if failures:
        summary = closing and len(failures) < len(ci.failures)
        tell_failures(hearing, told, ci, failures, summary=summary)
        more_to_come = still_running(ci) or ci.missing or ci.partial
        told.ci.verdict_owed = True
        if not (summary or more_to_come or hearing.options.mutes(Label.CI_FAILED)):
            _note_verdict(told.ci, ci)
            closing = False
    if closing:
        _tell_verdict(hearing, told, ci)
    if ci.lets_it_merge and not is_verdict_due(told.ci, ci):
        told.streak, told.ci.in_streak = Streak(), False
    if ci.complete and ci.verdict == told.ci.verdict and not is_verdict_due(told.ci, ci):
        hearing.still_true.add(ci_subject(hearing.snapshot, "verdict", told.ci.verdicts))
    judge_base(hearing, told.ci, ci)
    _judge_blocks(hearing, told.ci, ci, conflicted=conflicted)

    if (moved := assessment.moved) and len(hearing.news) == already:
        changes = ", ".join(f"{quoted(result.name)} {result.state}" for result in moved[:3])
        more = f" and {len(moved) - 3} more" if len(moved) > 3 else ""
        hearing.keep_quiet(f"CI moved ({changes}{more})", _why_no_verdict(told.ci, ci, conflicted=conflicted))


def is_about_to_pass(hearing: Hearing, told: Told, ci: Ci) -> bool:
    """Until that holds on a second read, no other wake could say where the merge stands."""
    conflicted = told.merge.conflicted or hearing.snapshot.mergeable is False
    if conflicted or hearing.hurried or ci.verdict != "passed":
        return False
    return is_verdict_due(told.ci, ci) and not _has_held(hearing, told.ci, ci)


def _has_held(hearing: Hearing, told: ToldCi, ci: Ci) -> bool:
    """A workflow run says itself that it is over. After any other result, a next stage may be on its way."""
    last = max(ci.results, key=lambda result: result.moved_at, default=None)
    if hearing.baseline or not (last and last.run):
        return hearing.has_settled(told.since)
    began = min(told.since, *(epoch(result.run.started_at) for result in ci.results if result.run))
    # A quick workflow can be over before the rest of a push's CI is listed.
    all_listed_in = began + hearing.options.interval * _LISTED_WITHIN - told.since
    return hearing.has_lasted(told.since, max(1, hearing.options.interval * _HOLDS_FOR, all_listed_in))


def is_ci_coming(hearing: Hearing, told: Told, ci: Ci) -> bool:
    """Whether CI has more to say about this head. Ask after `judge_ci`."""
    if ci.unfinished or ci.partial or hearing.ci_awaited:
        return True
    if told.merge.conflicted:
        return False
    if ci.has_begun:
        return ci.complete and is_verdict_due(told.ci, ci)
    # A pull request's first CI can take a moment to be listed.
    return not (told.ci.expected or hearing.has_lasted(told.ci.since, hearing.options.longest_lag))


def is_verdict_due(told: ToldCi, ci: Ci) -> bool:
    """On one head, a verdict is told again only if something really ran since."""
    ran = _ran_since_verdict(told, ci)
    # What runs on every reply, or was not waited for, is news only if it changes the verdict.
    expected = [r for r in ran if not (r.incidental or r.gate or r.origin in told.excused)]
    return told.verdict_owed or bool(expected) or (bool(ran) and ci.verdict != told.verdict)


def _ran_since_verdict(told: ToldCi, ci: Ci) -> list[Result]:
    covered = set(told.covered)
    return [
        result
        for result in ci.results
        if result.state.ran
        and covered.isdisjoint((result.mark, result.origin))
        and not (result.state.well and "" < result.moved_at <= told.covered_until)
        and not (result.state.well and _is_of_a_cancelled_run(result))
    ]


def _is_of_a_cancelled_run(result: Result) -> bool:
    """It replaces nothing. A re-run's job does, even if the rest is then cancelled."""
    return bool(result.run and result.run.state is CheckState.CANCELLED and result.run.attempt == 1)


def _note_verdict(told: ToldCi, ci: Ci) -> None:
    ran = _ran_since_verdict(told, ci)
    # The jobs of a run that has ended can be listed late, and are then nothing new.
    ended_runs = {r.origin for r in (*ran, *ci.unfinished) if r.run and r.run.state.finished}
    told.covered = sorted({*told.covered, *ended_runs, *(r.mark for r in ci.results if r.state.ran)})
    told.excused = sorted({result.origin for result in ci.excused})
    told.verdict, told.verdict_owed = ci.verdict, False
    told.verdicts += 1


def _tell_verdict(hearing: Hearing, told: Told, ci: Ci) -> None:
    _note_verdict(told.ci, ci)
    label = Label.CI_PASSED if ci.verdict == "passed" else Label.CI_FINISHED
    text = f"{label}: {_describe(ci)}"
    if Resource.CHECK_RUNS in hearing.snapshot.forbidden:
        text += " This token cannot see other apps' checks."
    hearing.tell(
        News(
            label=label,
            text=text,
            url=f"{hearing.snapshot.url}/checks",
            subject=ci_subject(hearing.snapshot, "verdict", told.ci.verdicts),
            wakes=ci.lets_it_merge or not (ci.failures and is_looping(told.streak)),
            fleeting=True,
        )
    )


def _describe(ci: Ci) -> str:
    tally = ", ".join(f"{count} {state}" for state, count in ci.tally.items())
    if ci.verdict == "skipped":
        sentences = [f"nothing ran ({tally or 'all skipped'})."]
    else:
        runs = {result.origin for result in (*ci.results, *ci.stuck)}
        sentences = [f"{tally or counted(len(runs), 'workflow run')}."]
    named = {
        "Failed": ci.failures,
        "Cancelled": ci.having(CheckState.CANCELLED),
        "Still pending, and not required": without_explained_runs(ci.excused),
        "Left unfinished in a run that has ended": ci.stuck,
    }
    sentences += [
        f"{what}: {quoted_list([r.name for r in which])}." for what, which in named.items() if which
    ]
    if ci.verdict != "passed" and ci.required_have_passed:
        sentences.append("No required check has failed.")
    return " ".join(sentences)


def _judge_blocks(hearing: Hearing, told: ToldCi, ci: Ci, *, conflicted: bool) -> None:
    blocks = _blocks(told, ci, conflicted=conflicted)
    # A run that comes and skips everything does not make an old block a new one.
    if told.progressed:
        told.blocked = [cause for cause in told.blocked if cause in blocks and cause != "stalled"]
        told.progressed = False
    unreported = (ci.missing or not ci.has_begun) and not ci.having(CheckState.RUNNING)
    if unreported and (conflicted or "approval" in blocks):
        told.since = hearing.now  # Either explains why checks do not report. Their time starts afterwards.

    for cause, text in blocks.items():
        subject = ci_subject(hearing.snapshot, "blocked", cause)
        hearing.still_true.add(subject)
        if cause not in told.blocked and _block_has_lasted(hearing, told, ci, cause):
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
    hearing.ci_awaited = not blocks.keys() <= set(told.blocked)


def _blocks(told: ToldCi, ci: Ci, *, conflicted: bool) -> dict[str, str]:
    """Each reason why CI may never finish."""
    waiting = [result.name for result in ci.having(CheckState.AWAITING_APPROVAL)]
    running = [result.name for result in ci.having(CheckState.RUNNING)]
    blocks = {"approval": f"waiting for a maintainer's approval: {quoted_list(waiting)}"} if waiting else {}
    if ci.partial:
        return blocks
    if running:
        blocks["stalled"] = f"nothing has moved for 2 hours: {quoted_list(running)}"
    elif conflicted or waiting:
        pass
    elif ci.missing:
        blocks["required"] = f"required, and unreported: {quoted_list(ci.missing)}"
    elif told.expected and not ci.has_begun:
        blocks["absent"] = "no CI has started on this commit, and an earlier one had some"
    return blocks


def _block_has_lasted(hearing: Hearing, told: ToldCi, ci: Ci, cause: str) -> bool:
    if cause != "approval":
        return hearing.has_lasted(told.since, STALLED_LIMIT if cause == "stalled" else UNREPORTED_LIMIT)
    # A job with an environment waits for a moment even where nobody has to approve it.
    unapproved = any(result.run and result.run.unapproved for result in ci.unfinished)
    return unapproved or hearing.believes("a job awaits approval", hearing.options.interval)


def _why_no_verdict(told: ToldCi, ci: Ci, *, conflicted: bool) -> str:
    if told.later_failures_since is not None:
        return "later failures wait for the end of CI, 5 minutes at most"
    if ci.unfinished:
        return f"{counted(len(ci.unfinished), 'check')} unfinished"
    if ci.missing:
        return f"required checks have not reported ({quoted_list(ci.missing)})"
    if ci.partial:
        return "a list could not be read, so there is no verdict"
    if conflicted:
        return "a conflict keeps workflows from starting, so there is no verdict"
    if not ci.has_begun:
        return "a gate is not CI"
    if is_verdict_due(told, ci):
        return "a verdict must hold on a second read"
    return "nothing that bears on the verdict has run since it was told"
