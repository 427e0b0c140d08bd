"""A token that the user manages. It is only ever read."""

import re
import stat
import sys
from pathlib import Path

from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text

SIZE_LIMIT = 16_384

_TOKEN = re.compile(r"[\w.~+/-]+=*", re.ASCII)


def read_token(path: Path) -> str:
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise T3pollError(f"Cannot read {path}: {error.strerror}. Check T3POLL_TOKEN_FILE.") from None
    if not stat.S_ISREG(mode):
        raise T3pollError(f"{path} is not a regular file. Check T3POLL_TOKEN_FILE.")
    if sys.platform != "win32" and mode & 0o077:
        raise T3pollError(f"Other users have access to the token in {path}. Run `chmod 600` on it.")
    token = read_text(path, limit=SIZE_LIMIT).strip()
    if not _TOKEN.fullmatch(token):
        fault = "holds more than a token, such as quotes, a label or a second line" if token else "is empty"
        raise T3pollError(f"{path} {fault}. Save the output of `t3 auth session issue --token-only` in it.")
    return token
