"""The lasting way to a T3 server: chosen once from the caller's settings, followed anew for each try."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.stored import Format
from t3poll.support.web import checked_url, is_loopback
from t3poll.t3.credentials import renew_if_due, stored_credential
from t3poll.t3.discovery import Installation, discover, installations, named_path, running_in
from t3poll.t3.server import T3Server
from t3poll.t3.wire import Model, describe

_FORMAT = Format("the way to a T3 thread")


class Route(Model):
    environment_id: str  # T3's own name for its home. It outlasts restarts, ports and upgrades.
    url: str | None = None
    home: Path | None = None
    token_file: Path | None = None  # None for a managed token.
    authorities: str | None = None

    @classmethod
    def opened(cls, stored: Mapping[str, object]) -> Self:
        return cls.model_validate(_FORMAT.opened(stored))

    def stored(self) -> dict[str, object]:
        return _FORMAT.stamped(self.model_dump(mode="json"))


def choose_route(caller: Caller) -> Route:
    token_file = named_path("T3POLL_TOKEN_FILE", caller)
    url = variable("T3POLL_URL", caller.environ)
    if url is None:
        found = discover(caller)
        return Route(
            environment_id=describe(found.origin).environment_id, home=found.home, token_file=token_file
        )

    url = checked_url(url, "T3POLL_URL")
    if urlsplit(url).path:
        raise T3pollError("T3POLL_URL must have no path, as in http://127.0.0.1:3773.")
    certificates = named_path("SSL_CERT_FILE", caller)
    authorities = str(certificates) if certificates else None
    environment_id = describe(url, authorities).environment_id
    local = installations(caller) if is_loopback(url) else []
    home = next((each.home for each in local if urlsplit(each.origin).port == urlsplit(url).port), None)
    if token_file:
        return Route(
            environment_id=environment_id, url=url, home=home, token_file=token_file, authorities=authorities
        )
    if home is None:
        raise T3pollError(
            f"Cannot get a token for the T3 at {url}, because its home was not found on this machine.",
            "Set T3POLL_BASE_DIR to its home, or T3POLL_TOKEN_FILE to a token.",
        )
    return Route(environment_id=environment_id, home=home)


def connect(route: Route) -> T3Server:
    """Where the server is now. No token has been sent yet."""
    if route.url and route.token_file:
        try:
            return _server_at(route.url, route.token_file, route)
        except T3pollError:
            if route.home is None:
                raise
    found = _running(route)
    return _server_at(found.origin, route.token_file or found, route)


def renew_token(route: Route) -> None:
    """Renew the managed token, if that is due."""
    if route.home and not route.token_file:
        held = stored_credential(route.home)
        if held is None or held.is_due:
            # A T3 that is off can issue nothing, and the next wake reports that it is off.
            with suppress(_NotRunning):
                renew_if_due(_running(route))


class _NotRunning(T3pollError):
    pass


def _running(route: Route) -> Installation:
    found = route.home and running_in(route.home)
    if not found:
        raise _NotRunning(f"Cannot reach T3: none is running from {route.home}.", "Start it.")
    return found


def _server_at(origin: str, token_source: Path | Installation, route: Route) -> T3Server:
    descriptor = describe(origin, route.authorities)
    if descriptor.environment_id != route.environment_id:
        raise T3pollError(
            f"The T3 at {origin} is not the one that holds this thread.", "Start that one again."
        )
    return T3Server(
        origin=origin, descriptor=descriptor, token_source=token_source, authorities=route.authorities
    )
