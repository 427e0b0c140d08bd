"""Getting a narrow token from T3. `auth session issue` would give an administrator's."""

from pydantic import PositiveInt

from t3poll.support.errors import T3pollError
from t3poll.support.processes import bare_environment, run_program
from t3poll.t3.discovery import Installation
from t3poll.t3.wire import Model, parse, web

SCOPES = frozenset({"orchestration:read", "orchestration:operate"})
CLI_DEADLINE = 45


class _Pairing(Model):
    credential: str


class _Grant(Model):
    access_token: str
    expires_in: PositiveInt


class _Session(Model):
    authenticated: bool
    scopes: frozenset[str] = frozenset()


def scopes_of(token: str, origin: str, authorities: str | None = None) -> frozenset[str]:
    """What `token` may do: nothing, if T3 does not know it."""
    headers = {"Authorization": f"Bearer {token}"}
    reply = web(authorities).fetch("GET", f"{origin}/api/auth/session", headers=headers)
    session = parse(_Session, reply.body)
    if session is None:
        raise T3pollError(f"T3 at {origin} could not check a token (HTTP {reply.status}).", "Try again.")
    return session.scopes if session.authenticated else frozenset()


def pair(installation: Installation) -> tuple[str, int]:
    """A new token that is known to work, and its lifetime in seconds."""
    form = {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "subject_token": _pairing_credential(installation),
        "subject_token_type": "urn:t3:params:oauth:token-type:environment-bootstrap",
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "scope": " ".join(sorted(SCOPES)),
        "client_label": "t3poll",
    }
    reply = web().fetch("POST", f"{installation.origin}/oauth/token", data=form)
    grant = parse(_Grant, reply.body)
    if grant is None:
        raise T3pollError(
            f"T3 refused a pairing credential from its own CLI (HTTP {reply.status}).",
            "If T3 was updated while it ran, restart it.",
        )
    if scopes_of(grant.access_token, installation.origin) != SCOPES:
        raise T3pollError(
            "T3 issued a token with other rights than to read and operate threads, so it was not kept.",
            "Set T3POLL_TOKEN_FILE to a token of your own.",
        )
    return grant.access_token, grant.expires_in


def _pairing_credential(installation: Installation) -> str:
    if installation.cli is None:
        raise T3pollError(
            f"Cannot tell which CLI belongs to the T3 in {installation.home}.",
            "Set T3POLL_TOKEN_FILE to a token of your own.",
        )
    home = str(installation.home)
    command = [*installation.cli, "auth", "pairing", "create", "--ttl", "2m", "--label", "t3poll", "--json"]
    environment = bare_environment() | {
        "T3CODE_HOME": home,
        "T3CODE_TELEMETRY_ENABLED": "false",
        "ELECTRON_RUN_AS_NODE": "1",
    }
    try:
        done = run_program(
            [*command, "--base-dir", home],
            seconds=CLI_DEADLINE,
            folder=installation.home,
            environment=environment,
        )
    except OSError as error:
        cause = str(error.strerror)
    else:
        if pairing := parse(_Pairing, done.stdout):
            return pairing.credential
        cause = f"exit status {done.returncode}"  # Its output may hold the credential.
    raise T3pollError(
        f"T3's CLI gave no credential ({cause}).",
        f"Run `{' '.join(command)}` to see why, or set T3POLL_TOKEN_FILE to a token of your own.",
    )
