"""News about the watch itself."""

from datetime import UTC, datetime

from t3poll.news.items import Label, News
from t3poll.support.text import one_line

UNREADABLE_LIMIT = 15 * 60
OUTAGE_LIMIT = 60 * 60
CARRY_ON = "carry on"


def expired() -> News:
    text = "Watch ended: its time ran out. Watch the pull request again if it still needs you."
    return News(label=Label.WATCH_ENDED, text=text, subject="end")


def reminder(seconds: float) -> News:
    quiet = f"{seconds / 60:g} min" if seconds >= 60 else f"{seconds:g} s"
    text = f"Reminder: nothing has woken you for {quiet}."
    return News(label=Label.REMINDER, text=text, subject="reminder")


def carry_on() -> News:
    """It holds for as long as the news of that turn does."""
    text = "Carry on: your last turn ended in an error, and what it was woken for still holds."
    return News(label=Label.CARRY_ON, text=text, subject=CARRY_ON, fleeting=True)


def asked() -> News:
    text = "Carry on: your user asks you to take this pull request up again."
    return News(label=Label.CARRY_ON, text=text, subject="asked")


def unreadable(reason: str) -> News:
    """`reason` is in our own words. The next good read withdraws this."""
    text = f"Watch problem: the pull request has been unreadable for 15 minutes. {one_line(reason)}"
    return News(label=Label.WATCH_PROBLEM, text=text, subject="unreadable", fleeting=True)


def outage() -> News:
    """It gives no reason, since an outage's can quote a server. The next good read withdraws this."""
    text = (
        "Watch problem: the pull request has been unreadable for an hour. t3poll goes on trying, and its "
        "list shows why it fails."
    )
    return News(label=Label.WATCH_PROBLEM, text=text, subject="outage", fleeting=True)


def last_read_failed(last_good_read: float) -> News:
    """Watching again withdraws this."""
    moment = datetime.fromtimestamp(last_good_read, UTC)
    text = f"Watch problem: the last read failed, so nothing after {moment:%Y-%m-%dT%H:%M:%SZ} was seen."
    return News(label=Label.WATCH_PROBLEM, text=text, subject="last read", fleeting=True)
