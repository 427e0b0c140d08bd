"""A T3 Code server on loopback that speaks either protocol, and fails on request."""

import json
import secrets
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, unquote

from t3poll.simulator.server import LoopbackServer, Request, Response, json_response
from t3poll.simulator.t3 import wire
from t3poll.simulator.t3.threads import GONE, PROJECT, STATES, WORKING, Message, Thread, encode

READ, OPERATE = "orchestration:read", "orchestration:operate"
TOKEN_LIFETIME = 2_591_999

Fault = Literal[
    "accept_without_answer",
    "accept_then_fail",  # Takes the message, and reports an internal error.
    "drop",  # Closes the connection before it has read the command.
    "fail",  # An internal error that leaves no receipt.
    "html",  # 200 with the web app, in place of a dispatch or of the socket.
    "reject",  # Refuses this command id for good.
]

_REQUIRED = {
    1: {"type", "commandId", "threadId", "message", "runtimeMode", "interactionMode", "createdAt"},
    2: {"type", "commandId", "threadId", "messageId", "text", "attachments"}
    | {"createdBy", "creationSource", "dispatchMode"},
}


@dataclass(frozen=True)
class Receipt:
    thread_id: str
    sequence: int | None  # None if the command was rejected.


class T3Simulator:
    """Serves from the moment it is made. A turn that a message starts ends at once."""

    def __init__(self, protocol: int = 1, *, now: Callable[[], float] = time.time) -> None:
        self.protocol = protocol
        self.environment_id = str(uuid.uuid4())
        self.tokens: dict[str, list[str]] = {}  # With their scopes. Remove one to revoke it.
        self.token = self.issue_token(READ, OPERATE)
        self.pairing_credential = secrets.token_urlsafe()
        self.receipts: dict[str, Receipt] = {}
        self.requests: Counter[str] = Counter()  # By path.
        self.reads_give_html = False  # 200 with the web app, in place of the shell or a thread.
        self._now = now
        self._lock = threading.RLock()
        self._threads: dict[str, Thread] = {}
        self._shell_entries: dict[str, bytes] = {}
        self.faults: deque[Fault] = deque()
        self._sequence = 0
        self._server: LoopbackServer | None = None
        self.port = 0
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        """Serve again on the same port, with the same threads, tokens and receipts."""
        self._server = self._server or LoopbackServer(self._answer, port=self.port)
        self.port = self._server.server_port

    def stop(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def move(self) -> None:
        """Restart on another port."""
        moved = LoopbackServer(self._answer)
        self.stop()
        self._server = moved
        self.start()

    def upgrade(self, protocol: int = 2) -> None:
        """Restart with a new database, into which threads and messages are imported but receipts are not."""
        self.stop()
        with self._lock:
            self.protocol = protocol
            self.receipts.clear()
            for thread in self._threads.values():
                self._changed(thread)
        self.start()

    def issue_token(self, *scopes: str) -> str:
        token = secrets.token_urlsafe()
        self.tokens[token] = list(scopes)
        return token

    def add_thread(
        self,
        id: str | None = None,
        state: str = "idle",
        provider: str = "codex",
        title: str = "Fix the upload",
        **overrides: Any,
    ) -> str:
        """`overrides` replace fields of the shell's entry, under T3's own names."""
        id = id or str(uuid.uuid4())
        with self._lock:
            self._threads[id] = Thread(
                id=id, title=title, provider=provider, state=state, updated_at=0, overrides={}
            )
            self.set_state(id, state, **overrides)
        return id

    def set_state(self, id: str, state: str, **overrides: Any) -> None:
        if state not in STATES:
            raise ValueError(f"{state!r} is none of {STATES}")
        with self._lock:
            thread = self._threads[id]
            thread.runs += state in WORKING and thread.state not in WORKING
            thread.state = state
            thread.overrides |= overrides
            self._changed(thread)

    def messages(self, id: str) -> list[str]:
        return [message.text for message in self.received(id)]

    def arrivals(self, id: str) -> list[float]:
        """When each of `messages` was accepted, in epoch seconds."""
        return [message.arrived_at for message in self.received(id)]

    def received(self, id: str) -> list[Message]:
        return list(self._threads[id].messages)

    def native_id(self, id: str) -> str:
        """The provider's own id for the thread, which Codex sends with each MCP call."""
        return self._threads[id].native_id

    def inject(self, *faults: Fault) -> None:
        """Each fault spoils one dispatch, in order."""
        self.faults.extend(faults)

    def _changed(self, thread: Thread) -> None:
        self._sequence += 1
        thread.updated_at = self._now()
        if thread.state in GONE:
            self._shell_entries.pop(thread.id, None)
        else:
            self._shell_entries[thread.id] = encode(thread.summary(self.protocol))

    def _answer(self, request: Request) -> Response | None:
        path = request.path
        with self._lock:
            self.requests[path] += 1
        scopes = self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        match request.method, path:
            case "GET", "/.well-known/t3/environment":
                return self._descriptor()
            case "GET", "/api/auth/session":
                granted = {} if scopes is None else {"scopes": scopes}
                return json_response({"authenticated": scopes is not None, **granted})
            case "POST", "/oauth/token":
                return self._exchange(dict(parse_qsl(request.body.decode())))
            case "POST", "/api/orchestration/dispatch" if self.protocol == 1:
                scope, serve = OPERATE, self._http_dispatch
            case "GET", "/ws" if self.protocol != 1:
                scope, serve = OPERATE, self._socket
            case "GET", _ if path == "/api/orchestration/shell" or "/orchestration/threads/" in path:
                scope, serve = READ, self._read
            case _:
                return wire.WEB_APP if request.method == "GET" else Response(404)
        if scopes is None:
            given = "Authorization" in request.headers
            return wire.unauthorised("invalid_credential" if given else "missing_credential")
        return serve(request) if scope in scopes else wire.scope_required(scope)

    def _descriptor(self) -> Response:
        version: dict[str, object] = {"serverVersion": "0.0.42"}
        if self.protocol != 1:
            version = {"serverVersion": "0.1.11", "orchestrationProtocolVersion": self.protocol}
        return json_response({"environmentId": self.environment_id, "label": "simulator", **version})

    def _exchange(self, form: dict[str, str]) -> Response:
        if form.get("subject_token") != self.pairing_credential:
            return wire.unauthorised("invalid_credential")
        token = self.issue_token(*form["scope"].split())
        return json_response(
            {
                "access_token": token,
                "token_type": "Bearer",
                "expires_in": TOKEN_LIFETIME,
                "scope": form["scope"],
            }
        )

    def _read(self, request: Request) -> Response | None:
        if self.protocol != 1 and request.headers["x-t3-orchestration-protocol"] != str(self.protocol):
            return Response(400)
        if self.reads_give_html:
            return wire.WEB_APP
        with self._lock:
            if request.path == "/api/orchestration/shell":
                body = self._shell()
            else:
                thread = self._threads.get(unquote(request.path.rpartition("/")[2]))
                if thread is None or (self.protocol == 1 and thread.state in GONE):
                    return wire.THREAD_NOT_FOUND
                body = encode({"snapshotSequence": self._sequence, **thread.detail(self.protocol)})
        return Response(200, body, {"Content-Type": "application/json"})

    def _shell(self) -> bytes:
        head: dict[str, object] = {} if self.protocol == 1 else {"schemaVersion": 2, "archivedThreads": []}
        head |= {"snapshotSequence": self._sequence, "projects": [PROJECT]}
        return b'%s,"threads":[%s]}' % (encode(head)[:-1], b",".join(self._shell_entries.values()))

    def _http_dispatch(self, request: Request) -> Response | None:
        try:
            command = json.loads(request.body)
        except ValueError:
            return Response(400)
        if _REQUIRED[1] - command.keys() or command["type"] != "thread.turn.start":
            return Response(400)
        if self._strikes("html"):
            return wire.WEB_APP
        result = self._dispatch(command | command["message"])
        if result is None:
            return None
        return json_response({"sequence": result}) if isinstance(result, int) else wire.DISPATCH_FAILED

    def _socket(self, request: Request) -> Response | None:
        if request.query.get("orchestrationProtocol") != str(self.protocol):
            code = "orchestration_protocol_incompatible"
            return json_response({"code": code, "orchestrationProtocolVersion": self.protocol}, 426)
        if self._strikes("html"):
            return wire.WEB_APP
        wire.serve_socket(request, self._call)
        return None

    def _call(self, call: dict[str, Any]) -> dict[str, Any] | None:
        if call["_tag"] == "Ping":
            return {"_tag": "Pong"}
        if "headers" not in call or not (isinstance(call["id"], str) and call["id"].isdigit()):
            return None
        if call["tag"] != "orchestration.dispatchCommand":
            return {"_tag": "Defect", "defect": f"Unknown request tag: {call['tag']}"}
        command = call["payload"]
        if missing := sorted(_REQUIRED[2] - command.keys()):
            outcome = wire.failure({"_tag": "Die", "defect": f'Missing key\n  at ["{missing[0]}"]'})
        elif (result := self._dispatch(command)) is None:
            return None
        elif isinstance(result, int):
            outcome = wire.success(result)
        else:
            outcome = wire.refusal(command["commandId"], result)
        return {"_tag": "Exit", "requestId": call["id"], "exit": outcome}

    def _strikes(self, fault: Fault) -> bool:
        with self._lock:
            return bool(self.faults and self.faults[0] == fault and self.faults.popleft())

    def _dispatch(self, command: dict[str, Any]) -> int | str | None:
        """The sequence, the name of a refusal, or None for no answer."""
        with self._lock:
            fault = self.faults.popleft() if self.faults else None
            if fault == "drop":
                return None
            if fault == "fail":
                return "OrchestratorDispatchError"
            result = self._decide(command, reject=fault == "reject")
        if fault == "accept_without_answer":
            return None
        return "OrchestratorDispatchError" if fault == "accept_then_fail" else result

    def _decide(self, command: dict[str, Any], *, reject: bool) -> int | str:
        command_id, thread_id = command["commandId"], command["threadId"]
        if receipt := self.receipts.get(command_id):
            if receipt.thread_id != thread_id:
                return "OrchestratorCommandIdConflictError"
            return receipt.sequence or "OrchestratorCommandPreviouslyRejectedError"
        self.receipts[command_id] = Receipt(thread_id, None)
        thread = self._threads.get(thread_id)
        if thread is None:
            return "OrchestratorProjectionError"
        if reject:
            return "OrchestratorCommandRejectedError"
        working = thread.state in WORKING
        target = command.get("dispatchMode", {}).get("targetRunId")
        if target and not (working and target == thread.run_id):
            return "OrchestratorDispatchError"
        steered = working and (self.protocol == 1 or bool(target))
        thread.messages.append(
            Message(id=command["messageId"], text=command["text"], arrived_at=self._now(), steered=steered)
        )
        if thread.state in ("snoozed", "error"):
            thread.state = "idle"
        self._changed(thread)
        self.receipts[command_id] = Receipt(thread_id, self._sequence)
        return self._sequence
