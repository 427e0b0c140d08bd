"""How often a watch may wake, and how long its news is kept."""

from t3poll.support.text import counted

WAKES_AN_HOUR = 30
WAKES_UNANSWERED = 30
LAPSE_AFTER = 24 * 3600
PRUNE_AFTER = 7 * 24 * 3600

CAPPED = f"There have been {WAKES_AN_HOUR} wakes within an hour, so news is merged and sent later."
PAUSED = f"It is paused, after {WAKES_UNANSWERED} wakes with no word from a person."


def lapse_notice(count: int) -> str:
    return f"{counted(count, 'item')} of news lapsed, still unsent 24 hours after the watch ended."
