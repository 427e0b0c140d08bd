"""How far CI has come, in only as much detail as could bring news."""

from typing import NamedTuple

from t3poll.news.ci_results import read_ci
from t3poll.news.ci_scope import Scope
from t3poll.news.snapshot import CheckState, Reports, Resource
from t3poll.news.told import digest


class Progress(NamedTuple):
    unfinished_in: tuple[Resource, ...]  # The lists in which the next result will show.
    outline: str  # It stays the same while jobs only begin or pass, and others go on.


def progress(reports: Reports, scope: Scope) -> Progress:
    ci = read_ci(reports, scope)
    unfinished = ci.unfinished
    lists = {Resource.CHECK_RUNS if each.check or each.run else Resource.STATUSES for each in unfinished}
    # While a job runs, its run has nothing to add.
    if any(each.is_run for each in unfinished) and not any(each.run and each.check for each in unfinished):
        lists.add(Resource.WORKFLOW_RUNS)
    unwell = ci.having(CheckState.FAILED, CheckState.CANCELLED, CheckState.AWAITING_APPROVAL)
    return Progress(tuple(sorted(lists)), digest(*sorted(lists), *sorted(each.mark for each in unwell)))
