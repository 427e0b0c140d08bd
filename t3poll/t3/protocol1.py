"""T3 up to 0.0.45: a session and its turns in the shell, and messages over HTTP."""

from dataclasses import replace

from pydantic import AwareDatetime

from t3poll.support import clock
from t3poll.support.web import NoAnswer
from t3poll.t3.server import T3Server, body_of
from t3poll.t3.threads import Message, NotDispatched, ShellRecord, Thread, ThreadState
from t3poll.t3.wire import Model, parse

START_GRACE = 30

_AT_REST = ("idle", "ready", "interrupted", "stopped", "disconnected")
_TURN_OVER = ("completed", "interrupted", "error")


class _Session(Model):
    status: str
    provider_name: str | None = None
    last_error: str | None = None
    updated_at: AwareDatetime | None = None


class _Turn(Model):
    state: str


class _Record(ShellRecord):
    runtime_mode: str
    interaction_mode: str = "default"
    session: _Session | None
    latest_turn: _Turn | None = None
    has_pending_approvals: bool = False
    has_pending_user_input: bool = False


class _Receipt(Model):
    sequence: int


def read_thread(record: object) -> Thread:
    entry = _Record.model_validate(record)
    activity = _activity(entry)
    has_request = entry.has_pending_approvals or entry.has_pending_user_input
    request = ThreadState.APPROVAL if entry.has_pending_approvals else ThreadState.QUESTION
    return replace(
        # A restart in mid-turn leaves the pending flags set.
        entry.thread(request if has_request and activity is not ThreadState.ERROR else activity),
        protocol=1,
        has_request=has_request,
        between_turns=activity is ThreadState.IDLE,
        provider=entry.session.provider_name if entry.session else None,
        error=(entry.session and entry.session.last_error) or "",
        runtime_mode=entry.runtime_mode,
        interaction_mode=entry.interaction_mode,
    )


def _activity(entry: _Record) -> ThreadState:
    status = entry.session.status if entry.session else "idle"
    turn = entry.latest_turn.state if entry.latest_turn else "completed"
    # A provider that dies as it starts leaves no turn, and only this.
    if status == "error" or (status == "stopped" and entry.session and entry.session.last_error):
        return ThreadState.ERROR
    if status not in (*_AT_REST, "starting", "connecting", "running"):
        return ThreadState.UNKNOWN
    if turn not in (*_TURN_OVER, "pending", "running"):
        return ThreadState.UNKNOWN
    if status == "running":
        return ThreadState.RUNNING
    if status in _AT_REST and turn in _TURN_OVER and not _message_awaits_turn(entry):
        return ThreadState.IDLE
    return ThreadState.STARTING


def _message_awaits_turn(entry: _Record) -> bool:
    """T3 records a message a moment before the session shows the turn that it starts."""
    sent = entry.latest_user_message_at
    if sent is None or abs(clock.now() - sent.timestamp()) > START_GRACE:
        return False
    return entry.session is None or (entry.session.updated_at or sent) < sent


def dispatch(server: T3Server, thread: Thread, message: Message) -> int:
    body = {
        "type": "thread.turn.start",
        "commandId": message.command_id,
        "threadId": thread.id,
        "message": {"messageId": message.message_id, "role": "user", "text": message.text, "attachments": []},
        "runtimeMode": thread.runtime_mode,
        "interactionMode": thread.interaction_mode,
        "createdAt": clock.iso(message.created_at),
    }
    with server.request("POST", "/api/orchestration/dispatch", json=body) as response:
        answer = body_of(response)
    if response.status_code == 200 and (receipt := parse(_Receipt, answer)):
        return receipt.sequence
    # T3 says this both for a spent id and for a fault of its own. A proxy's 500 does not say it.
    if response.status_code == 500 and b"orchestration_dispatch_failed" in answer:
        raise NotDispatched("T3 could not dispatch the message.")
    raise NoAnswer(f"T3 gave no receipt for the message (HTTP {response.status_code}).")
