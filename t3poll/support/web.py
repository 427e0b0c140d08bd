"""HTTP with a deadline and a size limit on every request. Redirects are never followed here."""

import socket
import ssl
import sys
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from t3poll import __version__
from t3poll.support.errors import T3pollError
from t3poll.support.system.certificates import trust
from t3poll.support.text import one_line

# Where click and rich are installed, httpx loads its own command line too, which doubles its cost.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
import httpx  # noqa: E402

DEADLINE = 20.0
SIZE_LIMIT = 64_000_000
_HEADERS = {"User-Agent": f"t3poll/{__version__}", "Accept": "*/*", "Accept-Encoding": "gzip"}

Stream = httpx.Response


class NoAnswer(T3pollError):
    """No whole reply came. The server may have acted on the request all the same."""


class UntrustedCertificate(NoAnswer):
    """Nothing was sent."""


@dataclass(frozen=True, kw_only=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def checked_url(url: str, setting: str) -> str:
    """`url` without a final slash, if a token may be sent there."""
    try:
        parts = urlsplit(url)
        plain = parts.hostname and parts.port != 0 and not (parts.username or parts.query or parts.fragment)
    except ValueError:
        plain = False
    if not plain or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))):
        raise T3pollError(
            f"{setting} must be an https URL (or http on localhost), with no user name, query or fragment."
        )
    return url.rstrip("/")


def _is_about_certificate(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


class _Line:
    """One connection, which a timer can cut: httpx's timeouts are per read, so a drip never trips them."""

    def __init__(self, proxy: str | None, context: ssl.SSLContext) -> None:
        through = httpx.Proxy(proxy, ssl_context=context) if proxy and proxy.startswith("https:") else proxy
        # A transport and no client: it keeps no cookies, and costs a third less for each request.
        self.transport = httpx.HTTPTransport(
            proxy=through, verify=context, limits=httpx.Limits(keepalive_expiry=75)
        )
        self.was_cut = False
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(details["return_value"].get_extra_info("socket"))

    def cut(self) -> None:
        self.was_cut = True
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Web:
    """Safe to share between threads. It ignores the environment: a proxy is used only if it is given."""

    def __init__(
        self,
        *,
        proxy: str | None = None,
        authorities: str | None = None,
        authorities_folder: str | None = None,
    ) -> None:
        self._proxy = proxy
        self._authorities = (authorities, authorities_folder)
        self._idle: dict[bool, list[_Line]] = {True: [], False: []}
        self._closed = False

    def close(self) -> None:
        """Whoever makes a `Web` closes it. A request that is under way closes its connection as it ends."""
        self._closed = True
        for lines in self._idle.values():
            with suppress(IndexError):
                while True:
                    lines.pop().transport.close()

    @contextmanager
    def stream(
        self, method: str, url: str, *, deadline: float = DEADLINE, **request: Any
    ) -> Iterator[Stream]:
        """`request` takes httpx's `headers`, `params`, `json` and `data`."""
        secure = url.startswith("https:")
        line = self._take_line(secure)
        timer = threading.Timer(deadline, line.cut)
        timer.daemon = True
        timer.start()
        cause, failure = None, NoAnswer
        try:
            request["headers"] = _HEADERS | dict(request.get("headers") or {})
            extensions = {"trace": line.trace, "timeout": httpx.Timeout(deadline).as_dict()}
            sent = httpx.Request(method, url, extensions=extensions, **request)
            with closing(line.transport.handle_request(sent)) as response:
                yield response
        except httpx.LocalProtocolError:
            cause = "the request holds characters that HTTP forbids"  # httpx would quote the token.
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = one_line(str(error), 150) or type(error).__name__
            if _is_about_certificate(error):
                failure = UntrustedCertificate
        finally:
            timer.cancel()
            if line.was_cut:
                line.transport.close()
                cause = f"it took over {deadline:g} s"
            else:
                self._idle[secure].append(line)
                if self._closed:
                    self.close()
        if cause:
            raise failure(f"No answer from {urlsplit(url).netloc}: {cause}.")

    def fetch(
        self, method: str, url: str, *, deadline: float = DEADLINE, limit: int = SIZE_LIMIT, **request: Any
    ) -> Reply:
        body = bytearray()
        with self.stream(method, url, deadline=deadline, **request) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > limit:
                    raise NoAnswer(f"{urlsplit(url).netloc} sent more than {limit:,} bytes in one reply.")
        return Reply(status=response.status_code, headers=response.headers, body=bytes(body))

    def _take_line(self, secure: bool) -> _Line:
        try:
            return self._idle[secure].pop()
        except IndexError:
            if secure:
                return _Line(self._proxy, trust(*self._authorities))
            # Plain http is loopback: it takes no proxy, and loading certificates is slow.
            return _Line(None, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
