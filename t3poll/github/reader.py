"""One read of a pull request: as few requests as will do, and a consistent picture."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from t3poll.github import commit_ci, models
from t3poll.github.client import Client
from t3poll.github.failures import RateLimited, Unreadable
from t3poll.github.fingerprint import ALL_PARTS, Part
from t3poll.github.merge_facts import MergeFactsReader
from t3poll.github.other_commits import branch_source
from t3poll.github.pages import Item, Listing, Page, Pages, Source
from t3poll.github.reading import Reading
from t3poll.github.reference import PullRef
from t3poll.github.reviewer_rights import reviewers_who_can_push
from t3poll.github.setbacks import Setbacks
from t3poll.news.snapshot import CI_LISTS, POST_LISTS, MergeFacts, Resource
from t3poll.news.told import digest

LONG_LIST = 3  # Pages. Past this, only a full read asks about each.
MOST_PASSES = 4
RECENT_PAGES = 10

VIEWER = Source("/user", models.User, listed=False, optional=True, depends_on="the token")
PULL, _BRANCH = "pull", "branch"
FEEDBACK_LISTS = POST_LISTS | {Resource.REACTIONS}
_KEYS: dict[Part, Collection[str]] = {Part.PULL: (PULL,), Part.FEEDBACK: FEEDBACK_LISTS, Part.CI: CI_LISTS}

Key = str | int  # A resource, one of the two above, or a run's id for its jobs.
Ask = Callable[[Source[Any]], Listing[Any]]


def read_pull(client: Client, reference: PullRef) -> models.Pull:
    return next(iter(Pages(client).read(_pull_source(reference))))


def _pull_source(reference: PullRef) -> Source[models.Pull]:
    return Source(f"{reference.repository.path}/pulls/{reference.number}", models.Pull, listed=False)


def version_of(lists: commit_ci.Listings, key: str) -> str:
    return digest(*(listing.version for listing in _with_stand_ins(lists, key)))


def requests_for(lists: commit_ci.Listings, key: str) -> int:
    """How many it takes to ask about a list again."""
    asked = (each for each in _with_stand_ins(lists, key) if not (each.denied or each.source.depends_on))
    pages = sum(len(listing.pages) for listing in asked)
    return 1 if key in POST_LISTS and pages > LONG_LIST else pages


def _with_stand_ins(lists: commit_ci.Listings, key: str) -> list[Listing[Any]]:
    runs = sorted(each for each in lists if isinstance(each, int)) if key == Resource.CHECK_RUNS else []
    return [lists[key], *(lists[run_id] for run_id in runs)]


class Reader:
    """Only the pull request itself must be readable. Any other part that fails is named in the reading."""

    def __init__(
        self,
        client: Client,
        reference: PullRef,
        *,
        full: bool = False,
        node_id: str | None = None,
        only_recent: Collection[Resource] = (),
    ) -> None:
        """A `full` read takes no short cut.

        `only_recent` names lists of comments of which the end is enough. No verdict may rest on those.
        """
        self._client = client
        self._reference = reference
        self._full = full
        self._node_id = node_id
        self._only_recent = only_recent
        self._pages = Pages(client)
        self._setbacks = Setbacks(client, reference)
        self._lists: dict[Key, Listing[Any]] = {}
        self._wanted: set[Key] = set()  # The others come from the cache.
        self._asked: set[Key] = set()
        self._stale: set[Key] = set()  # Asked before the latest change that was found.
        self._pull_moved = False
        self._stamp_at_glance: str | None = None

    def glance(self, keys: Collection[str]) -> commit_ci.Listings | None:
        """Asks only about these. None if one fails, or the pull request moved. A `poll` goes on from here."""
        self._wanted.update(keys)
        pull = self._read_pull(self._pages.read_by_date)
        self._stamp_at_glance = pull.updated_at
        if self._pull_moved:
            return None
        # The lists of CI explain each other, so a glance at one comes with the cache's copy of the rest.
        needed = {*keys, *(() if CI_LISTS.isdisjoint(keys) else CI_LISTS)}
        for key, step in self._steps(pull).items():
            if key in needed:
                step()
        if needed >= CI_LISTS:
            self._read_jobs()
        return None if any(self._setbacks.error(str(key)) for key in self._lists) else self._lists

    def poll(self, parts: Collection[Part] = ALL_PARTS) -> Reading:
        """One request at a time, as GitHub asks. A change can land between any two of them."""
        self._wanted.update(*(_KEYS[part] for part in parts))
        for _ in range(MOST_PASSES):
            pull = self._read_pull(self._pages.read)
            if self._stamp_at_glance not in (None, pull.updated_at):
                self._wanted |= FEEDBACK_LISTS
            for step in self._steps(pull).values():
                step()
            self._read_jobs()
            if not self._stale:
                break
        for step in self._rule_steps(pull):
            step()
        return self._finish(pull, MergeFactsReader(self._client, pull))

    def at_once(self, pull: models.Pull) -> Reading:
        """For someone who is waiting. What lands meanwhile is the next poll's to find."""
        self._wanted |= FEEDBACK_LISTS | CI_LISTS
        facts = MergeFactsReader(self._client, pull)
        with ThreadPoolExecutor(12) as pool:
            steps = [*self._steps(pull).values(), *self._rule_steps(pull), facts.prefetch]
            for done in [pool.submit(step) for step in steps]:
                done.result()
        self._stale.clear()
        self._read_jobs()
        return self._finish(pull, facts)

    def _read_pull(self, ask: Ask) -> models.Pull:
        changes = self._pages.changes
        self._read(PULL, _pull_source(self._reference), ask)
        self._pull_moved = self._pull_moved or self._pages.changes != changes
        pull: models.Pull = next(iter(self._lists[PULL]))
        if self._node_id not in (None, pull.node_id):
            raise Unreadable(
                "Another repository has taken this one's name.", "Watch the pull request's new URL."
            )
        return pull

    def _steps(self, pull: models.Pull) -> dict[Resource, Callable[[], None]]:
        repository, plain = self._reference.repository, partial(self._pages.read, again=self._full)
        pulls, issues = (f"{repository.path}/{kind}/{pull.number}" for kind in ("pulls", "issues"))
        feedback: list[tuple[Resource, Source[Any], Ask]] = [
            (Resource.REVIEWS, Source(f"{pulls}/reviews", models.Post), self._reviews),
            (Resource.INLINE_COMMENTS, Source(f"{pulls}/comments", models.Post), self._comments),
            (Resource.COMMENTS, Source(f"{issues}/comments", models.Post), self._comments),
            (Resource.REACTIONS, Source(f"{issues}/reactions", models.Reaction, optional=True), plain),
        ]
        recent = partial(self._pages.read_end, most_pages=RECENT_PAGES)
        of_feedback: dict[Resource, Callable[[], None]] = {
            key: partial(self._read, key, source, recent if key in self._only_recent else ask)
            for key, source, ask in feedback
        }
        ci = commit_ci.ci_sources(repository, pull.head.sha)
        of_ci = {key: partial(self._read, key, source, plain) for key, source in ci.items()}
        # What probably changed goes first, which leaves less to ask about again. Feedback moves the pull.
        return {**of_feedback, **of_ci} if self._pull_moved else {**of_ci, **of_feedback}

    def _rule_steps(self, pull: models.Pull) -> list[Callable[[], None]]:
        # Each layer of a stack is judged by the rules of the stack's base.
        repository, base = self._reference.repository, (pull.stack or pull).base.ref
        moment = f"{pull.head.sha} {pull.mergeable_state == 'blocked'}"
        rules = f"{repository.path}/rules/branches/{quote(base)}"
        sources: dict[Key, Source[Any]] = {
            Resource.VIEWER: VIEWER,
            Resource.RULES: Source(rules, models.Rule, optional=True, depends_on=moment),
            _BRANCH: replace(branch_source(repository, base), depends_on=moment),
        }
        return [partial(self._ask, key, source, self._pages.read) for key, source in sources.items()]

    def _read(self, key: Key, source: Source[Any], ask: Ask) -> None:
        if key not in self._stale:
            wanted = (Resource.CHECK_RUNS if isinstance(key, int) else key) in self._wanted
            trusted = not (wanted or self._setbacks.was_failing(str(key)))
            if key in self._lists and self._lists[key].source == source and (trusted or key in self._asked):
                return
            if trusted and (stored := self._stored(source)):
                self._lists[key] = stored
                return
        changes = self._pages.changes
        self._ask(key, source, ask)
        if self._pages.changes != changes:
            self._stale.update(self._asked)
        self._stale.discard(key)
        self._asked.add(key)

    def _ask(self, key: Key, source: Source[Any], ask: Ask) -> None:
        listing = ask(source) if key == PULL else self._setbacks.attempt(str(key), partial(ask, source))
        self._lists[key] = listing or self._stored(source) or Listing(source, (Page(),))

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
        sources = commit_ci.job_sources(self._reference.repository, self._lists)
        for run_id, source in sources.items():
            self._read(run_id, source, self._pages.read)
        # Those of an earlier head will not be asked for again.
        self._stale -= {key for key in self._stale if isinstance(key, int) and key not in sources}

    def _finish(self, pull: models.Pull, facts_reader: MergeFactsReader) -> Reading:
        self._setbacks.save()
        unread = {_resource(key): error for key in self._lists if (error := self._setbacks.error(str(key)))}
        facts: MergeFacts | None = None
        try:
            if pull.state == "open":
                facts = facts_reader.read(
                    rules=self._lists[Resource.RULES],
                    has_threads=any(page.count for page in self._lists[Resource.INLINE_COMMENTS].pages),
                    ci_version=commit_ci.version(self._lists),
                    recount=self._full or not self._client.polling,
                )
        except (RateLimited, Unreadable) as error:
            unread[Resource.MERGE_FACTS] = error
        return Reading(
            client=self._client,
            reference=self._reference,
            pull=pull,
            lists=self._lists,
            branch=self._lists[_BRANCH],
            merge_facts=facts,
            can_push=reviewers_who_can_push(self._client, pull, self._lists[Resource.REVIEWS]),
            unread=unread,
        )


def _resource(key: Key) -> Resource:
    return key if isinstance(key, Resource) else Resource.RULES if key == _BRANCH else Resource.CHECK_RUNS
