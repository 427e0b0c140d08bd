"""How CI and the merge stand, from a snapshot together with what is remembered of its head."""

from dataclasses import dataclass, replace

from t3poll.news.blockers import Blocker, merge_blockers
from t3poll.news.ci_lag import believed_reports
from t3poll.news.ci_results import Ci, Result, read_ci
from t3poll.news.ci_runs import JOBS_LAG
from t3poll.news.ci_scope import Scope
from t3poll.news.hearing import Hearing
from t3poll.news.items import Standing
from t3poll.news.pull_lag import with_known_merge_state
from t3poll.news.snapshot import CI_LISTS, PullState, Reports, Resource, Snapshot, epoch
from t3poll.news.told import Told, ToldCi

OPTIONAL_CHECKS_WAIT = 5 * 60
FIRST_CI_WAIT = 2 * 60


@dataclass(frozen=True, kw_only=True)
class Assessment:
    snapshot: Snapshot
    ci: Ci
    moved: tuple[Result, ...]
    blockers: tuple[Blocker, ...]

    @property
    def standing(self) -> Standing:
        snapshot = self.snapshot
        blockers = tuple(each.text for each in self.blockers) if snapshot.state is PullState.OPEN else None
        return Standing(head=snapshot.head, branch=snapshot.branch, base=snapshot.base, blockers=blockers)


def assess(hearing: Hearing, told: Told) -> Assessment:
    snapshot = hearing.snapshot = with_known_merge_state(hearing.snapshot, told.pull)
    scope = Scope(pull=snapshot.number, required=snapshot.required, ignored=hearing.options.ignore_checks)
    ci = read_ci(believed_reports(hearing, told.ci), scope, hearing.now)
    ci = replace(ci, partial=not {*CI_LISTS, Resource.RULES}.isdisjoint(snapshot.unread))
    if Resource.CHECK_RUNS in snapshot.forbidden and snapshot.github_would_merge:
        # We cannot see other apps' checks, but GitHub says that nothing required is lacking.
        ci = replace(ci, missing=())
    for result in ci.unfinished:
        if result.run and result.run.state.finished:
            hearing.look_again(min(hearing.now + hearing.options.busy_gap, result.run.seen_at + JOBS_LAG))
    moved = _note_movement(hearing, told.ci, ci)
    if _only_optional_checks_linger(hearing, told.ci, ci):
        ci = ci.excusing_the_unfinished()
    blockers = merge_blockers(
        snapshot, ci, ci_expected=told.ci.expected or _first_ci_is_likely(hearing, told.ci)
    )
    return Assessment(snapshot=snapshot, ci=ci, moved=moved, blockers=blockers)


def _note_movement(hearing: Hearing, told: ToldCi, ci: Ci) -> tuple[Result, ...]:
    before = set(told.results)
    moved = tuple(result for result in ci.results if result.mark not in before)
    told.results = [result.mark for result in ci.results]
    if hearing.baseline and not before:
        last = max((epoch(result.moved_at) or hearing.now for result in moved), default=hearing.now)
        told.since = min(hearing.now, max(last, hearing.now - OPTIONAL_CHECKS_WAIT))
    elif moved or len(before) != len(set(told.results)):
        hearing.changed = True
        told.since = hearing.now
    told.progressed |= any(r.state.ran or (r.is_run and r.run and r.run.attempt > 1) for r in moved)
    told.expected = told.expected or ci.has_begun
    return moved


def _first_ci_is_likely(hearing: Hearing, told: ToldCi) -> bool:
    """Where the base has CI, a new pull request's is probably on its way."""
    base_has_ci = any(reports != Reports() for reports in hearing.snapshot.base_reports)
    return base_has_ci and not hearing.has_lasted(told.since, FIRST_CI_WAIT)


def _only_optional_checks_linger(hearing: Hearing, told: ToldCi, ci: Ci) -> bool:
    if not (ci.unfinished and ci.required_have_passed):
        return False
    if all(result.origin in told.excused for result in ci.unfinished):
        return True
    return hearing.has_lasted(told.since, OPTIONAL_CHECKS_WAIT)
