"""News about the parts of a pull request that could not be read."""

from t3poll.news.hearing import Hearing
from t3poll.news.items import Label, News
from t3poll.news.snapshot import Resource
from t3poll.news.told import ToldReading
from t3poll.support.text import one_line

UNREAD_LIMIT = 3600


def judge_unread(hearing: Hearing, told: ToldReading) -> None:
    unread = hearing.snapshot.unread
    if Resource.MERGE_FACTS in unread and Resource.MERGE_FACTS.name not in told.unread_since:
        hearing.keep_quiet(f"Its {Resource.MERGE_FACTS} cannot be read", "that wakes after an hour")
    told.unread_since = {each.name: told.unread_since.get(each.name, hearing.now) for each in unread}
    told.unread_told = [name for name in told.unread_told if name in told.unread_since]
    if hearing.baseline and Resource.MERGE_FACTS in unread:
        # Some servers have no GraphQL, as `watch` notes. That has been so since time began.
        told.unread_told.append(Resource.MERGE_FACTS.name)
        told.unread_since[Resource.MERGE_FACTS.name] = 0.0
    for resource, reason in unread.items():
        subject = f"unread:{resource.name}"
        hearing.still_true.add(subject)
        if resource.name in told.unread_told:
            continue
        if hearing.has_lasted(told.unread_since[resource.name], UNREAD_LIMIT):
            told.unread_told.append(resource.name)
            text = f"Watch problem: its {resource} have been unreadable for an hour. {one_line(reason)}"
            hearing.tell(News(label=Label.WATCH_PROBLEM, text=text, subject=subject, fleeting=True))

    hearing.silences += [oddity for oddity in hearing.snapshot.oddities if oddity not in told.oddities]
    told.oddities = list(hearing.snapshot.oddities)
