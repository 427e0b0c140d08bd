"""Reading what the answer about a whole pull request needs, and no more than it can show."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from t3poll.github.client import Client
from t3poll.github.merge_facts import ReviewThread, read_threads
from t3poll.github.reader import Reader
from t3poll.news.current import feedback_counts, overview
from t3poll.news.quoting import link
from t3poll.news.snapshot import PostKind, Resource, Snapshot
from t3poll.service.pulls import GitHub, blind_spots
from t3poll.service.status.commands import commands
from t3poll.service.status.discussion import Discussion
from t3poll.service.status.failures import failures_of, share_excerpts
from t3poll.service.status.memory import Memory
from t3poll.service.status.result import NOTICE, Commands, Sections, StatusResult
from t3poll.service.status.sections import SECTIONS, Section, fill
from t3poll.service.status.size_limit import size

_BYTES_FOR_A_FAILURE = 800  # Jobs that fail alike take less, but must leave room for their excerpt.
_MOST_FAILURES = 60
_COMMENTS_OF = {"threads": Resource.INLINE_COMMENTS, "feedback": Resource.COMMENTS}


def whole_report(
    pr: str | None, folder: Path, *, only: str | None, skip: int, room: int, anyone: bool
) -> StatusResult:
    asked = [only] if only else list(SECTIONS)
    with closing(GitHub()) as github, ThreadPoolExecutor(4) as pool:
        client, reference, pull = github.read(github.find(pr, folder))
        memory = Memory.of(reference.url)
        only_recent = [resource for name, resource in _COMMENTS_OF.items() if name != only]
        # A watch's own full reads keep long lists fresh.
        reading = Reader(client, reference, full=not memory.watches, only_recent=only_recent).at_once(pull)
        unread = {name: reading.lists[resource].passed_over for name, resource in _COMMENTS_OF.items()}
        snapshot = reading.snapshot()
        assessment = memory.assess(snapshot)
        failures = failures_of(assessment, memory.named)[skip:] if "failures" in asked else []
        detailed = failures[: min(room // _BYTES_FOR_A_FAILURE, _MOST_FAILURES)]
        details = [pool.submit(each.read_details, client, reference.repository, room) for each in detailed]
        known = _read_threads(client, pull.node_id, snapshot, unread["threads"]) if "threads" in asked else {}
        for done in details:
            done.result()

    share_excerpts(detailed, room)
    discussion = Discussion(
        snapshot=_without_torn_threads(snapshot) if unread["threads"] else snapshot,
        reviewers=memory.reviewers.union(snapshot.requested_reviewers),
        anyone=anyone,
        named=memory.named,
    )
    threads = discussion.threads(known)[skip:] if "threads" in asked else []
    findings = discussion.findings(assessment.ci)[skip:] if "feedback" in asked else []
    named = _kinds_named(snapshot, memory.named)
    sections = {
        "failures": Section(
            entries=[failure.view for failure in detailed],
            count=len(failures),
            named=any(link(failure.result.url) in memory.named for failure in detailed),
        ),
        "threads": Section(
            entries=threads, count=len(threads), named=PostKind.INLINE in named, unread=unread["threads"]
        ),
        "feedback": Section(
            entries=findings,
            count=len(findings),
            named=bool(named - {PostKind.INLINE}),
            unread=unread["feedback"],
        ),
    }

    counts = feedback_counts(assessment)
    counts["inlineComments"] += unread["threads"]
    counts["comments"] += unread["feedback"]
    notes = blind_spots(snapshot)
    if known is None:
        notes.append("Which threads are resolved is unknown without GraphQL, so all are listed.")
    opening: StatusResult = {
        "pr": snapshot.url,
        "notice": NOTICE,
        "state": snapshot.state.value,
        **overview(assessment),
        "feedbackCounts": counts,
        "notes": notes,
        **Sections(),
        **Commands(),
    }
    closing_commands = commands(
        reference,
        runs=any(failure.result.run and not failure.in_queue for failure in detailed),
        threads=bool(threads),
        thread_ids=bool(threads and known),
        feedback=bool(findings),
    )
    room -= size(opening | closing_commands)
    return {**opening, **fill({name: sections[name] for name in asked}, room, skip), **closing_commands}


def _read_threads(
    client: Client, node_id: str, snapshot: Snapshot, unread: int
) -> dict[int, ReviewThread] | None:
    ids = [post.id for post in snapshot.posts if post.kind is PostKind.INLINE]
    return read_threads(client, node_id, back_to=min(ids) if unread else 0) if ids else {}


def _without_torn_threads(snapshot: Snapshot) -> Snapshot:
    """A reply says little without the comment that began its thread."""
    read = {None, *(post.id for post in snapshot.posts if post.kind is PostKind.INLINE)}
    return replace(snapshot, posts=tuple(post for post in snapshot.posts if post.reply_to in read))


def _kinds_named(snapshot: Snapshot, named: Collection[str]) -> set[PostKind]:
    return {post.kind for post in snapshot.posts if named and link(post.url) in named}
