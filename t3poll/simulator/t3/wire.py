"""The forms of T3's answers, over HTTP and over its socket."""

import json
from collections.abc import Callable
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side
from websockets.utils import accept_key

from t3poll.simulator.server import Request, Response, json_response

WEB_APP = Response(200, b'<!doctype html>\n<html lang="en"></html>', {"Content-Type": "text/html"})


def _error(status: int, tag: str, code: str, **details: str) -> Response:
    return json_response({"_tag": tag, "code": code, **details, "traceId": "0" * 32}, status)


def unauthorised(reason: str) -> Response:
    return _error(401, "EnvironmentAuthInvalidError", "auth_invalid", reason=reason)


def scope_required(scope: str) -> Response:
    return _error(403, "EnvironmentScopeRequiredError", "insufficient_scope", requiredScope=scope)


THREAD_NOT_FOUND = _error(404, "EnvironmentResourceNotFoundError", "not_found", reason="thread_not_found")
DISPATCH_FAILED = _error(
    500, "EnvironmentInternalError", "internal_error", reason="orchestration_dispatch_failed"
)


def success(sequence: int) -> dict[str, Any]:
    return {"_tag": "Success", "value": {"sequence": sequence}}


def failure(cause: dict[str, Any]) -> dict[str, Any]:
    return {"_tag": "Failure", "cause": [cause]}


def refusal(command_id: str, name: str) -> dict[str, Any]:
    message = f"Command {command_id} was not dispatched."
    error = {
        "_tag": "OrchestrationV2DispatchCommandError",
        "commandId": command_id,
        "commandType": "message.dispatch",
        "message": message,
        "detail": message,
        "cause": {"name": name, "message": message},
    }
    return failure({"_tag": "Fail", "error": error})


def serve_socket(request: Request, answer: Callable[[dict[str, Any]], dict[str, Any] | None]) -> None:
    """Answer each message until the client leaves, or `answer` gives None."""
    connection = request.connection
    connection.sendall(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept_key(request.headers["Sec-WebSocket-Key"]).encode()
    )
    framing = Protocol(Side.SERVER)
    while framing.close_rcvd is None and (data := connection.recv(65536)):
        framing.receive_data(data)
        for frame in framing.events_received():
            if isinstance(frame, Frame) and frame.opcode is Opcode.TEXT:
                reply = answer(json.loads(bytes(frame.data)))
                if reply is None:
                    return
                framing.send_text(json.dumps(reply).encode())
        connection.sendall(b"".join(framing.data_to_send()))
