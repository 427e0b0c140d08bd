"""T3 from 0.1.0: runs in the shell, and messages over a WebSocket."""

import re
from dataclasses import replace

from pydantic import AwareDatetime

from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line
from t3poll.support.web import NoAnswer
from t3poll.t3.server import T3Server, thread_path
from t3poll.t3.threads import Message, NotDispatched, ShellRecord, Thread, ThreadState
from t3poll.t3.wire import Model, parse

_STATES = {
    **dict.fromkeys(("idle", "completed", "interrupted", "cancelled", "rolled_back"), ThreadState.IDLE),
    **dict.fromkeys(("preparing", "starting"), ThreadState.STARTING),
    "queued": ThreadState.QUEUED,
    "running": ThreadState.RUNNING,
    "waiting": ThreadState.FINISHING,
    "failed": ThreadState.ERROR,
}

# After any other refusal, only repeating the same id shows what became of the command.
_NOT_DELIVERED = {
    "OrchestratorProjectionError": ("T3 could not load the thread.", ""),
    "OrchestratorCommandPreviouslyRejectedError": ("T3 had rejected this command before.", ""),
    "OrchestratorCommandIdConflictError": ("T3 knows this command id from another thread.", ""),
    "OrchestratorCommandRejectedError": ("T3 rejected the command.", ""),
    "OrchestratorSubagentThreadReadOnlyError": ("The thread is a subagent's.", "Watch from its parent."),
    "OrchestratorRuntimeModeAboveCeilingError": (
        "T3 forbids the thread's permission mode.",
        "Change it in T3.",
    ),
    "OrchestratorThreadAboveModeLimitError": (
        "The thread's permission mode is above T3's limit.",
        "Change it in T3.",
    ),
    "OrchestratorProviderAdapterError": ("T3 could not reach the thread's provider.", "Check it in T3."),
    "OrchestratorProviderSelectionBusyError": ("The thread is busy with another provider.", ""),
    "ThreadManagementProviderInstanceDisabledError": (
        "The thread's provider is disabled.",
        "Enable it in T3.",
    ),
}

_DRIVER = re.compile(r"provider-thread:provider:([^:]+):")


class _Request(Model):
    kind: str
    blocking: bool | None = None


class _Lineage(Model):
    relationship_to_parent: str | None = None


class _Record(ShellRecord):
    status: str
    active_run_id: str | None
    activity_run_status: str | None = None
    pending_runtime_request: _Request | None = None
    last_error: str | None = None
    usage_limit_reset_at: AwareDatetime | None = None
    provider_instance_id: str | None = None
    active_provider_thread_id: str | None = None
    creation_source: str | None = None
    lineage: _Lineage = _Lineage.model_construct()


class _NativeRef(Model):
    native_id: str | None = None


class _ProviderThread(Model):
    native_thread_ref: _NativeRef | None = None


class _Projection(Model):
    provider_threads: list[_ProviderThread]


class _Detail(Model):
    projection: _Projection


def read_thread(record: object) -> Thread:
    entry = _Record.model_validate(record)
    # Users name provider instances as they like. Only this id names the program behind one.
    driver = _DRIVER.match(entry.active_provider_thread_id or "")
    return replace(
        entry.thread(_activity(entry)),
        protocol=2,
        provider=driver[1] if driver else entry.provider_instance_id,
        active_run=entry.active_run_id,
        error=entry.last_error or "",
        limit_resets_at=entry.usage_limit_reset_at.timestamp() if entry.usage_limit_reset_at else None,
    )


def _activity(entry: _Record) -> ThreadState:
    if entry.creation_source == "provider" and entry.lineage.relationship_to_parent == "subagent":
        return ThreadState.SUBAGENT
    state = _STATES.get(entry.activity_run_status or entry.status, ThreadState.UNKNOWN)
    # `status` is that of the newest run, which may stand behind the one at work.
    if entry.active_run_id and state in (ThreadState.IDLE, ThreadState.QUEUED, ThreadState.ERROR):
        state = ThreadState.RUNNING
    request = entry.pending_runtime_request
    if request and request.blocking is not False and state is not ThreadState.ERROR:
        return ThreadState.QUESTION if request.kind == "user_input" else ThreadState.APPROVAL
    return state


def native_ids(server: T3Server, thread: Thread) -> set[str]:
    """What the thread's providers call it."""
    detail = parse(_Detail, server.read(thread_path(thread.id)))
    if detail is None:
        raise T3pollError("T3 described a thread in a form that t3poll does not know.", "Upgrade t3poll.")
    references = (each.native_thread_ref for each in detail.projection.provider_threads)
    return {reference.native_id for reference in references if reference and reference.native_id}


def dispatch(server: T3Server, thread: Thread, message: Message) -> int:
    from t3poll.t3.rpc import call

    steer = {"type": "steer_active", "targetRunId": thread.active_run}
    payload: dict[str, object] = {
        "type": "message.dispatch",
        "commandId": message.command_id,
        "threadId": thread.id,
        "messageId": message.message_id,
        "text": message.text,
        "attachments": [],
        "createdBy": "agent",
        "creationSource": "mcp",  # `web` would release a queue that the user stopped.
        "dispatchMode": steer if thread.active_run else {"type": "queue_after_active"},
    }
    match call(server, "orchestration.dispatchCommand", payload).get("exit"):
        case {"_tag": "Success", "value": {"sequence": int(sequence)}}:
            return sequence
        case {"cause": [{"error": {"cause": {"name": str(name)}}}, *_]} if name in _NOT_DELIVERED:
            raise NotDispatched(*_NOT_DELIVERED[name])
        case {"cause": [{"error": {"requiredScope": str(scope)}}, *_]}:
            raise T3pollError(f"The T3 token lacks the scope {one_line(scope, 40)}.", "Replace the token.")
        case {"cause": [{"error": {"message": str(said)}}, *_]}:
            raise NoAnswer(f'T3 did not confirm the message: "{one_line(said, 200)}"')
    raise NoAnswer("T3 did not understand the command. Upgrade t3poll.")
