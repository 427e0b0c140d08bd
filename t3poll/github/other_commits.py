"""CI on the commits that can explain a pull request's trouble: its base's tip, and the merge queue's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from t3poll.github import commit_ci, models
from t3poll.github.client import Client
from t3poll.github.pages import Listing, Pages, Source
from t3poll.github.reference import PullRef, Repository
from t3poll.news.snapshot import MergeFacts, Reports, Resource
from t3poll.support import clock
from t3poll.support.errors import T3pollError

# A base's tip also collects a run for every comment and schedule in the repository.
_MOST_PAGES = 5

Read = Callable[[Source[Any]], Listing[Any]]


def branch_source(repository: Repository, name: str) -> Source[models.Branch]:
    return Source(f"{repository.path}/branches/{quote(name)}", models.Branch, listed=False, optional=True)


def read_base(client: Client, repository: Repository, name: str, *, fresh_for: float) -> tuple[Reports, ...]:
    """One read serves every pull request into it. What cannot be read shows nothing."""
    pages, branch = Pages(client), branch_source(repository, name)
    key = f"{client.account} read the tip of {branch.path}"
    with client.one_at_a_time(key), suppress(T3pollError):
        read_at, outcome = client.stores.cached(key) or ("0", "")
        if 0 <= clock.now() - float(read_at) < fresh_for:
            if not outcome:
                return ()
            return _read_tip(
                pages, repository, branch, lambda source: pages.stored(source) or pages.read(source)
            )
        client.stores.remember(key, str(clock.now()), "")
        found = _read_tip(pages, repository, branch, pages.read)
        client.stores.remember(key, str(clock.now()), "whole")
        return found
    return ()


def read_queue_commit(client: Client, reference: PullRef, facts: MergeFacts) -> Reports:
    """It is read once for each removal."""
    pages = Pages(client)

    def read(source: Source[Any]) -> Listing[Any]:
        return pages.read(replace(source, depends_on=facts.last_removal))

    with suppress(T3pollError):
        sha = facts.removal_commit
        if not sha and "check" in facts.removal_reason.lower():
            runs = read(
                replace(commit_ci.runs_source(reference.repository, "event=merge_group"), most_pages=1)
            )
            sha = next(
                (run.head_sha for run in runs if f"/pr-{reference.number}-" in (run.head_branch or "")), ""
            )
        if sha:
            return _read_commit(pages, reference.repository, sha, read)
    return Reports()


def _read_tip(
    pages: Pages, repository: Repository, branch: Source[models.Branch], read: Read
) -> tuple[Reports, ...]:
    """On a busy base the tip is nearly always still running, and then its parent has the latest results."""
    if not (tip := next((each.commit for each in read(branch)), None)):
        return ()
    found = _read_commit(pages, repository, tip.sha, read, event="push")
    if not tip.parents or (found.states and all(state.finished for state in found.states)):
        return (found,)
    return found, _read_commit(pages, repository, tip.parents[0].sha, read, event="push")


def _read_commit(pages: Pages, repository: Repository, sha: str, read: Read, *, event: str = "") -> Reports:
    sources = commit_ci.ci_sources(repository, sha)
    if event:
        runs = sources[Resource.WORKFLOW_RUNS]
        sources[Resource.WORKFLOW_RUNS] = replace(runs, path=f"{runs.path}&event={event}")
    lists: dict[str | int, Listing[Any]] = {
        resource: read(replace(source, most_pages=_MOST_PAGES)) for resource, source in sources.items()
    }
    lists |= {run_id: read(source) for run_id, source in commit_ci.job_sources(repository, lists).items()}
    return commit_ci.with_timeouts(pages, repository, commit_ci.reports(lists))
