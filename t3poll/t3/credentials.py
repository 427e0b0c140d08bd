"""Tokens: the one that t3poll keeps for each T3 home, shared by all its processes, or the user's own."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from pydantic import Field

from t3poll.support import clock
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError, explained
from t3poll.support.files import read_text, write_private
from t3poll.support.locks import locked
from t3poll.support.stored import Format
from t3poll.support.system import system
from t3poll.t3.discovery import Installation
from t3poll.t3.pairing import pair
from t3poll.t3.wire import Model

SIZE_LIMIT = 16_384

_TOKEN = re.compile(r"[\w.~+/-]+=*", re.ASCII)
RENEW_AFTER = 0.75  # Of the lifetime, which leaves a week to try again.
PAUSE_AFTER_FAILURE = 30
LOCK_DEADLINE = 90

_FORMAT = Format("the token for T3")

# T3's CLI takes a second of CPU, and every waiting destination would run it again.
_failures: dict[Path, tuple[float, str, str]] = {}


class Credential(Model):
    token: str = Field(repr=False)
    renew_at: float
    expires_at: float

    @property
    def is_due(self) -> bool:
        return clock.now() >= self.renew_at


def credential_path(home: Path) -> Path:
    return state_home() / "credentials" / f"t3-{hashlib.sha256(os.fsencode(home)).hexdigest()[:24]}.json"


def stored_credential(home: Path) -> Credential | None:
    """Issues nothing. A damaged file counts as none."""
    try:
        return Credential.model_validate(_FORMAT.opened(json.loads(read_text(credential_path(home)))))
    except (T3pollError, ValueError, TypeError):
        return None


def managed_token(installation: Installation, *, refused: str | None = None) -> str:
    """A live token other than `refused`, issued now if there is none."""
    return _obtain(installation, lambda held: held.token != refused and clock.now() < held.expires_at).token


def renew_if_due(installation: Installation) -> Credential:
    """A failure leaves the stored token in use."""
    return _obtain(installation, lambda held: not held.is_due)


def _obtain(installation: Installation, will_do: Callable[[Credential], bool]) -> Credential:
    if (held := stored_credential(installation.home)) and will_do(held):
        return held

    path = credential_path(installation.home)
    with explained(), locked(path.with_suffix(".lock"), patience=LOCK_DEADLINE) as is_ours:
        if not is_ours:
            raise T3pollError("Another t3poll process is still getting a token from T3.", "Try again.")
        # Whoever held the lock may just have issued one.
        held = stored_credential(installation.home)
        return held if held and will_do(held) else _issue(installation, path)


def _issue(installation: Installation, path: Path) -> Credential:
    if (failure := _failures.get(path)) and 0 <= clock.now() - failure[0] < PAUSE_AFTER_FAILURE:
        raise T3pollError(*failure[1:])
    try:
        token, lifetime = pair(installation)
    except T3pollError as error:
        _failures[path] = (clock.now(), error.cause, error.mend)
        raise
    now = clock.now()
    credential = Credential(token=token, renew_at=now + lifetime * RENEW_AFTER, expires_at=now + lifetime)
    write_private(path, json.dumps(_FORMAT.stamped(credential.model_dump())))
    return credential


def read_token(path: Path) -> str:
    """A token that the user manages. It is only ever read."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise T3pollError(f"Cannot read {path}: {error.strerror}.", "Check T3POLL_TOKEN_FILE.") from None
    if not stat.S_ISREG(mode):
        raise T3pollError(f"{path} is not a regular file.", "Check T3POLL_TOKEN_FILE.")
    if system.is_open_to_others(path):
        raise T3pollError(f"Other users have access to the token in {path}.", system.how_to_close(path))
    token = read_text(path, limit=SIZE_LIMIT).strip()
    if not _TOKEN.fullmatch(token):
        fault = "holds more than a token, such as quotes, a label or a second line" if token else "is empty"
        raise T3pollError(
            f"{path} {fault}.", "Save the output of `t3 auth session issue --token-only` in it."
        )
    return token
