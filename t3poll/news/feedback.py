"""When feedback wakes. Items are tracked by id and by a digest of their substance, never by a cursor."""

from dataclasses import replace

from t3poll.news import bots
from t3poll.news.authors import is_own_post, is_stranger, submitted_posts
from t3poll.news.bot_feedback import BotRules
from t3poll.news.hearing import Hearing
from t3poll.news.items import MUTE_BOTS, Label, News, plain_login
from t3poll.news.posts import describe, post_news
from t3poll.news.snapshot import POST_LISTS, Post, PostKind, Resource
from t3poll.news.told import ToldFeedback, digest

LOOP_LIMIT = 10
_MOST_FORMER_TEXTS = 5


def judge_feedback(hearing: Hearing, told: ToldFeedback, *, automatic_wakes: int) -> None:
    snapshot = hearing.snapshot
    told.reviewers = sorted({*told.reviewers, *snapshot.requested_reviewers})
    # Without the token's account, the agent's own posts cannot be told from others.
    posts = [] if Resource.VIEWER in snapshot.unread else submitted_posts(snapshot)
    reviews = {post.id: post for post in posts if post.kind is PostKind.REVIEW}
    bot_rules = BotRules(hearing, told, posts)
    found: list[tuple[str | None, bool, News]] = []

    for post in posts:
        raw = digest(post.verdict, post.body)
        before = told.posts.get(post.key)
        unchanged = before is not None and before[0] == raw
        if unchanged and post.key not in told.settling and post.key not in told.placeholders:
            continue
        if before is None and _may_be_a_draft(hearing, told, post, reviews):
            continue
        if not unchanged and _is_from_before_an_edit(hearing, told, post, raw):
            continue
        hearing.changed = hearing.changed or not unchanged
        review = reviews.get(post.review_id or 0)
        bot = bots.bot_of(post)
        if is_own_post(post, snapshot.viewer) or (review and is_own_post(review, snapshot.viewer)):
            told.posts[post.key] = [raw, "", ""]
            hearing.keep_quiet(describe(post), "the agent's own post")
        elif news := bot_rules.judge(bot, post, raw) if bot else _judge_person(hearing, told, post, raw):
            found.append((post.author, bot is not None, _mark_stranger(hearing, told, post, news)))

    found += [(author, True, news) for author, news in bot_rules.judge_thumbs()]
    if {*POST_LISTS, Resource.VIEWER}.isdisjoint(snapshot.unread):
        bot_rules.forget_deleted()
    _tell(hearing, told, found, automatic_wakes)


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
        told.former[post.key] = [*former, before[0]][-_MOST_FORMER_TEXTS:]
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


def _judge_person(hearing: Hearing, told: ToldFeedback, post: Post, raw: str) -> News | None:
    text = " ".join(post.body.split())
    substance = digest(text)
    before = told.posts.get(post.key)
    told.posts[post.key] = [raw, substance, ""]
    if before and before[1] == substance:
        hearing.keep_quiet(describe(post), "dismissed" if post.verdict == "DISMISSED" else "same substance")
        return None
    return post_news(hearing, post, text, edited=before is not None)


def _mark_stranger(hearing: Hearing, told: ToldFeedback, post: Post, news: News) -> News:
    if not is_stranger(post, hearing.snapshot, told.reviewers):
        return news
    text = f"{news.text.removesuffix('.')} (outside the repository)."
    return replace(news, text=text, wakes=hearing.options.anyone)


def _tell(
    hearing: Hearing, told: ToldFeedback, found: list[tuple[str | None, bool, News]], automatic_wakes: int
) -> None:
    options = hearing.options
    heard = []
    for author, by_bot, news in found:
        automatic = by_bot or (author is not None and author == hearing.snapshot.viewer)
        if plain_login(author or "ghost") in options.mute_authors or (by_bot and MUTE_BOTS in options.mute):
            hearing.keep_quiet(news.text.removesuffix("."), "its author is muted")
        else:
            hearing.person_wrote = hearing.person_wrote or (news.wakes and not by_bot)
            hearing.other_person_wrote = hearing.other_person_wrote or (news.wakes and not automatic)
            heard.append(replace(news, automatic=automatic))

    if hearing.other_person_wrote:
        told.guard_tripped = False
    looping = not (hearing.pushed or hearing.other_person_wrote) and (
        told.guard_tripped or automatic_wakes >= LOOP_LIMIT
    )
    for news in heard:
        if looping and news.automatic and not options.mutes(news.label):
            _trip_guard(hearing, told)
            hearing.tell(replace(news, wakes=False))
        else:
            hearing.tell(news)


def _trip_guard(hearing: Hearing, told: ToldFeedback) -> None:
    if not told.guard_tripped:
        told.guard_tripped = True
        text = (
            f"Watch problem: {LOOP_LIMIT} wakes in a row came only from bots or this GitHub account. Such "
            "posts now ride along with other wakes, until a push or another person's feedback."
        )
        hearing.tell(News(label=Label.WATCH_PROBLEM, text=text, subject="loop", automatic=True))
