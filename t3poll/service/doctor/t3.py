"""The T3 servers in reach, their protocols, and the token for each."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from t3poll.service.doctor.findings import Finding, Health, guarded
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.t3.credentials import stored_credential
from t3poll.t3.discovery import Installation, installations
from t3poll.t3.pairing import SCOPES, scopes_of
from t3poll.t3.route import choose_route, connect
from t3poll.t3.server import T3Server
from t3poll.t3.shell import protocol_of


def check_t3() -> Iterator[Finding]:
    if variable("T3POLL_URL") or variable("T3POLL_BASE_DIR"):
        yield from _check_server(Caller())
        return
    found = installations(Caller())
    if not found:
        yield Finding("t3", Health.UNUSED, "No T3 is running. `wait` and `--agent` need none.")
    if len(found) > 1:
        mend = "Outside a T3 thread, set T3POLL_BASE_DIR to the home of the one you mean."
        yield Finding("t3", Health.WARNING, f"{len(found)} T3 servers are running.", mend)
    for each in found:
        caller = Caller(environ={**os.environ, "T3POLL_BASE_DIR": str(each.home)})
        yield from guarded("t3", partial(_check_server, caller))


def _check_server(caller: Caller) -> Iterator[Finding]:
    server = connect(choose_route(caller))
    version = server.descriptor.server_version
    yield Finding("t3", Health.OK, f"T3 {version} at {server.origin} speaks protocol {protocol_of(server)}.")
    yield from guarded("credential", partial(_check_credential, server))


def _check_credential(server: T3Server) -> Iterator[Finding]:
    if isinstance(server.token_source, Path):
        server.check_access()
        yield Finding("credential", Health.OK, f"T3 accepts the token in {server.token_source}.")
    else:
        yield _managed(server.token_source)


def _managed(installation: Installation) -> Finding:
    held = stored_credential(installation.home)
    if held and scopes_of(held.token, installation.origin) >= SCOPES:
        until = clock.iso(held.expires_at)[:10]
        return Finding("credential", Health.OK, f"T3 accepts t3poll's token, which lasts until {until}.")
    if installation.cli is None:
        summary = "t3poll has no working token, and cannot tell which CLI would issue one for this T3."
        return Finding("credential", Health.FAULT, summary, "Set T3POLL_TOKEN_FILE to a token of your own.")
    if held:
        mend = "The next use replaces it. `t3poll list --threads` does so now."
        return Finding("credential", Health.WARNING, "T3 no longer accepts t3poll's token.", mend)
    return Finding("credential", Health.UNUSED, "No token yet. The first use gets one from T3.")
