"""Unresolved threads, and the findings that stand in reviews and comments."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from t3poll.github.merge_facts import ReviewThread
from t3poll.news import bots, markup
from t3poll.news.authors import is_own_post, is_stranger, submitted_posts
from t3poll.news.ci_results import Ci, Result
from t3poll.news.parts import is_noise
from t3poll.news.posts import label_of
from t3poll.news.quoting import link
from t3poll.news.snapshot import CheckState, Post, PostKind, Snapshot
from t3poll.service.status.result import FindingView, PostView, ReviewThreadView, ThreadMarks
from t3poll.service.status.size_limit import Render, cut
from t3poll.service.views import without_empty
from t3poll.support.text import one_line

_MOST_IN_THREAD = 4


@dataclass(frozen=True, kw_only=True)
class Discussion:
    snapshot: Snapshot
    reviewers: Collection[str]
    anyone: bool
    named: Collection[str]  # The links in the latest wake. What they lead to comes first.

    def threads(self, known: Mapping[int, ReviewThread] | None) -> list[Render[ReviewThreadView]]:
        """Latest activity first. Where resolution is unknown, all of them."""
        by_first: dict[int, list[Post]] = {}
        for post in submitted_posts(self.snapshot):
            if post.kind is PostKind.INLINE:
                by_first.setdefault(post.reply_to or post.id, []).append(post)
        threads = [(posts, (known or {}).get(first)) for first, posts in by_first.items()]
        threads.sort(key=lambda pair: (self._precedence(*pair[0]), -pair[0][-1].id))
        return [
            partial(self._thread, posts, thread)
            for posts, thread in threads
            if not (thread and thread.resolved)
        ]

    def findings(self, ci: Ci) -> list[Render[FindingView]]:
        """Newest first, and strangers last."""
        posts: dict[object, Post] = {}
        for post in submitted_posts(self.snapshot):
            if (
                post.kind is not PostKind.INLINE
                and post.body.strip()
                and not is_own_post(post, self.snapshot.viewer)
            ):
                bot = bots.bot_of(post)
                if not (bot and is_noise(bot, post)):
                    # A bot's review replaces its earlier rounds, unless it may be another tool's.
                    is_a_round = bot and not bot.shared and post.kind is PostKind.REVIEW
                    posts[post.author if is_a_round else post.key] = post
        # Reviews and comments have ids of their own, so each kind is ranked by itself and they take turns.
        ranked = [
            (self._precedence(post), rank, post)
            for kind in (PostKind.REVIEW, PostKind.COMMENT)
            for rank, post in enumerate(
                sorted((p for p in posts.values() if p.kind is kind), key=lambda p: -p.id)
            )
        ]
        # A review bot's check can end as neutral because it has found bugs.
        neutral = [
            r
            for r in ci.having(CheckState.NEUTRAL)
            if r.summary and r.check and bots.known_bot(r.check.app).reviews
        ]
        entries: list[Render[FindingView]] = [partial(_check_summary, result) for result in neutral]
        return entries + [
            partial(self._finding, post) for *_, post in sorted(ranked, key=lambda item: item[:2])
        ]

    def _precedence(self, *posts: Post) -> tuple[bool, bool]:
        return not any(link(post.url) in self.named for post in posts), self._withheld(posts[0])

    def _withheld(self, post: Post) -> bool:
        return not self.anyone and is_stranger(post, self.snapshot, self.reviewers)

    def _post(self, post: Post, room: int) -> PostView:
        author = post.author and one_line(post.author, 60)
        if self._withheld(post):
            return PostView(author=author, withheld="outside the repository")
        return PostView(
            author=author, quoted=cut(markup.readable(post.body) if bots.bot_of(post) else post.body, room)
        )

    def _finding(self, post: Post, room: int) -> FindingView:
        return {"kind": label_of(post).value, "url": link(post.url), **self._post(post, room)}

    def _thread(self, posts: list[Post], thread: ReviewThread | None, room: int) -> ReviewThreadView:
        first = posts[0]
        shown = [first, *posts[1:][1 - _MOST_IN_THREAD :]]
        marks = ThreadMarks(
            threadId=thread.id if thread else None,
            outdated=bool(thread and thread.outdated),
            answered=is_own_post(posts[-1], self.snapshot.viewer),
            repliesLeftOut=len(posts) - len(shown),
        )
        return {
            "path": one_line(first.path, 300),
            "line": first.line,
            "replyTo": first.reply_to or first.id,
            **without_empty(marks),
            "comments": [self._post(post, room // len(shown)) for post in shown],
        }


def _check_summary(result: Result, room: int) -> FindingView:
    return FindingView(
        kind="Check",
        url=link(result.url),
        author=one_line(result.name, 100),
        quoted=cut(result.summary, room),
    )
