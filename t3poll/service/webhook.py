"""`webhook`: a signed event makes the matching watches poll now. Nothing else in it is believed."""

import asyncio
import hmac
import json
import secrets
from email.message import Message
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from t3poll.ledger import transitions, watches
from t3poll.ledger.database import open_ledger
from t3poll.service.resume import resume
from t3poll.service.webhook_server import Server, listen
from t3poll.support import clock
from t3poll.support.environment import state_home, variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text, write_private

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


class Receiver:
    def __init__(self, host: str, port: int, secret: str) -> None:
        self._secret = secret.encode()
        self._listener = listen(host, port)
        self._ledger = open_ledger()
        self.port: int = self._listener.getsockname()[1]

    def serve_forever(self) -> None:
        asyncio.run(Server(self._receive).serve(self._listener))

    def close(self) -> None:
        self._listener.close()
        self._ledger.close()

    def _receive(self, headers: Message, body: bytearray) -> HTTPStatus:
        expected = "sha256=" + hmac.new(self._secret, body, "sha256").hexdigest()
        if not hmac.compare_digest(expected.encode(), str(headers.get("X-Hub-Signature-256")).encode()):
            return HTTPStatus.UNAUTHORIZED
        try:
            # GitHub's default is a form with the JSON in one field.
            self._poll_now(
                json.loads(parse_qs(body.decode())["payload"][0] if body[:8] == b"payload=" else body)
            )
        except (ValueError, LookupError, RecursionError):
            return HTTPStatus.BAD_REQUEST
        except T3pollError:
            return HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.ACCEPTED

    def _poll_now(self, event: object) -> None:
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
