"""One read of a pull request: as few requests as will do, and a consistent picture."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from t3poll.github import models
from t3poll.github.client import Client
from t3poll.github.failures import Unreadable
from t3poll.github.fingerprint import ALL_PARTS, Part
from t3poll.github.merge_facts import read_merge_facts
from t3poll.github.pages import Item, Listing, Pages, Source
from t3poll.github.reading import Reading, failed_runs, jobs_source, live_runs, threads_must_be_resolved
from t3poll.github.reference import PullRef
from t3poll.support.errors import T3pollError

LONG_LIST = 3  # Pages. Past this, only a full read asks about each.
MOST_PASSES = 4
MOST_FAILED_RUNS = 10


def read_pull(client: Client, reference: PullRef) -> models.Pull:
    return next(iter(Pages(client).read(_pull_source(reference))))


def _pull_source(reference: PullRef) -> Source[models.Pull]:
    return Source(f"{reference.repository.path}/pulls/{reference.number}", models.Pull, listed=False)


class Reader:
    def __init__(
        self,
        client: Client,
        reference: PullRef,
        *,
        parts: frozenset[Part] = ALL_PARTS,
        full: bool = False,
        node_id: str | None = None,
    ) -> None:
        """Parts that are not named come from the cache. A `full` read takes no short cut."""
        self._client = client
        self._reference = reference
        self._parts = parts
        self._full = full
        self._node_id = node_id
        self._pages = Pages(client)
        self._lists: dict[str, Listing[Any]] = {}
        self._asked: list[str] = []  # Names, in the order of their latest requests.
        self._stale: set[str] = set()  # Asked before the latest change that was found.
        self._pull_moved = False

    def poll(self) -> Reading:
        """One request at a time, as GitHub asks. A change can land between any two of them."""
        for _ in range(MOST_PASSES):
            pull = self._read_pull()
            for step in self._steps(pull):
                step()
            self._read_jobs()
            if not self._stale:
                break
        return self._finish(pull)

    def at_once(self, pull: models.Pull) -> Reading:
        """For someone who is waiting. What lands meanwhile is the next poll's to find."""
        with ThreadPoolExecutor(12) as pool:
            steps: list[Callable[[], object]] = [*self._steps(pull), *self._rule_steps(pull)]
            steps.append(partial(read_merge_facts, self._client, pull, with_threads=False))
            for done in [pool.submit(step) for step in steps]:
                done.result()
        self._stale.clear()
        self._read_jobs()
        return self._finish(pull)

    def _read_pull(self) -> models.Pull:
        source = _pull_source(self._reference)
        changes = self._pages.changes
        self._read("pull", Part.PULL, source, self._pages.read)
        self._pull_moved = self._pull_moved or self._pages.changes != changes
        pull: models.Pull = next(iter(self._lists["pull"]))
        if self._node_id not in (None, pull.node_id):
            raise Unreadable(
                "Another repository has taken this one's name. Watch the pull request's new URL."
            )
        return pull

    def _steps(self, pull: models.Pull) -> list[Callable[[], None]]:
        root, number, head = self._reference.repository.path, pull.number, quote(pull.head.sha, safe="")
        plain = partial(self._pages.read, again=self._full)
        sources: list[tuple[str, Part, Source[Any], Callable[[Source[Any]], Listing[Any]]]] = [
            ("reviews", Part.FEEDBACK, Source(f"{root}/pulls/{number}/reviews", models.Post), self._reviews),
            ("inline", Part.FEEDBACK, Source(f"{root}/pulls/{number}/comments", models.Post), self._comments),
            (
                "comments",
                Part.FEEDBACK,
                Source(f"{root}/issues/{number}/comments", models.Post),
                self._comments,
            ),
            (
                "reactions",
                Part.FEEDBACK,
                Source(f"{root}/issues/{number}/reactions", models.Reaction, optional=True),
                plain,
            ),
            (
                "checks",
                Part.CI,
                Source(
                    f"{root}/commits/{head}/check-runs", models.CheckRun, inside="check_runs", optional=True
                ),
                plain,
            ),
            (
                "runs",
                Part.CI,
                Source(
                    f"{root}/actions/runs?head_sha={head}",
                    models.WorkflowRun,
                    inside="workflow_runs",
                    optional=True,
                ),
                plain,
            ),
            (
                "statuses",
                Part.CI,
                Source(f"{root}/commits/{head}/status", models.Status, inside="statuses", optional=True),
                plain,
            ),
        ]
        # What probably changed goes first, which leaves less to ask about again. Feedback moves the pull.
        likely = Part.FEEDBACK if self._pull_moved else Part.CI
        return [partial(self._read, *source) for source in sorted(sources, key=lambda s: s[1] != likely)]

    def _rule_steps(self, pull: models.Pull) -> list[Callable[[], None]]:
        root, base = self._reference.repository.path, quote(pull.base.ref)
        per_head = partial(Source, optional=True, depends_on=pull.head.sha)
        sources: dict[str, Source[Any]] = {
            "viewer": Source("/user", models.User, listed=False, optional=True, depends_on="the token"),
            "rules": per_head(f"{root}/rules/branches/{base}", models.Rule),
            "branch": per_head(f"{root}/branches/{base}", models.Branch, listed=False),
        }

        def read(name: str) -> None:
            self._lists[name] = self._pages.read(sources[name])

        return [partial(read, name) for name in sources if name not in self._lists]

    def _read(
        self, name: str, part: Part, source: Source[Item], ask: Callable[[Source[Item]], Listing[Item]]
    ) -> None:
        known = self._lists.get(name)
        if known and known.source == source and name not in self._stale:
            return
        if part not in self._parts and name not in self._stale and (stored := self._stored(source)):
            self._lists[name] = stored
            return
        changes = self._pages.changes
        self._lists[name] = ask(source)
        if self._pages.changes != changes:
            self._stale.update(self._asked)
        self._stale.discard(name)
        self._asked.append(name)

    def _reviews(self, source: Source[models.Post]) -> Listing[models.Post]:
        """Any new review changes a long list's last page, except our own draft, which is there already."""
        stored = None if self._full else self._pages.stored(source)
        if stored and len(stored.pages) > LONG_LIST:
            may_be_submitted = self._pull_moved and any('"PENDING"' in page.body for page in stored.pages)
            if not may_be_submitted and self._pages.read(source, keep=stored.pages[:-1]) == stored:
                return stored
        return self._pages.read(source)

    def _comments(self, source: Source[models.Post]) -> Listing[models.Post]:
        """A long list is its cached pages, and then whatever was posted or edited since they were read."""
        stored = None if self._full else self._pages.stored(source)
        if stored and (later := self._later(stored)):
            return Listing(source, stored.pages + self._pages.read(later).pages)
        listing = self._pages.read(source)
        if len(listing.pages) > LONG_LIST:
            self._client.stores.remember(
                f"{self._client.account} since {source.path}", "", listing.complete_until
            )
        return listing

    def _later(self, stored: Listing[Item]) -> Source[Item] | None:
        path = stored.source.path
        since = len(stored.pages) > LONG_LIST and self._client.stores.cached(
            f"{self._client.account} since {path}"
        )
        return replace(stored.source, path=f"{path}?since={since[1]}") if since else None

    def _stored(self, source: Source[Item]) -> Listing[Item] | None:
        stored = self._pages.stored(source)
        if stored and (later := self._later(stored)):
            rest = self._pages.stored(later)
            return Listing(source, stored.pages + (rest.pages if rest else ()))
        return stored

    def _read_jobs(self) -> None:
        """Jobs stand in for check runs that the token may not read."""
        if self._lists["checks"].denied:
            for run in live_runs(self._lists["runs"]):
                ended = f"{run.run_attempt} ended" if run.status == "completed" else None
                source = jobs_source(self._reference, run.id, depends_on=ended)
                self._read(f"jobs {run.id}", Part.CI, source, self._pages.read)
            # Those of a run that has since been replaced will not be asked for again.
            current = {f"jobs {run.id}" for run in live_runs(self._lists["runs"])}
            self._stale -= {name for name in self._stale if name.startswith("jobs ")} - current

    def _finish(self, pull: models.Pull) -> Reading:
        for step in self._rule_steps(pull):
            step()
        facts = None
        if pull.state == "open":
            threads = pull.mergeable_state == "behind" and threads_must_be_resolved(self._lists["rules"])
            facts = read_merge_facts(self._client, pull, with_threads=threads)
        return Reading(
            reference=self._reference,
            pull=pull,
            lists=self._lists,
            merge_facts=facts,
            read_steps=self._read_steps,
        )

    def _read_steps(
        self, checks: Iterable[models.CheckRun], runs: Iterable[models.WorkflowRun]
    ) -> list[models.CheckRun]:
        """The jobs of runs with a failure, for the names of their failed steps."""
        jobs: list[models.CheckRun] = []
        for run_id, failed in list(failed_runs(checks, runs).items())[:MOST_FAILED_RUNS]:
            # A step's name is not worth holding a failure back for.
            with suppress(T3pollError):
                jobs += self._pages.read(jobs_source(self._reference, run_id, depends_on=failed))
        return jobs
