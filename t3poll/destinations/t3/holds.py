"""When a thread must not be sent a message. No I/O."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NotRequired, TypedDict, cast

from t3poll.destinations.protocol import Hold, Memo
from t3poll.support import clock
from t3poll.support.stored import Format
from t3poll.t3.threads import Thread, ThreadState

ERROR_WAIT = 600

_STEERABLE = ("codex",)  # T3's drivers that take a message in mid-turn.

_REASONS = {
    ThreadState.RUNNING: (
        "The thread is in a turn, and only Codex is known to take a message without stopping."
    ),
    ThreadState.STARTING: "The thread is starting a turn.",
    ThreadState.FINISHING: "The thread is finishing a turn.",
    ThreadState.QUEUED: "The thread has queued messages. If its queue is stopped, resume it in T3.",
    ThreadState.APPROVAL: "The thread is waiting for an approval in T3.",
    ThreadState.QUESTION: "The thread is waiting for the answer to a question in T3.",
    ThreadState.SNOOZED: "The thread is snoozed, and a message would end the snooze.",
    ThreadState.SUBAGENT: "The thread is a subagent's, and takes no messages. Watch from its parent.",
    ThreadState.GONE: "The thread is archived, deleted or missing. Restore it in T3, or stop the watch.",
    ThreadState.UNKNOWN: "The thread is in a state that t3poll does not know. Upgrade t3poll.",
}

_FORMAT = Format("what was known of a T3 thread")


class _ErrorSpell(TypedDict):
    """One spell of errors gets one message, for however many tries that takes."""

    stage: Literal["waiting", "sending", "sent"]
    lastMessageAt: float | None
    since: NotRequired[float]  # Until it is sent.


class ThreadMemo(TypedDict, total=False):
    error: _ErrorSpell
    deadRequest: bool


@contextmanager
def thread_memo(stored: Memo) -> Iterator[ThreadMemo]:
    """What is changed in it goes back into `stored`."""
    memo = cast(ThreadMemo, _FORMAT.opened(stored))
    try:
        yield memo
    finally:
        stored.clear()
        stored.update(_FORMAT.stamped(memo) if memo else {})


def hold_for(thread: Thread, memo: ThreadMemo) -> Hold | None:
    if thread.state not in (ThreadState.GONE, ThreadState.UNKNOWN):
        thread = _without_dead_request(thread, memo)
        _forget_ended_error(thread, memo)
    if thread.state is ThreadState.ERROR:
        return _error_hold(thread, memo)
    if thread.state is ThreadState.IDLE or (
        thread.state is ThreadState.RUNNING and thread.provider in _STEERABLE
    ):
        return None
    return Hold(_REASONS[thread.state])


def follows_error(memo: ThreadMemo) -> bool:
    """Whether a message accepted now uses up the one try."""
    return "error" in memo and memo["error"]["stage"] != "waiting"


def note_try(memo: ThreadMemo, last_message_at: float | None) -> None:
    """`last_message_at` is T3's time for our message, by which a later one from a person is told from it."""
    memo["error"] = {"stage": "sent", "lastMessageAt": last_message_at}


def _without_dead_request(thread: Thread, memo: ThreadMemo) -> Thread:
    """Protocol 1 goes on flagging a request whose turn has failed, through any number of later turns."""
    if not thread.has_request:
        memo.pop("deadRequest", None)
    elif thread.state is ThreadState.ERROR:
        memo["deadRequest"] = True
    elif "deadRequest" in memo and thread.between_turns and thread.state is not ThreadState.SNOOZED:
        return replace(thread, state=ThreadState.IDLE)
    return thread


def _forget_ended_error(thread: Thread, memo: ThreadMemo) -> None:
    spell = memo.get("error")
    if spell is None:
        return
    if spell["lastMessageAt"] is None:
        spell["lastMessageAt"] = thread.last_message_at
    # While we are sending, the new message may be our own.
    someone_wrote = spell["stage"] != "sending" and spell["lastMessageAt"] != thread.last_message_at
    if someone_wrote or thread.state is ThreadState.IDLE:
        del memo["error"]


def _error_hold(thread: Thread, memo: ThreadMemo) -> Hold | None:
    now = clock.now()
    spell = memo.setdefault(
        "error", {"stage": "waiting", "since": now, "lastMessageAt": thread.last_message_at}
    )
    if spell["stage"] == "sent":
        return Hold("The thread failed again after t3poll's one try. Send it a message in T3.")
    spell["since"] = min(spell["since"], now)  # The clock may have been set back.
    due = thread.limit_resets_at or spell["since"] + ERROR_WAIT
    if spell["stage"] == "waiting" and now < due:
        return Hold(f"The thread is in error. t3poll will try it once at {clock.iso(due)}.")
    spell["stage"] = "sending"
    return None
