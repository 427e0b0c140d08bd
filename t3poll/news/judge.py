"""All the rules, in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from t3poll.news import merge, pull_lag
from t3poll.news.assessment import Assessment, assess
from t3poll.news.ci import is_about_to_pass, is_ci_coming, judge_ci
from t3poll.news.ci_failures import reworded
from t3poll.news.feedback import hear_feedback
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News, Options, Situation, Standing
from t3poll.news.situation import retell, situation
from t3poll.news.snapshot import PullState, Snapshot
from t3poll.news.told import Told, ToldCi
from t3poll.news.turns import Turns
from t3poll.news.unread import judge_unread

BUSY_AFTER_CHANGE = 10 * 60


@dataclass(frozen=True, kw_only=True)
class Outbox:
    """What has become of earlier news."""

    fleeting: Sequence[News] = ()  # Unsent, and still open to withdrawal.
    riders: Sequence[News] = ()  # Unsent, and waiting for something else to wake.
    being_sent: Sequence[News] = ()
    lasting_news_waits: bool = False  # So a wake is coming, whatever the rules find.
    last_sent: Standing | None = None
    automatic_wakes: int = 0  # The latest wakes that only bots or the token's account caused.
    asked: bool = False  # A person wants all that needs doing to be told now.


@dataclass(frozen=True, kw_only=True)
class Judgement:
    told: str
    news: tuple[News, ...]
    silences: tuple[str, ...]
    reworded: tuple[News, ...]  # In place of unsent news on the same subjects.
    # These are None where the snapshot is in doubt, and what was concluded before stands.
    standing: Standing | None
    situation: Situation | None
    still_true: frozenset[str] | None  # Unsent fleeting news about anything else is withdrawn.
    look_at: float | None  # When a rule needs a read, changed or not.
    busy_until: float  # Until when the short gap applies.
    awaits_base: bool
    # Not for a pull request that is only ready because its first CI has yet to appear.
    says_where_it_stands: bool
    ended: bool
    person_acted: bool  # A push or another person's feedback, which ends a loop.
    person_wrote: bool


def baseline(snapshot: Snapshot, options: Options, now: float, *, asked: bool = False) -> Judgement:
    """Count all that is there as told, but for what needs doing if that is `asked` for."""
    told = Told(head=snapshot.head)
    hearing = Hearing(snapshot=snapshot, options=options, now=now, doubts=told.doubts, baseline=True)
    hearing.hurried = snapshot.state is not PullState.OPEN
    standing = _apply_rules(hearing, told, Outbox(asked=asked))
    hearing.silences = list(snapshot.oddities)
    return _conclude(hearing, told, standing, Outbox())


def judge(
    told_before: str, snapshot: Snapshot, options: Options, now: float, outbox: Outbox, *, last: bool = False
) -> Judgement:
    """`last` says that the watch ends with this poll."""
    told = Told.loads(told_before)
    hurried = last or snapshot.state is PullState.MERGED
    hearing = Hearing(snapshot=snapshot, options=options, now=now, doubts=told.doubts, hurried=hurried)
    standing = _apply_rules(hearing, told, outbox)
    if hearing.changed:
        told.changed_at = now
    return _conclude(hearing, told, standing, outbox)


def assess_now(told_before: str | None, snapshot: Snapshot, options: Options, now: float) -> Assessment:
    """For someone who asks, with what a watch remembers if there is one."""
    told = Told.loads(told_before) if told_before else Told(head=snapshot.head)
    hearing = Hearing(snapshot=snapshot, options=options, now=now, doubts=told.doubts, baseline=True)
    _follow_head(hearing, told)
    return assess(hearing, told)


def _apply_rules(hearing: Hearing, told: Told, outbox: Outbox) -> Standing | None:
    if not pull_lag.is_current(hearing, told):
        return None
    _follow_head(hearing, told)
    if pull_lag.is_briefly_closed(hearing, told.pull):
        snapshot = hearing.snapshot
        return Standing(
            head=snapshot.head, branch=snapshot.branch, base=snapshot.base, blockers=("it is closed",)
        )
    assessment = assess(hearing, told)
    # On a pull request that has ended, GitHub's merge fields mean nothing.
    is_open = hearing.snapshot.state is PullState.OPEN
    hearing.hurried = hearing.hurried or not is_open
    if is_open:
        if not pull_lag.parts_agree(hearing, told.pull):
            return None
        if not pull_lag.facts_hold(hearing, told.pull, assessment.blockers):
            return None
        if is_about_to_pass(hearing, told, assessment.ci):
            return None
        merge.judge_base_change(hearing, told.merge, outbox.last_sent)
        merge.judge_conflict(hearing, told.merge)
        merge.judge_queue(hearing, told.merge)
    hearing.person_wrote = hearing.other_person_wrote = outbox.asked
    turns = Turns(hearing, told.feedback, automatic_wakes=outbox.automatic_wakes, riders=outbox.riders)
    turns.tell(hear_feedback(hearing, told.feedback))
    if hearing.person_wrote:
        told.streak.unattended = 0
    judge_ci(hearing, told, assessment)
    turns.tell_doubtful(
        is_ci_coming=lambda: is_ci_coming(hearing, told, assessment.ci), being_sent=outbox.being_sent
    )
    judge_unread(hearing, told.reading)
    if is_open:
        merge.judge_behind(hearing, told, assessment)
        merge.judge_auto_merge(hearing, told.merge)
        _judge_outbox(hearing, told, assessment, outbox)
    else:
        merge.judge_end(hearing)
    if hearing.baseline:
        hearing.news.clear()
    if outbox.asked and is_open:
        retell(hearing, told, assessment)
    hearing.situation = situation(hearing, told, assessment)
    hearing.weigh_absent_doubts()
    hearing.concluded = True
    return assessment.standing


def _follow_head(hearing: Hearing, told: Told) -> None:
    snapshot = hearing.snapshot
    hearing.still_true.add(pushed := f"push:{snapshot.head}")
    if told.head != snapshot.head or told.merge.base not in ("", snapshot.base):
        told.pull.mergeable, told.pull.merge_state = None, "unknown"
        told.ci.failing_on_base, told.ci.recovered_on_base = {}, []
    if told.head != snapshot.head:
        told.head, told.shelved = snapshot.head, []
        told.ci = ToldCi(since=hearing.now, expected=told.ci.expected)
        told.feedback.reviewed.clear()
        told.feedback.spoke.clear()
        told.feedback.guard_tripped = False
        hearing.changed = hearing.pushed = True
        if hearing.options.pushes:
            text = f"Pushed: the head is now {snapshot.head[:7]}."
            hearing.tell(News(label=Label.PUSHED, text=text, subject=pushed, fleeting=True))
        else:
            hearing.keep_quiet(f"New head {snapshot.head[:7]}", "a push alone wakes nobody")


def _judge_outbox(hearing: Hearing, told: Told, assessment: Assessment, outbox: Outbox) -> None:
    # A run that is queued for a moment and then skips must not cost the agent the failure that it deferred.
    subjects = {news.subject for news in hearing.news}
    shelved = [news for news in told.shelved if news.subject not in subjects]
    revived = [news for news in shelved if news.subject in hearing.still_true]
    hearing.news += revived
    if assessment.moved or revived:
        hearing.reworded = reworded(hearing.snapshot, told, assessment.ci, [*outbox.fleeting, *revived])
    of_ci = [news for news in (*shelved, *outbox.fleeting) if news.subject.startswith(f"ci:{told.head[:12]}")]
    told.shelved = [news for news in of_ci if news.subject not in hearing.still_true]

    if readiness := merge.readiness_news(told, assessment, outbox.last_sent):
        kept = [news for news in outbox.fleeting if news.subject in (*hearing.still_true, readiness.subject)]
        wake_is_due = outbox.lasting_news_waits or any(news.wakes for news in (*hearing.news, *kept))
        merge.judge_readiness(hearing, readiness, wake_is_due=wake_is_due)


def _conclude(hearing: Hearing, told: Told, standing: Standing | None, outbox: Outbox) -> Judgement:
    unsent = (*hearing.news, *outbox.fleeting, *told.shelved)
    busy_until = 0.0 if told.changed_at is None else told.changed_at + BUSY_AFTER_CHANGE
    if hearing.ci_awaited and hearing.look_at is not None:
        # CI that is awaited always has a time limit, and the read at that moment judges anew.
        busy_until = max(busy_until, hearing.look_at)
    return Judgement(
        told=told.dumps(),
        news=tuple(hearing.news),
        silences=tuple(hearing.silences),
        standing=standing,
        situation=hearing.situation,
        reworded=tuple(hearing.reworded),
        still_true=frozenset(hearing.still_true) if hearing.concluded else None,
        look_at=hearing.look_at,
        busy_until=busy_until,
        awaits_base=bool(told.ci.failing_on_base)
        or any(each.label is Label.BASE_RECOVERED for each in unsent),
        says_where_it_stands=told.ci.expected or bool(standing and standing.blockers),
        ended=hearing.concluded and hearing.snapshot.state is not PullState.OPEN,
        person_acted=hearing.pushed or hearing.other_person_wrote,
        person_wrote=hearing.person_wrote,
    )
