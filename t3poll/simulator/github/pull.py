"""A simulated pull request, and the changes that a timeline can make to it."""

import copy
from collections.abc import Iterator, Mapping
from threading import RLock
from typing import Any, Self

from t3poll.simulator.github.commit import UNFINISHED, Commit, Record, new_id, stamp
from t3poll.simulator.github.faults import Faults, History
from t3poll.simulator.github.repository import MAIN, Repository, Rules, Standing

VIEWER = "me"
_FAULTS = ("stale", "outage")  # They change the answers, and are no step of the pull request.


class Pull:
    def __init__(self, repository: Repository, number: int, *, faults: Faults, lock: RLock):
        self.repository = repository
        self.number = number
        self.branch = f"feature-{number}"
        self.node_id = f"PR_{repository.id}_{number}"
        self.state = "open"
        self.draft = False
        self.author = VIEWER
        self.from_fork = False
        self.base = MAIN
        self.base_sha = ""
        self.stack_base: str | None = None
        self.mergeable: bool | None = True
        self.merge_state = "clean"
        self.auto_merge_since: str | None = None
        self.queued = False
        self.queue_removals: tuple[Record, ...] = ()
        self.requested_reviewers: tuple[str, ...] = ()
        # A post is replaced and never changed, so that copies can share it.
        self.reviews: dict[str, Record] = {}
        self.inlines: dict[str, Record] = {}
        self.comments: dict[str, Record] = {}
        self.reactions: tuple[Record, ...] = ()
        self.commits: list[Commit] = []
        self.updated_at = ""
        self.closed_at: str | None = None
        self._faults = faults
        self._clock = repository.clock
        self._history: History[Pull] = History(faults, self._clock)
        self._lock = lock
        self._moved_at = 0
        self._push()
        self.created_at = self.updated_at

    @property
    def url(self) -> str:
        return f"{self.site}/pull/{self.number}"

    @property
    def site(self) -> str:
        return self.repository.site

    @property
    def head(self) -> Commit:
        return self.commits[-1]

    @property
    def head_label(self) -> str:
        return f"{VIEWER if self.from_fork else self.repository.name.partition('/')[0]}:{self.branch}"

    def all_commits(self) -> Iterator[Commit]:
        """Its heads, and what the merge queue built from them."""
        yield from self.commits
        yield from (removal["commit"] for removal in self.queue_removals if removal["commit"])

    def visible_reviews(self) -> list[Record]:
        return [review for review in self.reviews.values() if _is_visible(review)]

    def visible_inlines(self) -> list[Record]:
        return [post for post in self.inlines.values() if _is_visible(self.reviews[post["review"]])]

    def as_seen(self, resource: str) -> "Pull":
        self.repository.history.begin_poll()  # This poll may never ask about the base.
        return self._history.lagging(resource) or self

    def apply(self, *changes: Mapping[str, Any]) -> None:
        """One step, between two requests. Each change is `{"op": NAME, …}`, with the arguments of `_NAME`."""
        with self._lock:
            if any(change["op"] not in _FAULTS for change in changes):
                before = self._copy()
                self._history.keep(before)
                self.repository.history.keep(before.repository)
            for change in changes:
                getattr(self, f"_{change['op']}")(**{name: v for name, v in change.items() if name != "op"})

    def do(self, op: str, **arguments: Any) -> None:
        self.apply({"op": op, **arguments})

    def _copy(self) -> Self:
        twin = copy.copy(self)
        twin.repository = self.repository.copy()
        twin.commits = [commit.copy() for commit in self.commits]
        twin.reviews, twin.inlines, twin.comments = map(dict, (self.reviews, self.inlines, self.comments))
        return twin

    def _now(self) -> str:
        return stamp(self._clock())

    def _move(self) -> None:
        # A timeline can be quicker than GitHub's one-second stamps.
        self._moved_at = max(int(self._clock()), self._moved_at + 1)
        self.updated_at = stamp(self._moved_at)

    # CI

    def _push(self) -> None:
        self.commits.append(Commit(branch=self.branch, clock=self._clock))
        self.base_sha = self.repository.tip(self.base).sha
        self.repository.activity += 1
        self._move()

    def _commit_of(self, run: str) -> Commit:
        return next((commit for commit in reversed(self.commits) if run in commit.runs), self.head)

    def _run(self, run: str, state: str, **details: Any) -> None:
        """`details` can hold `workflow`, `event`, `name`, `path` and `pull`."""
        self._commit_of(run).set_run(run, state, **details)

    def _job(self, run: str, name: str, state: str, **details: Any) -> None:
        """`details` can hold `step`, `summary`, `annotations` and `log` (text, or what yields bytes)."""
        self._commit_of(run).set_job(run, name, state, **details)

    def _rerun(self, run: str, jobs: list[str] | None = None) -> None:
        self._commit_of(run).rerun(run, jobs)

    def _check(self, app: str, name: str, state: str, **details: Any) -> None:
        self.head.set_check(app, name, state, **details)

    def _status(self, context: str, state: str, **details: str) -> None:
        """`details` can hold `url` and `description`."""
        self.head.post_status(context, state, **details)

    # The base

    def _base_push(self, branch: str = MAIN) -> None:
        self.repository.push(branch)

    def _base_job(self, name: str, state: str, branch: str = MAIN, **details: Any) -> None:
        """A second result for a job comes from a re-run. The run ends when its jobs have."""
        tip = self.repository.tip(branch)
        if "CI" not in tip.runs:
            tip.set_run("CI", "in_progress", event="push")
        elif (job := tip.runs["CI"]["jobs"].get(name)) and job["state"] not in UNFINISHED:
            tip.rerun("CI", [name])
        tip.set_job("CI", name, state, **details)
        states = {job["state"] for job in tip.runs["CI"]["jobs"].values()}
        outcome = next((s for s in ("failure", "timed_out", "cancelled", "success") if s in states), state)
        tip.set_run("CI", outcome if states.isdisjoint(UNFINISHED) else "in_progress")

    def _base_status(self, context: str, state: str, branch: str = MAIN, **details: str) -> None:
        self.repository.tip(branch).post_status(context, state, **details)

    def _retarget(self, base: str, stack: str | None = None) -> None:
        for branch in {base, stack or base} - self.repository.branches.keys():
            self.repository.push(branch)
        self.base, self.base_sha, self.stack_base = base, self.repository.tip(base).sha, stack
        self._move()

    def _require(
        self, contexts: list[str], classic: bool = False, approvals: int = 0, resolved: bool = False
    ) -> None:
        rules = Rules(contexts=tuple(contexts), approvals=approvals, resolved=resolved)
        if classic:
            self.repository.classic = rules
        else:
            self.repository.ruleset = rules

    # Feedback

    def _post(self, posts: dict[str, Record], key: str, by: str | None, body: str, **rest: Any) -> None:
        now = self._now()
        post = posts.get(key) or {"id": new_id(), "by": by, "created": now, "sha": self.head.sha}
        posts[key] = post | {"body": body, "at": now, **rest}

    def _comment(self, id: str, body: str, by: str | None = None) -> None:
        if id not in self.comments:
            self._move()
        self._post(self.comments, id, by, body)

    def _comments(self, count: int, by: str | None) -> None:
        for number in range(len(self.comments), len(self.comments) + count):
            self._post(self.comments, f"bulk {number}", by, f"Remark {number}.")
        self._move()

    def _review(self, id: str, state: str, body: str = "", by: str | None = None) -> None:
        before = self.reviews.get(id, {})
        if state not in (before.get("state"), "PENDING"):
            self._move()
            self.requested_reviewers = tuple(login for login in self.requested_reviewers if login != by)
            if before:
                own = {key: post for key, post in self.inlines.items() if post["review"] == id}
                self.inlines |= {key: post | {"at": self._now()} for key, post in own.items()}
        submitted = None if state == "PENDING" else before.get("submitted") or self._now()
        self._post(self.reviews, id, by, body, state=state, submitted=submitted)

    def _inline(
        self,
        id: str,
        body: str,
        by: str | None = None,
        review: str | None = None,
        path: str = "src/upload.py",
        line: int = 40,
        reply_to: str | None = None,
    ) -> None:
        if id in self.inlines:
            self._post(self.inlines, id, by, body)
            return
        if review is None:
            review = f"around {id}"
            self._review(review, "COMMENTED", by=by)
        elif self.reviews[review]["state"] != "PENDING":
            self._move()
        # A reply to a reply belongs to the thread's first comment.
        parent = (self.inlines[reply_to]["parent"] or self.inlines[reply_to]["id"]) if reply_to else None
        self._post(
            self.inlines, id, by, body, review=review, path=path, line=line, parent=parent, resolved=False
        )

    def _resolve(self, id: str, value: bool = True) -> None:
        self.inlines[id] = self.inlines[id] | {"resolved": value}

    def _delete(self, id: str) -> None:
        for posts in (self.comments, self.inlines):
            posts.pop(id, None)

    def _react(self, by: str, content: str) -> None:
        self.reactions += ({"id": new_id(), "by": by, "content": content, "at": self._now()},)

    def _request_review(self, of: str) -> None:
        self.requested_reviewers += (of,)
        self._move()

    def _association(self, by: str, value: str, can_push: bool | None = None) -> None:
        if can_push is None:
            can_push = value in ("OWNER", "MEMBER", "COLLABORATOR")
        self.repository.standings[by] = Standing(value, can_push)

    # The merge

    def _mergeable(self, value: bool | None, state: str | None = None) -> None:
        self.mergeable = value
        self.merge_state = state or {True: "clean", False: "dirty", None: "unknown"}[value]

    def _draft(self, value: bool = True) -> None:
        self.draft = value
        self._move()

    def _auto_merge(self, value: bool = True) -> None:
        self._move()
        self.auto_merge_since = self.updated_at if value else None

    def _queue(self, state: str, reason: str = "failed_checks", job: str | None = None) -> None:
        """`job` is the one that failed on the queue's own commit."""
        self._move()
        self.queued = state == "queued"
        if self.queued:
            self.auto_merge_since = None  # Entering the queue uses the request up.
            return
        branch = f"gh-readonly-queue/{self.base}/pr-{self.number}-{self.repository.tip(self.base).sha}"
        commit = Commit(branch=branch, clock=self._clock)
        if job:
            commit.set_run("queue", "in_progress", event="merge_group")
            commit.set_job("queue", job, "failure")
            commit.set_run("queue", "failure")
        built = None if reason == "merge_conflict" else commit
        self.queue_removals += ({"at": self.updated_at, "reason": reason, "commit": built},)

    def _close(self) -> None:
        self._move()
        self.state, self.closed_at = "closed", self.updated_at

    def _reopen(self) -> None:
        self._move()
        self.state, self.closed_at = "open", None

    def _merge(self) -> None:
        if self.queued:
            self._queue("removed", reason="merged")
        self._close()
        self.state = "merged"
        self._mergeable(False)  # As GitHub can leave it.

    # The repository and the server

    def _fork(self) -> None:
        self.from_fork = True

    def _star(self) -> None:
        self.repository.activity += 1

    def _rename(self, to: str) -> None:
        self.repository.former_names += (self.repository.name,)
        self.repository.name = to

    def _forbid_checks(self) -> None:
        self.repository.private = self.repository.checks_forbidden = True

    def _outage(self, path: str | None) -> None:
        self._faults.outage = path

    def _stale(self) -> None:
        self._history.replay_for_one_poll()
        self.repository.history.replay_for_one_poll()


def _is_visible(review: Record) -> bool:
    return bool(review["state"] != "PENDING" or review["by"] == VIEWER)
