"""Which posts are news. They are tracked by id and by a digest of their substance, never by a cursor."""

from t3poll.news import bots
from t3poll.news.authors import is_own_post, submitted_posts
from t3poll.news.bot_feedback import BotRules
from t3poll.news.hearing import Hearing
from t3poll.news.posts import Heard, describe, post_news
from t3poll.news.snapshot import POST_LISTS, Post, PostKind, Resource
from t3poll.news.told import SeenPost, ToldFeedback, digest

_MOST_FORMER_TEXTS = 5


def hear_feedback(hearing: Hearing, told: ToldFeedback) -> list[Heard]:
    snapshot = hearing.snapshot
    told.reviewers = sorted({*told.reviewers, *snapshot.requested_reviewers})
    # Without the token's account, the agent's own posts cannot be told from others.
    posts = [] if Resource.VIEWER in snapshot.unread else submitted_posts(snapshot)
    reviews = {post.id: post for post in posts if post.kind is PostKind.REVIEW}
    bot_rules = BotRules(hearing, told, posts)
    found = []

    for post in posts:
        raw, bot = digest(post.verdict, post.body), bots.bot_of(post)
        before = told.posts.get(post.key)
        unchanged = before is not None and before.raw == raw
        undecided = post.key in told.settling or post.key in told.placeholders
        if before and unchanged and not (undecided or (bot and before.parts is None)):
            continue
        if before is None and _may_be_a_draft(hearing, told, post, reviews):
            continue
        if not unchanged and _is_from_before_an_edit(hearing, told, post, raw):
            continue
        hearing.changed = hearing.changed or not unchanged
        review = reviews.get(post.review_id or 0)
        if is_own_post(post, snapshot.viewer) or (review and is_own_post(review, snapshot.viewer)):
            told.posts[post.key] = SeenPost(raw=raw, parts={})
            if not unchanged:
                hearing.keep_quiet(describe(post), "the agent's own post")
        elif heard := bot_rules.judge(bot, post, raw) if bot else _judge_person(hearing, told, post, raw):
            found.append(heard)

    found += bot_rules.judge_thumbs()
    if {*POST_LISTS, Resource.VIEWER}.isdisjoint(snapshot.unread):
        bot_rules.forget_deleted()
    return found


def _is_from_before_an_edit(hearing: Hearing, told: ToldFeedback, post: Post, raw: str) -> bool:
    """A lagging server can still have the older text."""
    edited_at, former = told.edited_at.get(post.key, ""), told.former.get(post.key, [])
    if post.edited_at < edited_at:
        return True
    if post.edited_at == edited_at and raw in former and not hearing.believes(f"{post.key} says {raw}"):
        return True
    if post.edited_at:
        told.edited_at[post.key] = post.edited_at
    if before := told.posts.get(post.key):
        told.former[post.key] = [*former, before.raw][-_MOST_FORMER_TEXTS:]
    return False


def _may_be_a_draft(hearing: Hearing, told: ToldFeedback, post: Post, reviews: dict[int, Post]) -> bool:
    """Only its review says whether a comment is a draft, and the list of reviews can lag by a poll."""
    if post.review_id is None or post.review_id in reviews or post.author != hearing.snapshot.viewer:
        told.settling.pop(post.key, None)
        return False
    if Resource.REVIEWS in hearing.snapshot.unread:
        return True
    if hearing.has_settled(told.settling.setdefault(post.key, hearing.now)):
        del told.settling[post.key]
        return False
    return True


def _judge_person(hearing: Hearing, told: ToldFeedback, post: Post, raw: str) -> Heard | None:
    text = " ".join(post.body.split())
    before = told.posts.get(post.key)
    seen = told.posts[post.key] = SeenPost(raw=raw, substance=digest(text))
    # It was a bot's, if the settings have just changed.
    told.settling.pop(post.key, None)
    told.placeholders.pop(post.key, None)
    if hearing.baseline:
        return None
    if before and before.substance == seen.substance:
        hearing.keep_quiet(describe(post), "dismissed" if post.verdict == "DISMISSED" else "same substance")
        return None
    news = post_news(hearing, post, text, edited=before is not None)
    return Heard(news=news, author=post.author, by_bot=False, post=post) if news else None
