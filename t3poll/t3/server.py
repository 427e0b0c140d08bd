"""Authorised requests to one T3 server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from t3poll.support.errors import T3pollError
from t3poll.support.web import SIZE_LIMIT, Stream, is_loopback
from t3poll.t3.credentials import managed_token, read_token
from t3poll.t3.discovery import Installation
from t3poll.t3.pairing import SCOPES, scopes_of
from t3poll.t3.wire import Descriptor, web

SHELL = "/api/orchestration/shell"


def thread_path(thread_id: str) -> str:
    return f"/api/orchestration/threads/{quote(thread_id, safe='')}"


@dataclass(frozen=True, kw_only=True)
class T3Server:
    origin: str
    descriptor: Descriptor
    token_source: Path | Installation  # The user's token file, or where to get a managed token.
    authorities: str | None = None

    @contextmanager
    def request(self, method: str, path: str, *, json: object = None) -> Iterator[Stream]:
        plain = {"Accept-Encoding": "identity"} if is_loopback(self.origin) else {}
        for headers in self.authorisations():
            with web(self.authorities).stream(
                method, self.origin + path, headers=headers | plain, json=json
            ) as response:
                if response.status_code == 403:
                    break
                if response.status_code != 401:
                    yield response
                    return
        raise self.refusal()

    def authorisations(self) -> Iterator[dict[str, str]]:
        """The headers for a request, and those for a second try after a 401."""
        token = None
        for _ in range(2):
            token = self._token(refused=token)
            # Protocol 1 ignores the second.
            yield {"Authorization": f"Bearer {token}", "x-t3-orchestration-protocol": "2"}

    @contextmanager
    def reading(self, path: str) -> Iterator[Stream]:
        """A JSON answer, not yet read."""
        with self.request("GET", path) as response:
            # T3 answers a path that it does not know with 200 and its web app.
            if response.status_code != 200 or "json" not in response.headers.get("Content-Type", ""):
                raise T3pollError(
                    f"T3 gave no JSON for {path} (HTTP {response.status_code}).", "Check its log."
                )
            yield response

    def read(self, path: str) -> bytes:
        with self.reading(path) as response:
            return body_of(response)

    def check_access(self) -> None:
        """A token that can only read would otherwise fail at the first wake, with nobody there."""
        if isinstance(self.token_source, Path):
            granted = scopes_of(read_token(self.token_source), self.origin, self.authorities)
            if not granted >= SCOPES:
                raise self.refusal()

    def _token(self, refused: str | None) -> str:
        if isinstance(self.token_source, Path):
            return read_token(self.token_source)
        return managed_token(self.token_source, refused=refused)

    def refusal(self) -> T3pollError:
        if isinstance(self.token_source, Path):
            return T3pollError(
                f"T3 refuses the token in {self.token_source}: it is wrong, expired or revoked, or may not "
                "operate threads.",
                "Replace it, or unset T3POLL_TOKEN_FILE to let t3poll get its own.",
            )
        return T3pollError(
            "T3 refuses the token that it issued to t3poll.", "Restart T3, or set T3POLL_TOKEN_FILE."
        )


def body_of(response: Stream) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > SIZE_LIMIT:
            raise T3pollError(f"T3 sent more than {SIZE_LIMIT:,} bytes in one reply.", "Archive old threads.")
    return bytes(body)
