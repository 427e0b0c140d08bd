"""`webhook`: a signed event makes the matching watches poll now. Nothing else in it is believed."""

import hmac
import json
import secrets
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from t3poll.ledger import transitions, watches
from t3poll.ledger.database import open_ledger
from t3poll.service.resume import resume
from t3poll.support import clock
from t3poll.support.environment import state_home, variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text, write_private

LARGEST = 25 * 2**20  # GitHub sends nothing larger.
_MOST_CONNECTIONS = 16
_NUMBERS = (("pull_request", "number"), ("issue", "number"))
_COMMITS = (
    ("sha",),
    *((part, "head_sha") for part in ("check_run", "check_suite", "workflow_run", "workflow_job")),
)


def read_secret(file: Path | None) -> tuple[str, str]:
    """The secret, and where it is from. With none given, one is made and kept."""
    if file is None:
        if secret := variable("T3POLL_WEBHOOK_SECRET"):
            return secret, "T3POLL_WEBHOOK_SECRET"
        file = state_home() / "webhook-secret"
        if not file.exists():
            write_private(file, secrets.token_hex(24) + "\n")
    secret = read_text(file, limit=16_384).strip()
    if not secret or "\n" in secret:
        raise T3pollError(f"{file} must hold the webhook's secret, on one line.")
    return secret, str(file)


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, host: str, port: int, secret: str) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.secret = secret.encode()
        self._ledger = open_ledger()
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        try:
            super().__init__((host, port), _Event)
        except OSError as error:
            raise T3pollError(
                f"Cannot listen on {host}:{port}: {error.strerror}.", "Choose another --port."
            ) from None

    def server_close(self) -> None:
        super().server_close()
        self._ledger.close()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._room.acquire()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self._room.release()
        super().shutdown_request(request)

    def poll_now(self, event: object) -> None:
        repository = f"/{_field(event, ('repository', 'full_name'))}/pull/".lower()
        numbers = [
            number for path in _NUMBERS if type(number := _field(event, path)) is int and 0 < number < 2**40
        ]
        commits = [
            commit for path in _COMMITS if isinstance(commit := _field(event, path), str) and commit.isalnum()
        ]
        with self._ledger.write() as db:
            matching = [
                watch for watch in watches.live_at(db, numbers, commits) if repository in watch.url.lower()
            ]
            for watch in matching:
                transitions.nudge(db, watch, clock.now())
        if matching:
            resume(self._ledger)


def _field(value: Any, path: tuple[str, ...]) -> object:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


class _Event(BaseHTTPRequestHandler):
    server: Receiver
    timeout = 10

    def do_POST(self) -> None:
        self.send_response(self._receive())
        self.send_header("Content-Length", "0")
        self.end_headers()

    def _receive(self) -> int:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 12 or int(length) > LARGEST:
            return 413 if length.isdecimal() else 411
        body = self.rfile.read(int(length))
        expected = "sha256=" + hmac.new(self.server.secret, body, "sha256").hexdigest()
        if not hmac.compare_digest(expected.encode(), self.headers.get("X-Hub-Signature-256", "").encode()):
            return 401
        try:
            # GitHub's default is a form with the JSON in one field.
            self.server.poll_now(
                json.loads(parse_qs(body.decode())["payload"][0] if body[:8] == b"payload=" else body)
            )
        except (ValueError, LookupError, RecursionError):
            return 400
        except T3pollError:
            return 503
        return 202

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass
