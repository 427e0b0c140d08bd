"""When a bot wakes: for findings and verdicts, once, and never for its work in progress."""

from functools import cached_property

from t3poll.news import bots
from t3poll.news.bots import Bot
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.posts import describe, post_news
from t3poll.news.quoting import who
from t3poll.news.snapshot import Post, PostKind
from t3poll.news.told import ToldFeedback, digest

PLACEHOLDER_LIMIT = 30 * 60
_IN_PROGRESS = "in progress"  # In place of a substance, so that whatever follows is a change.


class BotRules:
    def __init__(self, hearing: Hearing, told: ToldFeedback, posts: list[Post]) -> None:
        self._hearing = hearing
        self._told = told
        self._posts = posts
        self._head = hearing.snapshot.head[:7]

    def judge(self, bot: Bot, post: Post, raw: str) -> News | None:
        hearing, told = self._hearing, self._told
        before = told.posts.get(post.key)
        changed = before is None or before[0] != raw
        _, known, head = before or ("", "", "")
        text = bots.substance(post.body)

        if bots.is_placeholder(bot, post, text, was_one=known == _IN_PROGRESS):
            told.posts[post.key] = [raw, _IN_PROGRESS, head]
            told.settling.pop(post.key, None)
            return self._judge_placeholder(post, changed=changed)
        told.placeholders.pop(post.key, None)
        if bots.is_chatter(bot, post, text):
            told.posts[post.key] = [raw, "", head]
            told.settling.pop(post.key, None)
            return self._quiet(post, "deploy, coverage and status notes do not wake")

        substance = digest(bot.logins[0], post.path, text)
        if before is None:
            return self._judge_new(bot, post, text, [raw, substance, self._head])
        told.posts[post.key] = [raw, substance, self._head if substance != known else head]
        if substance != known:
            told.settling[post.key] = hearing.now
        elif post.key not in told.settling:
            return self._quiet(post, "only its times, ids or links changed")
        return self._judge_edit(bot, post, text, changed=changed)

    def judge_thumbs(self) -> list[tuple[str, News]]:
        hearing, told = self._hearing, self._told
        found = []
        for thumb in hearing.snapshot.thumbs:
            bot = bots.known_bot(thumb.author)
            if thumb.id in told.thumbs or not bots.thumb_is_a_review(bot):
                continue
            told.thumbs.append(thumb.id)
            hearing.changed = True
            if self._is_recent(told.spoke, bot, hearing.now):
                hearing.keep_quiet(f"Thumbs-up by {who(thumb.author)}", "part of the review that was told")
                continue
            self._note(bot, reviewed=True)
            text = f"Review by {who(thumb.author)}: finished with a thumbs-up."
            news = News(label=Label.REVIEW, text=text, url=hearing.snapshot.url, subject=f"thumb:{thumb.id}")
            found.append((thumb.author, news))
        return found

    def forget_deleted(self) -> None:
        for timers in (self._told.settling, self._told.placeholders):
            for key in [key for key in timers if key not in self._present]:
                del timers[key]

    def _judge_placeholder(self, post: Post, *, changed: bool) -> News | None:
        hearing, told = self._hearing, self._told
        if changed and not hearing.baseline:
            told.placeholders[post.key] = hearing.now
            self._quiet(post, "a placeholder for work in progress")
        if post.key not in told.placeholders:
            return None
        if not hearing.has_lasted(told.placeholders[post.key], PLACEHOLDER_LIMIT):
            return None
        del told.placeholders[post.key]
        text = f"Review by {who(post.author)} has shown as in progress for 30 minutes."
        return News(label=Label.REVIEW, text=text, url=post.url, subject=f"stuck:{post.key}")

    def _judge_new(self, bot: Bot, post: Post, text: str, record: list[str]) -> News | None:
        hearing, told = self._hearing, self._told
        repost = not hearing.baseline and self._is_repost(bot, post, record[1])
        told.posts[post.key] = record
        if repost:
            return self._quiet(post, "a repost of the same text")
        clean = bots.says_clean(bot, post)
        if clean and self._is_recent(told.spoke, bot, hearing.now):
            return self._quiet(post, "part of the review that was told")
        news = post_news(hearing, post, text, edited=False, label=Label.REVIEW if clean else None)
        if news:
            self._note(bot, reviewed=clean or (post.kind is not PostKind.COMMENT and post.reply_to is None))
        return news

    def _judge_edit(self, bot: Bot, post: Post, text: str, *, changed: bool) -> News | None:
        hearing, told = self._hearing, self._told
        since = told.settling[post.key]
        if not (hearing.hurried or hearing.has_settled(since)):
            return self._quiet(post, "a bot's edit counts once it stops changing") if changed else None
        del told.settling[post.key]
        summary = post.kind is PostKind.COMMENT
        if summary and self._is_recent(told.reviewed, bot, since):
            return self._quiet(post, "its summary is part of the review that was told")
        self._note(bot, reviewed=False)
        return post_news(
            hearing, post, text, edited=True, label=Label.REVIEW if summary and bot.reviews else None
        )

    def _is_repost(self, bot: Bot, post: Post, substance: str) -> bool:
        if post.kind is PostKind.REVIEW:
            return False  # Each one ends a round, even in the same words.
        for key, head in self._earlier.get(substance, ()):
            if post.kind is PostKind.INLINE:
                # One remark can be due on two lines of a file.
                if key not in self._present:
                    return True
            elif key not in self._present or head == self._head or not bot.reviews:
                return True
        return False

    def _is_recent(self, moments: dict[str, float], bot: Bot, moment: float) -> bool:
        earlier = moments.get(bot.logins[0])
        return earlier is not None and moment - earlier <= 2 * self._hearing.options.interval

    def _note(self, bot: Bot, *, reviewed: bool) -> None:
        if not self._hearing.baseline:
            self._told.spoke[bot.logins[0]] = self._hearing.now
            if reviewed:
                self._told.reviewed[bot.logins[0]] = self._hearing.now

    def _quiet(self, post: Post, rule: str) -> News | None:
        self._hearing.keep_quiet(describe(post), rule)
        return None

    @cached_property
    def _present(self) -> set[str]:
        return {post.key for post in self._posts}

    @cached_property
    def _earlier(self) -> dict[str, list[tuple[str, str]]]:
        """Bots' posts by substance."""
        index: dict[str, list[tuple[str, str]]] = {}
        for key, (_, substance, head) in self._told.posts.items():
            if head and not key.startswith(PostKind.REVIEW):
                index.setdefault(substance, []).append((key, head))
        return index
