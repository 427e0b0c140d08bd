"""Whose move it is: what is left to the agent, and who is waited for when nothing is."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from t3poll.news.assessment import Assessment
from t3poll.news.authors import is_own_post, standing_verdicts
from t3poll.news.blockers import Cause
from t3poll.news.ci_failures import STREAK_LIMIT, failing_on_base, is_looping, standing_failures
from t3poll.news.current import overview
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, Mover, News, Situation
from t3poll.news.merge import conflict_news
from t3poll.news.posts import describe
from t3poll.news.quoting import quoted, quoted_list, who
from t3poll.news.snapshot import CheckState, Post, PostKind, PullState, Resource, Snapshot
from t3poll.news.told import SeenTask, Told, digest
from t3poll.news.turns import LOOP_LIMIT
from t3poll.support.text import one_line

_OF_PEOPLE = (Cause.GATE, Cause.CHANGES, Cause.APPROVAL, Cause.THREADS, Cause.HIDDEN_RULE)


class _Task(NamedTuple):
    label: Label  # Of the news that tells of it.
    text: str
    is_pressing: bool = True
    stops_green: bool = False
    stops_merge: bool = True


def situation(hearing: Hearing, told: Told, assessment: Assessment) -> Situation:
    snapshot, options, seen = hearing.snapshot, hearing.options, overview(assessment)
    is_open = snapshot.state is PullState.OPEN
    is_ready = is_open and not assessment.blockers
    tasks = list(_tasks(told, assessment)) if is_open else []
    task = next((each for each in tasks if each.stops_merge and not options.mutes(each.label)), None)
    attempt = max((run.attempt for run in told.ci.reports.runs), default=1)
    this_round = f"{snapshot.head[:12]}.{attempt}"
    has_replied = _has_replied_since(hearing, told, digest(this_round, task and task.text, is_ready))

    if options.pushes:
        waits_for, task = Mover.AUTHOR, None
    elif task:
        waits_for = Mover.REVIEWERS if has_replied and not is_ready else Mover.AGENT
    elif is_ready:
        waits_for = Mover.CI if snapshot.auto_merge else Mover.AGENT
    else:
        waits_for = _someone_else(assessment)
    return Situation(
        title=one_line(snapshot.title, 200),
        state=snapshot.state,
        round=this_round,
        ci=seen["ci"],
        ci_moved_at=told.ci.since,
        expects_ci=told.ci.expected,
        review=seen["review"],
        waits_for=waits_for,
        is_ready=is_ready,
        against_green=next((each.text for each in tasks if each.stops_green), ""),
        against_merge=next((each.text for each in tasks if each.stops_merge), ""),
        task=task.text if task else "",
        task_is_pressing=bool(task and task.is_pressing and not has_replied),
        since=told.task.since,
        problem=next(_problems(told), ""),
    )


def retell(hearing: Hearing, told: Told, assessment: Assessment) -> None:
    """Each failure, conflict and unanswered request for changes, whether or not it was told before."""
    snapshot = hearing.snapshot
    found = standing_failures(snapshot, assessment.ci)
    found += [conflict_news(snapshot)] if told.merge.conflicted else []
    found += [
        News(label=Label.CHANGES_REQUESTED, text=f"{describe(post)}.", url=post.url, subject=post.key)
        for post in _unanswered_requests(snapshot)
    ]
    told.ci.failures = list(dict.fromkeys([*told.ci.failures, *(r.attempt for r in assessment.ci.failures)]))
    waking = {news.subject for news in hearing.news if news.wakes}
    for news in found:
        if news.subject not in waking:
            hearing.tell(news)


def _tasks(told: Told, assessment: Assessment) -> Iterator[_Task]:
    """The gravest first."""
    snapshot, ci = assessment.snapshot, assessment.ci
    causes = [blocker.cause for blocker in assessment.blockers]
    if told.merge.conflicted:
        yield _Task(Label.MERGE_CONFLICT, f"It conflicts with {quoted(snapshot.base)}.", stops_green=True)
    for state in (CheckState.FAILED, CheckState.CANCELLED):
        # What was cancelled while CI runs may yet be replaced.
        if (results := ci.having(state)) and (state is CheckState.FAILED or ci.complete):
            needed = list(filter(ci.is_needed, results))
            names = quoted_list([result.name for result in needed or results])
            there = f", as on {quoted(snapshot.base)}" if failing_on_base(snapshot, needed) else ""
            text = f"CI {'failed' if state is CheckState.FAILED else 'was cancelled'}{there}: {names}."
            label = Label.CI_FAILED if state is CheckState.FAILED else Label.CI_FINISHED
            yield _Task(label, text, stops_green=True, stops_merge=bool(needed))
    if requests := _unanswered_requests(snapshot):
        names = ", ".join(who(post.author) for post in requests[:5])
        yield _Task(Label.CHANGES_REQUESTED, f"Changes are requested by {names}.")
    if {*told.ci.blocked} - {"approval"} and not ci.complete:
        yield _Task(Label.CI_BLOCKED, "CI is not going to finish.", stops_green=True)
    if ci.verdict == "skipped":
        yield _Task(Label.CI_FINISHED, "CI skipped everything.", stops_green=True, stops_merge=False)
    if causes == [Cause.BEHIND]:
        yield _Task(Label.BEHIND_BASE, f"It is behind {quoted(snapshot.base)}.")
    if Cause.THREADS in causes and not _is_answered(snapshot, _latest_inline(snapshot)):
        yield _Task(Label.COMMENT, "Review threads are unresolved.", is_pressing=False)
    if Cause.DRAFT in causes and Cause.CI not in causes:
        yield _Task(Label.MERGE_BLOCKED, "It is still a draft.", is_pressing=False)


def _someone_else(assessment: Assessment) -> Mover:
    causes = {blocker.cause for blocker in assessment.blockers}
    if assessment.ci.having(CheckState.AWAITING_APPROVAL):
        return Mover.REVIEWERS
    return Mover.CI if Cause.CI in causes or causes.isdisjoint(_OF_PEOPLE) else Mover.REVIEWERS


def _has_replied_since(hearing: Hearing, told: Told, mark: str) -> bool:
    """Since the pull request came to what `mark` stands for."""
    replies = sum(1 for _ in _replies(hearing.snapshot))
    if told.task.mark != mark:
        told.task = SeenTask(mark=mark, since=hearing.now, replies=replies)
    return replies > told.task.replies


def _replies(snapshot: Snapshot) -> Iterable[Post]:
    """The agent's, or its user's."""
    viewer = snapshot.viewer
    return (
        post
        for post in snapshot.posts
        if post.body and ((viewer and post.author == viewer) or is_own_post(post, viewer))
    )


def _unanswered_requests(snapshot: Snapshot) -> list[Post]:
    """GitHub shows a request for changes until its reviewer looks again, whatever was done about it."""
    return [
        post
        for post in standing_verdicts(snapshot).values()
        if post.verdict == "CHANGES_REQUESTED"
        and post.author not in snapshot.requested_reviewers
        and not _is_answered(snapshot, post)
    ]


def _latest_inline(snapshot: Snapshot) -> Post | None:
    replies = {post.key for post in _replies(snapshot)}
    inline = (post for post in snapshot.posts if post.kind is PostKind.INLINE and post.key not in replies)
    return max(inline, key=lambda post: post.submitted_at, default=None)


def _is_answered(snapshot: Snapshot, post: Post | None) -> bool:
    if post is None or post.commit not in ("", snapshot.head):
        return True
    return any(reply.submitted_at > post.submitted_at for reply in _replies(snapshot))


def _problems(told: Told) -> Iterator[str]:
    if is_looping(told.streak):
        yield f"{STREAK_LIMIT} pushes have not made CI pass."
    if told.feedback.guard_tripped:
        yield f"{LOOP_LIMIT} wakes in a row came only from bots, agents or this GitHub account."
    for name in told.reading.unread_told:
        if told.reading.unread_since[name]:  # What could never be read is no problem.
            yield f"Its {Resource[name]} have been unreadable for an hour."
