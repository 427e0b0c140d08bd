"""Which feedback may start a turn: not a stranger's, not in a loop, and not a doubtful post while CI runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from t3poll.news.authors import is_marked, is_stranger
from t3poll.news.hearing import Hearing
from t3poll.news.items import MUTE_BOTS, Label, News, plain_login
from t3poll.news.posts import Heard, Urgency
from t3poll.news.snapshot import PostKind
from t3poll.news.told import ToldFeedback

LOOP_LIMIT = 10
LONGEST_RIDE = 10 * 60
_OUTSIDE = " (outside the repository)."


class Turns:
    def __init__(
        self, hearing: Hearing, told: ToldFeedback, *, automatic_wakes: int, riders: Sequence[News]
    ) -> None:
        """`riders` is the unsent news that does not wake."""
        self._hearing = hearing
        self._told = told
        self._automatic_wakes = automatic_wakes
        self._riders = {news.subject: news for news in riders}
        self._doubtful: list[News] = []

    def tell(self, found: Sequence[Heard]) -> None:
        """All but what waits for CI, which `tell_doubtful` decides once CI has been judged."""
        hearing, options = self._hearing, self._hearing.options
        due = []
        for heard in (*self._no_longer_strangers(), *found):
            muted_bot = heard.by_bot and MUTE_BOTS in options.mute
            if muted_bot or plain_login(heard.author or "ghost") in options.mute_authors:
                hearing.keep_quiet(heard.news.text.removesuffix("."), "its author is muted")
                continue
            news = self._by_its_author(heard)
            if news.wakes and heard.urgency is Urgency.WITH_CI and not options.mutes(news.label):
                self._doubtful.append(news)
            else:
                due.append(news)
        if hearing.other_person_wrote:
            self._told.guard_tripped = False
        for news in due:
            hearing.tell(self._guarded(news))

    def tell_doubtful(self, *, is_ci_coming: Callable[[], bool], being_sent: Sequence[News]) -> None:
        """Each rides along with any wake. If none has come when its wait is over, it wakes."""
        hearing = self._hearing
        unsent = {*self._riders, *(news.subject for news in being_sent)}
        waiting = self._told.waiting = {key: at for key, at in self._told.waiting.items() if key in unsent}
        new = {news.subject: news for news in self._doubtful}
        ci_is_coming = bool(waiting or new) and is_ci_coming()
        for subject in dict.fromkeys((*waiting, *new)):
            since, news = (
                waiting.setdefault(subject, hearing.now),
                new.get(subject) or self._riders.get(subject),
            )
            if news is None:
                # If that wake is rejected, it is back.
                hearing.look_again(max(since + LONGEST_RIDE, hearing.now + hearing.options.interval))
            elif ci_is_coming and not (hearing.hurried or hearing.has_lasted(since, LONGEST_RIDE)):
                if subject in new:
                    hearing.tell(replace(news, wakes=False, rule=f"{news.rule}, while CI is unfinished"))
            else:
                del waiting[subject]
                why = "it has waited 10 minutes for CI" if ci_is_coming else "there is no CI left to wait for"
                news = self._guarded(
                    replace(news, wakes=True, rule=", and ".join(filter(None, (news.rule, why))))
                )
                if news.wakes or subject in new:
                    hearing.tell(news)

    def _no_longer_strangers(self) -> list[Heard]:
        """GitHub can say that a reviewer counts a while after it has shown the review."""
        return [
            Heard(
                news=replace(news, text=f"{news.text.removesuffix(_OUTSIDE)}.", wakes=True),
                author=post.author,
                by_bot=False,
                post=post,
            )
            for post in self._hearing.snapshot.posts
            if post.can_push and (news := self._riders.get(post.key)) and news.text.endswith(_OUTSIDE)
        ]

    def _by_its_author(self, heard: Heard) -> News:
        hearing, post, news = self._hearing, heard.post, heard.news
        by_machine = heard.by_bot or bool(post and is_marked(post))
        automatic = by_machine or (heard.author is not None and heard.author == hearing.snapshot.viewer)
        news = replace(news, automatic=automatic, wakes=heard.urgency is not Urgency.NEVER)
        if post and is_stranger(post, hearing.snapshot, self._told.reviewers):
            wakes = news.wakes and hearing.options.anyone
            news = replace(news, text=news.text.removesuffix(".") + _OUTSIDE, wakes=wakes, rule="")
            if post.kind is PostKind.REVIEW and not (wakes or hearing.baseline):
                hearing.look_again(hearing.now + hearing.options.interval)  # For their rights.
        hearing.person_wrote = hearing.person_wrote or (news.wakes and not by_machine)
        hearing.other_person_wrote = hearing.other_person_wrote or (news.wakes and not automatic)
        return news

    def _guarded(self, news: News) -> News:
        hearing, told = self._hearing, self._told
        looping = not (hearing.pushed or hearing.other_person_wrote) and (
            told.guard_tripped or self._automatic_wakes >= LOOP_LIMIT
        )
        if not (looping and news.wakes and news.automatic) or hearing.options.mutes(news.label):
            return news
        if not told.guard_tripped:
            told.guard_tripped = True
            text = (
                f"Watch problem: {LOOP_LIMIT} wakes in a row came only from bots, agents or this GitHub "
                "account. Such posts now ride along with other wakes, until a push or another person's "
                "feedback."
            )
            hearing.tell(News(label=Label.WATCH_PROBLEM, text=text, subject="loop", automatic=True))
        return replace(news, wakes=False, rule="the loop guard has tripped")
