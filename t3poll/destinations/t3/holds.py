"""What a thread's state means: whether it may be sent a message, and what its agent is doing. No I/O."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypedDict, cast

from t3poll.destinations.protocol import Activity, Doing, Hold, Memo
from t3poll.support import clock
from t3poll.support.secrets import Hider
from t3poll.support.stored import Format
from t3poll.support.text import one_line
from t3poll.t3.threads import Thread, ThreadState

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

_PASSING = (ThreadState.RUNNING, ThreadState.FINISHING, ThreadState.SNOOZED)
_DOING = {
    **dict.fromkeys((*_PASSING, ThreadState.STARTING), Doing.WORKING),
    **dict.fromkeys((ThreadState.APPROVAL, ThreadState.QUESTION), Doing.ASKING),
    ThreadState.ERROR: Doing.FAILED,
    ThreadState.IDLE: Doing.IDLE,
}


def _without_error(memo: dict[str, Any]) -> dict[str, Any]:
    """Version 1 counted the tries at a thread in error, which the watch now does."""
    return {name: value for name, value in memo.items() if name != "error"}


_FORMAT = Format("what was known of a T3 thread", _without_error)


class ThreadMemo(TypedDict, total=False):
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
    if thread.state is ThreadState.ERROR:  # It lasts until the next message.
        if (reset := thread.limit_resets_at) and clock.now() < reset:
            return Hold(f"The thread is at a usage limit until {clock.iso(reset)}.")
        return None
    if thread.state is ThreadState.IDLE or (
        thread.state is ThreadState.RUNNING and thread.provider in _STEERABLE
    ):
        return None
    return Hold(_REASONS[thread.state], passes=thread.state in _PASSING)


def activity_of(thread: Thread) -> Activity:
    # A request is still flagged after its turn has died, and no longer stops anything.
    doing = (
        Doing.IDLE if thread.between_turns and thread.has_request else _DOING.get(thread.state, Doing.UNKNOWN)
    )
    if doing is Doing.FAILED:
        # The rest may be a stack trace.
        error = one_line(Hider(())(thread.error.strip().partition("\n")[0]), 300)
        return Activity(doing, error or "T3 gives no reason.", resets_at=thread.limit_resets_at)
    return Activity(doing, _REASONS.get(thread.state, ""))


def _without_dead_request(thread: Thread, memo: ThreadMemo) -> Thread:
    """Protocol 1 goes on flagging a request whose turn has failed, through any number of later turns."""
    if not thread.has_request:
        memo.pop("deadRequest", None)
    elif thread.state is ThreadState.ERROR:
        memo["deadRequest"] = True
    elif "deadRequest" in memo and thread.between_turns and thread.state is not ThreadState.SNOOZED:
        return replace(thread, state=ThreadState.IDLE)
    return thread
