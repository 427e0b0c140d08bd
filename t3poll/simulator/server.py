"""The loopback HTTP server under each simulator."""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True, kw_only=True)
class Request:
    method: str
    path: str  # Still percent-encoded.
    query: dict[str, str]
    headers: Message
    body: bytes
    connection: socket.socket  # For a handler that takes the connection over, and returns None.


@dataclass(frozen=True)
class Response:
    status: int = 200
    # Pieces are written as they come, and the connection is then closed.
    body: bytes | Iterable[bytes] = b""
    headers: dict[str, str] = field(default_factory=dict)


# None closes the connection without an answer.
Handler = Callable[[Request], Response | None]


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(
        status, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})}
    )


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "LoopbackServer"

    def do_GET(self) -> None:
        target = urlsplit(self.path)
        request = Request(
            method=self.command,
            path=target.path,
            query=dict(parse_qsl(target.query)),
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            connection=self.connection,
        )
        is_whole = len(request.body) == int(self.headers.get("Content-Length", 0))
        response = self.server.handler(request) if is_whole else None
        if response is None:
            self.close_connection = True
            return
        self.send_response_only(response.status)
        for name, value in ({"Date": self.date_time_string()} | response.headers).items():
            self.send_header(name, value)
        if isinstance(response.body, bytes):
            self.send_header("Content-Length", str(len(response.body)))
        else:
            self.send_header("Connection", "close")
        self.end_headers()
        for piece in [response.body] if isinstance(response.body, bytes) else response.body:
            self.wfile.write(piece)

    do_POST = do_GET

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(OSError):  # Clients get killed here on purpose.
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class LoopbackServer(ThreadingTCPServer):
    """Serves from the moment it is made until `close`.

    It is no `HTTPServer`, which looks its own name up: on macOS that can take half a minute.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler: Handler, *, port: int = 0, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", port), _Exchange)
        self.server_port: int = self.socket.getsockname()[1]
        self.handler = handler
        self.connections: set[socket.socket] = set()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self._is_closing = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def _accept(self) -> None:
        while not self._is_closing:
            self.handle_request()

    def verify_request(self, request: object, client_address: object) -> bool:
        return not self._is_closing

    def close(self) -> None:
        if self._is_closing:
            return
        self._is_closing = True
        # A last connection ends the wait for one at once, where `shutdown` would wait for the next poll.
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server_port)):
            self._acceptor.join()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
