"""The HTTP side of `webhook`. Anyone may connect, so a client's time and memory are both bounded."""

import asyncio
import io
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from email.message import Message
from http import HTTPStatus
from http.client import HTTPException, parse_headers

from t3poll.support.errors import T3pollError

LARGEST = 25 * 2**20  # GitHub sends nothing larger.
DEADLINE = 10.0  # For the whole request. GitHub waits no longer.
MOST_CLIENTS = 64
_LARGEST_HEAD = 2**14
_LARGE = 2**18  # Nearly every event is smaller. Larger ones are read one at a time.
_BACKLOG = 128

Receive = Callable[[Message, bytearray], HTTPStatus]


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise T3pollError(
            f"Cannot listen on {host}:{port}: {error.strerror}.", "Choose another --port."
        ) from None


class Server:
    def __init__(self, receive: Receive) -> None:
        """`receive` may block. It is called in a thread."""
        self._receive = receive
        self._clients: list[asyncio.Timeout] = []  # Their deadlines, oldest first.
        self._large_body = asyncio.Lock()

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(
            self._answer, sock=listener, limit=_LARGEST_HEAD, backlog=_BACKLOG
        )
        await server.serve_forever()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                async with asyncio.timeout(DEADLINE) as deadline:
                    with self._place_for(deadline):
                        status = await self._read(reader)
            except TimeoutError:
                status = HTTPStatus.REQUEST_TIMEOUT
            except (OSError, EOFError, asyncio.LimitOverrunError, HTTPException):
                status = HTTPStatus.BAD_REQUEST
            writer.write(f"HTTP/1.0 {status.value} {status.phrase}\r\nContent-Length: 0\r\n\r\n".encode())

    @contextmanager
    def _place_for(self, deadline: asyncio.Timeout) -> Iterator[None]:
        """The client that has taken longest gives way, so slow ones cannot keep a quick one out."""
        self._clients.append(deadline)
        if len(self._clients) > MOST_CLIENTS and not (oldest := self._clients.pop(0)).expired():
            oldest.reschedule(0)
        try:
            yield
        finally:
            with suppress(ValueError):
                self._clients.remove(deadline)

    async def _read(self, reader: asyncio.StreamReader) -> HTTPStatus:
        head = io.BytesIO(await reader.readuntil(b"\r\n\r\n"))
        if not head.readline().startswith(b"POST "):
            return HTTPStatus.NOT_IMPLEMENTED
        headers = parse_headers(head)
        length = str(headers.get("Content-Length", ""))
        if not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if len(length) > len(str(LARGEST)) or (size := int(length)) > LARGEST:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        async with self._large_body if size > _LARGE else nullcontext():
            body = bytearray()
            while len(body) < size:  # `readexactly` would hold it twice.
                body += await reader.readexactly(min(size - len(body), _LARGE))
            return await asyncio.to_thread(self._receive, headers, body)
