"""One call over T3's WebSocket. It rides on an HTTP request, whose deadline and trust it shares."""

import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from websockets.frames import DATA_OPCODES, Frame
from websockets.protocol import Protocol, Side, State
from websockets.utils import accept_key, generate_key

from t3poll.support.web import NoAnswer
from t3poll.t3.server import T3Server


def call(server: T3Server, method: str, payload: Mapping[str, object]) -> dict[str, Any]:
    """The `Exit` or `Defect` message that ends the call."""
    key = generate_key()
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": key,
    }
    request = {"_tag": "Request", "id": "1", "tag": method, "headers": [], "payload": payload}
    with server.request("GET", "/ws?orchestrationProtocol=2", headers=upgrade) as response:
        if response.status_code != 101 or response.headers.get("Sec-WebSocket-Accept") != accept_key(key):
            raise NoAnswer(f"T3 did not open its socket (HTTP {response.status_code}).")
        connection = response.extensions["network_stream"].get_extra_info("socket")
        framing = Protocol(Side.CLIENT)
        framing.send_text(json.dumps(request).encode())
        with suppress(OSError, ValueError):
            for message in _messages(connection, framing):
                if isinstance(message, dict) and message.get("_tag") in ("Exit", "Defect"):
                    _leave(connection, framing)
                    return message
    raise NoAnswer("T3 closed its socket without an answer.")


def _messages(connection: socket.socket, framing: Protocol) -> Iterator[object]:
    text = b""
    while framing.state is State.OPEN:
        connection.sendall(b"".join(framing.data_to_send()))
        if not (data := connection.recv(65536)):
            return
        framing.receive_data(data)
        for frame in framing.events_received():
            if isinstance(frame, Frame) and frame.opcode in DATA_OPCODES:
                text += frame.data
                if frame.fin:
                    batch, text = json.loads(text), b""
                    yield from batch if isinstance(batch, list) else [batch]


def _leave(connection: socket.socket, framing: Protocol) -> None:
    if framing.state is State.OPEN:
        framing.send_close(1000)
    with suppress(OSError):
        connection.sendall(b"".join(framing.data_to_send()))
