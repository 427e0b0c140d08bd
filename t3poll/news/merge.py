"""When the merge wakes: the base, a conflict, the queue, readiness, and the end."""

from t3poll.news.assessment import Assessment
from t3poll.news.blockers import Cause
from t3poll.news.ci import is_verdict_due
from t3poll.news.ci_results import read_ci
from t3poll.news.ci_scope import Scope
from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News, Standing
from t3poll.news.quoting import quoted, quoted_list
from t3poll.news.snapshot import PullState, Snapshot
from t3poll.news.told import Told, ToldMerge

_REMOVAL_REASONS = {
    "failed_checks": "checks failed on the queue's own commit",
    "ci_failure": "checks failed on the queue's own commit",
    "checks_timed_out": "the queue's checks timed out",
    "merge_conflict": "it conflicts with what is ahead of it",
    "manual": "someone took it out",
}
# The others have news of their own, or are no news at all.
_UNTOLD_CAUSES = (Cause.GATE, Cause.DRAFT, Cause.CHANGES, Cause.APPROVAL, Cause.THREADS, Cause.HIDDEN_RULE)


def judge_base_change(hearing: Hearing, told: ToldMerge, last_sent: Standing | None) -> None:
    base, known = hearing.snapshot.base, last_sent.base if last_sent else told.base
    hearing.still_true.add(f"base:{base}")
    if told.base not in ("", base):
        hearing.changed = True
        told.conflict_head = told.behind_head = ""
        if base != known:
            text = f"Base changed from {quoted(known)} to {quoted(base)}."
            hearing.tell(News(label=Label.BASE_CHANGED, text=text, subject=f"base:{base}", fleeting=True))
    told.base = base


def judge_conflict(hearing: Hearing, told: ToldMerge) -> None:
    snapshot = hearing.snapshot
    if snapshot.mergeable is not None and told.conflicted == snapshot.mergeable:
        told.conflicted = not snapshot.mergeable
        hearing.changed = True
        if snapshot.mergeable:
            told.conflict_head = ""
            hearing.keep_quiet("The conflict is gone", "nothing is left to do about it")
    if not told.conflicted:
        return
    news = conflict_news(snapshot)
    hearing.still_true.add(news.subject)
    if snapshot.mergeable is False and told.conflict_head != snapshot.head:
        told.conflict_head = snapshot.head
        hearing.tell(news)


def conflict_news(snapshot: Snapshot) -> News:
    text = f"Merge conflict with {quoted(snapshot.base)}."
    return News(label=Label.MERGE_CONFLICT, text=text, subject=f"conflict:{snapshot.head}", fleeting=True)


def judge_queue(hearing: Hearing, told: ToldMerge) -> None:
    facts = hearing.snapshot.merge_facts
    if facts is not None and facts.last_removal >= (told.last_removal or ""):
        # The timeline also shows a stay in the queue that began and ended between two polls.
        recorded = told.last_removal is not None and facts.last_removal != told.last_removal
        left = not facts.queued and (told.queued or (recorded and not told.removal_told_early))
        # Only the timeline has the reason, and it can be a moment late.
        if left and not (recorded or hearing.believes("it left the queue for no reason")):
            return
        if left or recorded:
            told.removal_told_early = left and not recorded
        if left:
            hearing.tell(_removal(hearing.snapshot, facts.removal_reason if recorded else None))
        elif facts.queued and not told.queued:
            hearing.keep_quiet("It entered the merge queue", "nothing to do but wait")
        hearing.changed = hearing.changed or left or facts.queued != told.queued
        told.queued, told.last_removal = facts.queued, facts.last_removal
    if not told.queued:
        hearing.still_true.add("queue")


def _removal(snapshot: Snapshot, reason: str | None) -> News:
    why = reason and _REMOVAL_REASONS.get(reason.lower(), f"GitHub gives the reason {quoted(reason, 60)}")
    text = f"Left merge queue without being merged{f': {why}' if why else ''}."
    failures = [] if reason is None else read_ci(snapshot.queue_reports, Scope()).failures
    if failures:
        text += f" Failed there: {quoted_list([result.name for result in failures])}."
    url = failures[0].url if failures else ""
    return News(label=Label.LEFT_MERGE_QUEUE, text=text, url=url, subject="queue", fleeting=True)


def judge_auto_merge(hearing: Hearing, told: ToldMerge) -> None:
    # Entering the merge queue, or being merged, uses the request up a moment before it shows.
    if told.auto_merge and not (hearing.snapshot.auto_merge or told.queued):
        if not (hearing.news or hearing.doubt_has_lasted or _has_stood(hearing, "auto-merge is off")):
            return
        text = "Merge blocked: auto-merge was switched off."
        hearing.tell(News(label=Label.MERGE_BLOCKED, text=text, subject="auto-merge", fleeting=True))
    told.auto_merge = hearing.snapshot.auto_merge
    if not (told.auto_merge or told.queued):
        hearing.still_true.add("auto-merge")


def judge_behind(hearing: Hearing, told: Told, assessment: Assessment) -> None:
    snapshot, causes = hearing.snapshot, [blocker.cause for blocker in assessment.blockers]
    if causes != [Cause.BEHIND] or (assessment.ci.has_begun and is_verdict_due(told.ci, assessment.ci)):
        return
    subject = f"behind:{snapshot.head}"
    hearing.still_true.add(subject)
    if told.merge.behind_head != snapshot.head:
        told.merge.behind_head = snapshot.head
        text = f"Behind base: only an update from {quoted(snapshot.base)} still blocks the merge."
        hearing.tell(News(label=Label.BEHIND_BASE, text=text, subject=subject, fleeting=True))


def readiness_news(told: Told, assessment: Assessment, last_sent: Standing | None) -> News | None:
    """What the agent was last told about the merge, put right."""
    ci, blockers = assessment.ci, assessment.blockers
    concluded = ci.complete and not is_verdict_due(told.ci, ci)
    if last_sent is None or told.merge.queued:
        return None
    if last_sent.blockers:
        passed = concluded and ci.lets_it_merge
        if blockers or not passed or last_sent.head != assessment.snapshot.head:
            return None
        text = "Ready to merge: what blocked it is gone."
        return News(label=Label.READY_TO_MERGE, text=text, subject="ready", fleeting=True)
    # While CI is awaited, its own news is about to say so.
    awaited = told.ci.expected and not concluded and not (ci.failures or told.ci.blocked)
    if awaited or not any(blocker.cause in _UNTOLD_CAUSES for blocker in blockers):
        return None
    text = "Merge blocked: it was ready, and no longer is."
    return News(label=Label.MERGE_BLOCKED, text=text, subject="unready", fleeting=True)


def judge_readiness(hearing: Hearing, news: News, *, wake_is_due: bool) -> None:
    """Every wake says where the merge stands, so this needs one only if no other is coming."""
    hearing.still_true.add(news.subject)
    if wake_is_due or hearing.options.mutes(news.label):
        return
    if hearing.doubt_has_lasted or _has_stood(hearing, news.subject):
        hearing.changed = True
        hearing.tell(news)


def _has_stood(hearing: Hearing, claim: str) -> bool:
    """Long enough for the news that would explain it to have been listed."""
    return hearing.believes(claim, hearing.options.longest_lag / 2)


def judge_end(hearing: Hearing) -> None:
    merged = hearing.snapshot.state is PullState.MERGED
    text = f"Merged into {quoted(hearing.snapshot.base)}." if merged else "Closed without being merged."
    hearing.tell(News(label=Label.MERGED if merged else Label.CLOSED, text=text, subject="end"))
