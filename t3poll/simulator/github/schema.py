"""Simulated pull requests in the shapes of GitHub's GraphQL API: each type, with how each field is found."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from t3poll.simulator.github.commit import UNFINISHED, Commit, Record, stamp
from t3poll.simulator.github.pull import VIEWER, Pull
from t3poll.simulator.github.repository import Repository, Rules, is_app
from t3poll.simulator.github.rest import TITLE, progress

PREVIEW_ONLY_IN_3_12 = frozenset({"PullRequest.mergeStateStatus"})
ABSENT_FROM_3_12 = frozenset({"PullRequestReviewComment.fullDatabaseId", "PullRequestReview.fullDatabaseId"})

_REACTIONS = {"+1": "THUMBS_UP", "-1": "THUMBS_DOWN"} | {
    name: name.upper() for name in ("laugh", "hooray", "confused", "heart", "rocket", "eyes")
}


@dataclass(frozen=True)
class Edge:
    """A field that leads to objects. `follow` takes the source and the field's arguments."""

    to: str
    follow: Callable[..., Any]


class Root(NamedTuple):
    pulls: Mapping[str, Pull]
    query: str


class Page(NamedTuple):
    everything: Sequence[Any]
    start: int
    end: int


class CommitIn(NamedTuple):
    repository: Repository
    commit: Commit


Fields = dict[str, Edge | Callable[[Any], Any]]


def _connection(to: str, items: Callable[..., Sequence[Any]]) -> Edge:
    def page(source: Any, first: int = 0, last: int = 0, before: str | None = None, **rest: Any) -> Page:
        everything = items(source, **rest)
        end = min(len(everything), first or int(before or len(everything)))
        return Page(everything, max(0, end - last) if last else 0, end)

    return Edge(f"{to}Connection", page)


def _page_of(node: str) -> Fields:
    return {
        "totalCount": lambda page: len(page.everything),
        "pageInfo": Edge("PageInfo", lambda page: page),
        "nodes": Edge(node, lambda page: list(page.everything[page.start : page.end])),
    }


def _keys(*names: str) -> Fields:
    return {name: itemgetter(name) for name in names}


def _post(prefix: str) -> Fields:
    return {
        "id": lambda post: f"{prefix}_{post['id']}",
        "databaseId": itemgetter("id"),
        "fullDatabaseId": lambda post: str(post["id"]),
        "createdAt": itemgetter("created"),
        "updatedAt": itemgetter("at"),
    }


def _nodes(root: Root, ids: list[str]) -> list[Pull | LookupError]:
    return [
        root.pulls[each].as_seen(root.query)
        if each in root.pulls
        else LookupError(f"Could not resolve to a node with the global id of '{each}'")
        for each in ids
    ]


def _own_pulls(root: Root, states: Sequence[str]) -> list[Pull]:
    return [pull for pull in root.pulls.values() if pull.author == VIEWER and pull.state.upper() in states]


def _decision(pull: Pull) -> str | None:
    repository, base = pull.repository, pull.stack_base or pull.base
    needed = max(repository.ruleset_of(base).approvals, repository.classic_of(base).approvals)
    if not needed:
        return None
    latest = {
        r["by"]: r["state"] for r in pull.reviews.values() if r["state"] not in ("COMMENTED", "PENDING")
    }
    verdicts = [state for by, state in latest.items() if repository.standing(by).can_push or is_app(by or "")]
    if "CHANGES_REQUESTED" in verdicts:
        return "CHANGES_REQUESTED"
    return "APPROVED" if verdicts.count("APPROVED") >= needed else "REVIEW_REQUIRED"


def _reaction_groups(pull: Pull) -> list[Record]:
    """Every kind has a group, which dates from its first reaction."""
    first = {reaction["content"]: reaction["at"] for reaction in reversed(pull.reactions)}
    return [{"content": name, "createdAt": first.get(content)} for content, name in _REACTIONS.items()]


def _reviews(pull: Pull, states: Sequence[str] = ()) -> list[Record]:
    return [
        review | {"standing": pull.repository.standing(review["by"])}
        for review in pull.visible_reviews()
        if not states or review["state"] in states
    ]


def _comments(pull: Pull, orderBy: Mapping[str, str] | None = None) -> list[Record]:
    if orderBy is None:
        return list(pull.comments.values())
    oldest_first = sorted(pull.comments.values(), key=itemgetter("at"))
    return oldest_first[::-1] if orderBy["direction"] == "DESC" else oldest_first


def _threads(pull: Pull) -> list[Record]:
    threads: dict[int, Record] = {}
    for post in pull.visible_inlines():
        threads.setdefault(post["parent"] or post["id"], post | {"posts": []})["posts"].append(post)
    return list(threads.values())


def _removals(pull: Pull, **_: Any) -> list[Record]:
    return [removal | {"repository": pull.repository} for removal in pull.queue_removals]


def _classic_protection(pull: Pull) -> Rules | None:
    rules = pull.repository.classic_of(pull.base)
    return None if rules == Rules() else rules


def _suites(source: CommitIn) -> list[Record]:
    """One for each workflow run, and one for each other app."""
    source.repository.demand_checks_access()
    by_app: dict[str, list[Record]] = {}
    for check in source.commit.checks.values():
        by_app.setdefault(check["app"], []).append(check)
    return [*source.commit.runs.values()] + [
        max(checks, key=lambda check: (check["state"] in UNFINISHED, check["state"] != "success"))
        | {"suite": f"{app}_{source.commit.sha}", "at": max(check["at"] for check in checks)}
        for app, checks in by_app.items()
    ]


def _rollup(source: CommitIn) -> Record | None:
    source.repository.demand_checks_access()
    checks = [check["state"] for check, _ in source.commit.check_runs()]
    statuses = [status["state"] for status in source.commit.statuses.values()]
    return {"checks": checks, "statuses": statuses} if checks or statuses else None


def _rollup_state(rollup: Record) -> str:
    unwell = {*rollup["checks"], *rollup["statuses"]} - {"success", "neutral", "skipped"}
    return "FAILURE" if unwell.difference(UNFINISHED) else "PENDING" if unwell else "SUCCESS"


def _counts(states: Iterable[str]) -> list[Record]:
    return [{"state": state.upper(), "count": count} for state, count in sorted(Counter(states).items())]


_PULL_REQUEST: Fields = {
    "id": attrgetter("node_id"),
    "number": attrgetter("number"),
    "url": attrgetter("url"),
    "title": lambda _: TITLE,
    "repository": Edge("Repository", attrgetter("repository")),
    "state": lambda pull: pull.state.upper(),
    "updatedAt": attrgetter("updated_at"),
    "closedAt": attrgetter("closed_at"),
    "isDraft": attrgetter("draft"),
    "headRefName": attrgetter("branch"),
    "headRefOid": attrgetter("head.sha"),
    "baseRefName": attrgetter("base"),
    "baseRefOid": attrgetter("base_sha"),
    "baseRef": Edge("Ref", lambda pull: pull),
    "mergeable": lambda pull: {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}[pull.mergeable],
    "mergeStateStatus": lambda pull: pull.merge_state.upper(),
    "reviewDecision": _decision,
    "autoMergeRequest": Edge("AutoMergeRequest", attrgetter("auto_merge_since")),
    "mergeQueueEntry": Edge("MergeQueueEntry", lambda pull: {"state": "QUEUED"} if pull.queued else None),
    "timelineItems": _connection("RemovedFromMergeQueueEvent", _removals),
    "totalCommentsCount": lambda pull: len(pull.comments) + len(pull.inlines),
    "reactionGroups": Edge("ReactionGroup", _reaction_groups),
    "reviews": _connection("PullRequestReview", _reviews),
    "comments": _connection("IssueComment", _comments),
    "reviewThreads": _connection("PullRequestReviewThread", _threads),
    "commits": _connection("PullRequestCommit", lambda p: [CommitIn(p.repository, c) for c in p.commits]),
}

TYPES: dict[str, Fields] = {
    "Query": {"nodes": Edge("PullRequest", _nodes), "viewer": Edge("User", lambda root: root)},
    "User": {"pullRequests": _connection("PullRequest", _own_pulls)},
    "Repository": {"isArchived": lambda _: False},
    "PageInfo": {
        "hasPreviousPage": lambda page: page.start > 0,
        "startCursor": lambda page: str(page.start) if page.end > page.start else None,
    },
    "PullRequest": _PULL_REQUEST,
    "Ref": {
        "name": attrgetter("base"),
        "target": Edge("Commit", lambda pull: CommitIn(pull.repository, pull.repository.tip(pull.base))),
        "refUpdateRule": Edge("RefUpdateRule", _classic_protection),
    },
    "RefUpdateRule": {
        "requiredApprovingReviewCount": attrgetter("approvals"),
        "requiresConversationResolution": attrgetter("resolved"),
        "requiredStatusCheckContexts": attrgetter("contexts"),
    },
    "AutoMergeRequest": {"enabledAt": str},
    "MergeQueueEntry": _keys("state"),
    "RemovedFromMergeQueueEvent": {
        "createdAt": itemgetter("at"),
        "reason": itemgetter("reason"),
        "beforeCommit": Edge("Commit", lambda e: e["commit"] and CommitIn(e["repository"], e["commit"])),
    },
    "ReactionGroup": _keys("content", "createdAt"),
    "IssueComment": _post("IC"),
    "PullRequestReview": _post("PRR")
    | _keys("state")
    | {
        "author": Edge("Actor", itemgetter("by")),
        "authorCanPushToRepository": lambda review: review["standing"].can_push,
    },
    "Actor": {"login": lambda login: login.removesuffix("[bot]")},
    "PullRequestReviewComment": _post("PRRC"),
    "PullRequestReviewThread": {
        "id": lambda thread: f"PRRT_{thread['id']}",
        "isResolved": itemgetter("resolved"),
        "isOutdated": lambda _: False,
        "comments": _connection("PullRequestReviewComment", itemgetter("posts")),
    },
    "PullRequestCommit": {"commit": Edge("Commit", lambda source: source)},
    "Commit": {
        "oid": attrgetter("commit.sha"),
        "checkSuites": _connection("CheckSuite", _suites),
        "statusCheckRollup": Edge("StatusCheckRollup", _rollup),
    },
    "CheckSuite": {
        "id": lambda suite: f"CS_{suite['suite']}",
        "status": lambda suite: progress(suite)["status"].upper(),
        "conclusion": lambda suite: None if suite["state"] in UNFINISHED else suite["state"].upper(),
        "updatedAt": lambda suite: stamp(suite["at"]),
    },
    "StatusCheckRollup": {
        "state": _rollup_state,
        "contexts": Edge("StatusCheckRollupContextConnection", lambda rollup, **_: rollup),
    },
    "StatusCheckRollupContextConnection": {
        "totalCount": lambda rollup: len(rollup["checks"]) + len(rollup["statuses"]),
        "checkRunCountsByState": Edge("StateCount", lambda rollup: _counts(rollup["checks"])),
        "statusContextCountsByState": Edge("StateCount", lambda rollup: _counts(rollup["statuses"])),
    },
    "StateCount": _keys("state", "count"),
}
TYPES |= {f"{name}Connection": _page_of(name) for name in TYPES}
