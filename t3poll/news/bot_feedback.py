"""When a bot wakes: for each finding and verdict, once a head, and never for its work in progress."""

from dataclasses import replace
from functools import cached_property

from t3poll.news import bots, markup
from t3poll.news.bots import Bot
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.parts import Part, parts_of
from t3poll.news.posts import Heard, Urgency, describe, post_news
from t3poll.news.quoting import who
from t3poll.news.senses import Gist
from t3poll.news.snapshot import Post, PostKind
from t3poll.news.told import SeenPart, SeenPost, ToldFeedback, digest

PLACEHOLDER_LIMIT = 30 * 60
REPEAT_WINDOW = 10 * 60


class BotRules:
    def __init__(self, hearing: Hearing, told: ToldFeedback, posts: list[Post]) -> None:
        self._hearing = hearing
        self._told = told
        self._posts = posts
        self._head = hearing.snapshot.head[:7]

    def judge(self, bot: Bot, post: Post, raw: str) -> Heard | None:
        hearing, told = self._hearing, self._told
        before = told.posts.get(post.key)
        parts = parts_of(bot, post, was_working=bool(before and before.working))
        seen = told.posts[post.key] = SeenPost(
            raw=raw,
            substance=digest(bot.logins[0], post.path, _substance(post)),
            head=self._head,
            at=hearing.now,
            working=any(part.sense.gist is Gist.WORKING for part in parts),
            parts={_name(p): SeenPart(self._head, digest(p.text)) for p in parts if not p.is_noise},
        )
        if hearing.baseline:
            return None
        if not seen.working:
            told.placeholders.pop(post.key, None)
        elif before is None or before.raw != raw:
            told.placeholders[post.key] = hearing.now
        if before is None:
            heard = self._judge_new(bot, post, parts, seen)
        elif before.parts is None and (seen.working or not before.working):
            heard = self._judge_adopted(bot, post, parts, before, seen)
        else:
            heard = self._judge_edit(bot, post, parts, before, seen)
        stuck = self._judge_placeholder(post)
        return heard or stuck

    def judge_thumbs(self) -> list[Heard]:
        hearing, told = self._hearing, self._told
        found = []
        for thumb in hearing.snapshot.thumbs:
            bot = bots.known_bot(thumb.author)
            if thumb.id in told.thumbs or bot.has_check:
                continue
            told.thumbs.append(thumb.id)
            hearing.changed = True
            if self._is_recent(told.spoke, bot, hearing.now):
                hearing.keep_quiet(f"Thumbs-up by {who(thumb.author)}", "part of the review that was told")
                continue
            self._note(bot, reviewed=True)
            news = News(
                label=Label.REVIEW,
                text=f"Review by {who(thumb.author)}: finished with a thumbs-up.",
                url=hearing.snapshot.url,
                subject=f"thumb:{thumb.id}",
                rule="a reviewer's verdict",
            )
            found.append(Heard(news=news, author=thumb.author, by_bot=True))
        return found

    def forget_deleted(self) -> None:
        for timers in (self._told.settling, self._told.placeholders):
            for key in [key for key in timers if key not in self._present]:
                del timers[key]

    def _judge_placeholder(self, post: Post) -> Heard | None:
        hearing, timers = self._hearing, self._told.placeholders
        if post.key not in timers or not hearing.has_lasted(timers[post.key], PLACEHOLDER_LIMIT):
            return None
        del timers[post.key]
        text = f"Review by {who(post.author)} has shown as in progress for 30 minutes."
        news = News(label=Label.REVIEW, text=text, url=post.url, subject=f"stuck:{post.key}")
        return Heard(news=news, author=post.author, by_bot=True, post=post)

    def _judge_new(self, bot: Bot, post: Post, parts: list[Part], seen: SeenPost) -> Heard | None:
        if not seen.parts:
            return self._quiet(post, parts[0].sense.rule)
        earlier = [(key, each) for key, each in self._alike(post, seen) if key != post.key]
        if any(self._is_repeat(bot, post, seen, *pair) for pair in earlier):
            return self._quiet(post, "the same text was told on this head")
        heard = self._tell(bot, post, parts, edited=False, since=self._hearing.now)
        if heard and earlier and parts[0].sense.gist is Gist.REFUSAL:
            return _with(heard, Urgency.WITH_CI, "a reviewer is still stopped")
        return heard

    def _judge_adopted(
        self, bot: Bot, post: Post, parts: list[Part], before: SeenPost, seen: SeenPost
    ) -> Heard | None:
        """These rules have not read it before, and what it said then counts as told."""
        if before.raw == seen.raw:
            return None
        if before.substance == seen.substance or seen.working:
            return self._quiet(post, "only its times, ids or links changed")
        if (before.head and before.substance) or self._hearing.pushed or not seen.parts:
            return self._judge_edit(bot, post, parts, replace(before, parts={}), seen)
        heard = self._tell(bot, post, parts, edited=True, since=self._hearing.now)
        return heard and _with(heard, Urgency.NEVER, "its earlier text is unknown, so it may be nothing new")

    def _judge_edit(
        self, bot: Bot, post: Post, parts: list[Part], before: SeenPost, seen: SeenPost
    ) -> Heard | None:
        hearing, told = self._hearing, self._told
        fresh = _fresh_parts(post, parts, before, seen)
        if not fresh:
            told.settling.pop(post.key, None)
            if not seen.parts:
                told.waiting.pop(post.key, None)
            seen.head, seen.at = before.head, before.at
            rule = "nothing that matters in it changed" if seen.parts else parts[0].sense.rule
            return self._quiet(post, rule) if before.raw != seen.raw else None
        if before.substance != seen.substance or post.key not in told.settling:
            told.settling[post.key] = hearing.now
        since = told.settling[post.key]
        # With its review in this very poll, it costs no wake of its own.
        with_review = told.reviewed.get(bot.logins[0]) == hearing.now
        if not (hearing.hurried or with_review or hearing.has_settled(since)):
            told.posts[post.key] = replace(before, raw=seen.raw, substance=seen.substance)
            rule = "a bot's edit counts once it stops changing"
            return self._quiet(post, rule) if before.raw != seen.raw else None
        del told.settling[post.key]
        return self._tell(bot, post, fresh, edited=True, since=since)

    def _tell(self, bot: Bot, post: Post, parts: list[Part], *, edited: bool, since: float) -> Heard | None:
        if self._is_recent(self._told.reviewed, bot, since):
            parts = [part for part in parts if not _only_sums_up(part)]
            if not parts:
                return self._quiet(post, "part of the review that was told")
        (gist, rule), in_conversation = parts[0].sense, post.kind is PostKind.COMMENT
        ends_a_round = gist is Gist.VERDICT and bool(parts[0].marker)
        is_review = in_conversation and (ends_a_round or (edited and bot.reviews))
        text = parts[0].marker or markup.readable(post.body)
        news = post_news(self._hearing, post, text, edited=edited, label=Label.REVIEW if is_review else None)
        if news is None:
            return None
        if gist in (Gist.FINDING, Gist.VERDICT):
            self._note(bot, reviewed=ends_a_round or not (in_conversation or edited or post.reply_to))
        heard = Heard(news=news, author=post.author, by_bot=True, post=post)
        return _with(heard, Urgency.WITH_CI if gist is Gist.UNSURE else Urgency.NOW, rule)

    def _alike(self, post: Post, seen: SeenPost) -> list[tuple[str, SeenPost]]:
        if post.kind is PostKind.REVIEW:
            return []  # Each one ends a round, even in the same words.
        alike = self._by_substance.setdefault(seen.substance, [])
        alike.append(post.key)
        records = ((key, self._told.posts[key]) for key in alike if key.startswith(post.kind))
        names = (seen.parts or {}).keys()
        return [(key, each) for key, each in records if each.parts is None or each.parts.keys() == names]

    def _is_repeat(self, bot: Bot, post: Post, seen: SeenPost, key: str, earlier: SeenPost) -> bool:
        if earlier.head != self._head:
            return False
        if key not in self._present:
            return True
        # One remark can be due on two lines, or from two tools. Later, or when asked, it is a new answer.
        if post.kind is PostKind.INLINE or (bot.shared and earlier.raw != seen.raw):
            return False
        asked = self._present[key].id < self._last_asked < post.id
        return not asked and self._hearing.now - earlier.at < REPEAT_WINDOW

    def _is_recent(self, moments: dict[str, float], bot: Bot, moment: float) -> bool:
        earlier = moments.get(bot.logins[0])
        return earlier is not None and moment - earlier <= 2 * self._hearing.options.interval

    def _note(self, bot: Bot, *, reviewed: bool) -> None:
        if not (self._hearing.baseline or bot.shared):
            self._told.spoke[bot.logins[0]] = self._hearing.now
            if reviewed:
                self._told.reviewed[bot.logins[0]] = self._hearing.now

    def _quiet(self, post: Post, rule: str) -> Heard | None:
        self._hearing.keep_quiet(describe(post), rule)
        return None

    @cached_property
    def _present(self) -> dict[str, Post]:
        return {post.key: post for post in self._posts}

    @cached_property
    def _last_asked(self) -> int:
        comments = (post for post in self._posts if post.kind is PostKind.COMMENT)
        return max((post.id for post in comments if not bots.bot_of(post)), default=0)

    @cached_property
    def _by_substance(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for key, seen in self._told.posts.items():
            index.setdefault(seen.substance, []).append(key)
        return index


def _substance(post: Post) -> str:
    return markup.without_churn(markup.shown(markup.pieces(post.body)))


def _name(part: Part) -> str:
    """The same for as long as it says the same. A banner does, whatever details it lists."""
    is_banner = part.marker and part.sense.gist is Gist.REFUSAL
    return digest(part.marker, "" if is_banner else markup.without_churn(markup.captioned(part.text)))


def _fresh_parts(post: Post, parts: list[Part], before: SeenPost, seen: SeenPost) -> list[Part]:
    """Those that are news. The others keep, in `seen`, the head on which they were told."""
    told, present = before.parts or {}, seen.parts or {}
    named = {_name(part): part for part in parts if not part.is_noise}
    refusals = {name for name, part in named.items() if part.sense.gist is Gist.REFUSAL}
    can_repeat = post.kind is PostKind.COMMENT and not seen.working
    # A round that ends in the same words as the last one is news, and so is the same complaint on a new head.
    round_ended = before.working and refusals <= told.keys()
    for name in named.keys() & told.keys():
        was, now = told[name], present[name]
        said_again = round_ended or (was.head != now.head and was.text != now.text)
        if name in refusals or not (can_repeat and said_again):
            present[name] = now._replace(head=was.head)
            del named[name]
    return list(named.values())


def _only_sums_up(part: Part) -> bool:
    return bool(part.marker) and part.sense.gist in (Gist.VERDICT, Gist.UNSURE)


def _with(heard: Heard, urgency: Urgency, rule: str) -> Heard:
    return replace(heard, news=replace(heard.news, rule=rule), urgency=urgency)
