"""What one read brought, and its translation into a snapshot."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from t3poll import config
from t3poll.github import commit_ci, models
from t3poll.github.client import Client
from t3poll.github.failures import Outage
from t3poll.github.merge_facts import threads_must_be_resolved
from t3poll.github.other_commits import read_base, read_queue_commit
from t3poll.github.pages import Listing, Pages
from t3poll.github.reference import PullRef
from t3poll.news.items import plain_login
from t3poll.news.snapshot import (
    CI_LISTS,
    CheckState,
    MergeFacts,
    Post,
    PostKind,
    PullState,
    Reports,
    Required,
    Resource,
    Snapshot,
    ThumbsUp,
    epoch,
)
from t3poll.news.told import digest
from t3poll.support import clock
from t3poll.support.errors import T3pollError
from t3poll.support.text import counted

_NEW_FOR = 5 * 60
_POSTS = {
    Resource.REVIEWS: PostKind.REVIEW,
    Resource.INLINE_COMMENTS: PostKind.INLINE,
    Resource.COMMENTS: PostKind.COMMENT,
}


@dataclass(frozen=True, kw_only=True)
class Reading:
    client: Client
    reference: PullRef
    pull: models.Pull
    lists: commit_ci.Listings
    branch: Listing[models.Branch]
    merge_facts: MergeFacts | None
    can_push: frozenset[str]  # Of the reviewers who seem to be strangers.
    unread: dict[Resource, T3pollError]
    base_reports: tuple[Reports, ...] | None = None  # None unless they were asked for.

    @property
    def version(self) -> str:
        """The same as long as the snapshot would be, and far cheaper."""
        versions = sorted(
            (key.name, each.version) for key, each in self.lists.items() if isinstance(key, Resource)
        )
        protection = [branch.protection for branch in self.branch]
        parts = (self.pull, self.merge_facts, versions, protection, sorted(self.unread))
        return f"{commit_ci.version(self.lists)} {digest(*parts, self.base_reports, sorted(self.can_push))}"

    def has_the_ci_of(self, version: str) -> bool:
        return version.startswith(commit_ci.version(self.lists))

    @property
    def trouble(self) -> T3pollError | None:
        """Some servers have no GraphQL at all, so that is no fault of the watch's."""
        failing = [(part, error) for part, error in self.unread.items() if part is not Resource.MERGE_FACTS]
        if not failing:
            return None
        _, error = min(failing, key=lambda pair: isinstance(pair[1], Outage))
        parts = " and ".join(part for part, _ in failing)
        return type(error)(f"Its {parts} cannot be read: {error.cause}", error.mend)

    def with_base(self, *, fresh_for: float) -> "Reading":
        found = read_base(self.client, self.reference.repository, self.pull.base.ref, fresh_for=fresh_for)
        return replace(self, base_reports=found)

    def snapshot(self, *, base_fresh_for: float = 30.0, with_steps: bool = True) -> Snapshot:
        """It reads what only a failure calls for: its cause, its step, and how the base fares."""
        pull, lists, facts = self.pull, self.lists, self.merge_facts
        pages, repository = Pages(self.client), self.reference.repository
        reports = commit_ci.with_timeouts(pages, repository, commit_ci.reports(lists))
        base_reports = self.base_reports
        has_failure = CheckState.FAILED in reports.states
        if has_failure and with_steps:
            reports = commit_ci.with_steps(pages, repository, reports)
        may_await_its_first_ci = not reports.states and clock.now() < epoch(pull.created_at) + _NEW_FOR
        if base_reports is None and (has_failure or may_await_its_first_ci):
            base_reports = self.with_base(fresh_for=base_fresh_for).base_reports
        queue_reports = Reports()
        if facts and facts.last_removal and not facts.queued:
            queue_reports = read_queue_commit(self.client, self.reference, facts)
        rules = [rule.parameters for rule in lists[Resource.RULES] if rule.parameters]
        robots, faults = _listed_robots()
        return Snapshot(
            url=canonical(self.reference, pull).url,
            number=pull.number,
            title=pull.title,
            head=pull.head.sha,
            viewer=next((user.login for user in lists[Resource.VIEWER]), None),
            author=_login(pull.user),
            state=pull_state(pull),
            updated_at=pull.updated_at,
            branch=pull.head.ref,
            base=pull.base.ref,
            draft=pull.draft,
            public=not pull.base.repo.private,
            auto_merge=pull.auto_merge is not None,
            mergeable=pull.mergeable,
            merge_state=pull.mergeable_state or "unknown",
            merge_facts=facts,
            requested_reviewers=tuple(user.login for user in pull.requested_reviewers or () if user),
            posts=tuple(self._posts(robots)),
            inline_comments=pull.review_comments,
            thumbs=tuple(
                ThumbsUp(id=reaction.id, author=reaction.user.login)
                for reaction in lists[Resource.REACTIONS]
                if reaction.content == "+1" and reaction.user and _is_app(reaction.user)
            ),
            reports=reports,
            base_reports=base_reports or (),
            queue_reports=queue_reports,
            required=_required(rules, self.branch),
            required_approvals=max((rule.required_approving_review_count for rule in rules), default=0),
            threads_must_be_resolved=threads_must_be_resolved(lists[Resource.RULES], facts),
            forbidden=frozenset(each for each in (*CI_LISTS, Resource.REACTIONS) if lists[each].denied),
            # An outage's own words can quote a server, and these may reach a wake.
            unread={
                resource: "GitHub is failing to answer." if isinstance(error, Outage) else str(error)
                for resource, error in self.unread.items()
            },
            oddities=(*self._oddities(), *faults),
        )

    def _posts(self, robots: frozenset[str]) -> Iterator[Post]:
        for resource, kind in _POSTS.items():
            # Each is translated as its page is read, since a model is several times as large.
            posts = (
                _post(kind, post, robots=robots, can_push=self.can_push) for post in self.lists[resource]
            )
            # An entry can show twice, when pages shift or a later edit is laid over them.
            yield from {post.id: post for post in posts}.values()

    def _oddities(self) -> Iterator[str]:
        for key, listing in self.lists.items():
            where = "jobs" if isinstance(key, int) else key
            if mended := sum(page.mended for page in listing.pages):
                yield f"Odd entries ({where}): {counted(mended, 'item')} read with defaults."
            if skipped := sum(page.skipped for page in listing.pages):
                yield f"Odd entries ({where}): {counted(skipped, 'item')} skipped as unreadable."


def canonical(reference: PullRef, pull: models.Pull) -> PullRef:
    """Under the repository's present name, in its own letter case."""
    owner, _, name = pull.base.repo.full_name.partition("/")
    return PullRef(replace(reference.repository, owner=owner, name=name), pull.number)


def pull_state(pull: models.Pull) -> PullState:
    if pull.merged or pull.merged_at:
        return PullState.MERGED
    return PullState.CLOSED if pull.state == "closed" else PullState.OPEN


def _login(user: models.User | None) -> str | None:
    return sys.intern(user.login) if user and user.login != "ghost" else None


def _is_app(user: models.User) -> bool:
    return user.type == "Bot" or user.login.endswith("[bot]")


def _listed_robots() -> tuple[frozenset[str], list[str]]:
    """Read each time, since the consumer outlives a change. A fault in the settings stops no watch."""
    try:
        return frozenset(map(plain_login, config.Settings.load_github().robots)), []
    except T3pollError as error:
        return frozenset(), [f"No account counts as a listed robot: {error}"]


def _post(kind: PostKind, post: models.Post, *, robots: frozenset[str], can_push: frozenset[str]) -> Post:
    """What thousands of posts can have in common is interned."""
    author = _login(post.user)
    return Post(
        kind=kind,
        id=post.id,
        author=author,
        by_app=bool(post.user and _is_app(post.user)),
        by_listed_robot=author is not None and author.lower() in robots,
        association=sys.intern(post.author_association),
        can_push=author in can_push,
        body=post.body or "",
        url=post.html_url,
        edited_at="" if post.updated_at == post.created_at else post.updated_at,
        submitted_at=post.submitted_at or post.created_at,
        commit=sys.intern(post.original_commit_id or post.commit_id or ""),
        verdict=post.state.upper() if kind is PostKind.REVIEW else "",
        review_id=post.pull_request_review_id,
        reply_to=post.in_reply_to_id,
        path=post.path,
        line=post.line or post.original_line,
    )


def _required(rules: list[models.RuleParameters], branches: Iterable[models.Branch]) -> tuple[Required, ...]:
    checks = [check for rule in rules for check in rule.required_status_checks]
    for branch in branches:
        classic = branch.protection and branch.protection.required_status_checks
        if classic and classic.enforcement_level != "off":
            checks += classic.checks or [
                models.RequiredCheck(context=context) for context in classic.contexts
            ]
    # An app id of -1 means any app.
    return tuple(
        Required(context=check.context, app_id=max(check.integration_id or check.app_id or 0, 0) or None)
        for check in checks
    )
