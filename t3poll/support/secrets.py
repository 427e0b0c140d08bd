"""Keeping secrets out of what is stored or shown of an agent's turn."""

import re
from collections.abc import Iterable, Iterator, Mapping

HIDDEN = "[hidden]"

_SHORTEST = 8
_SECRET_NAME = re.compile(r"(API_?KEY|ACCESS_KEY|PRIVATE_KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PAT|HEADERS)$")
_WORDS = re.compile(
    r"[A-Za-z][a-z_]{0,14}"
)  # To hide `postgres` everywhere would spoil answers, and show it.
_RANDOM = re.compile(r"(?=.*\d)\S{16,}")
_SHAPES = (
    r"\b(?:gh[pousr]_|npm_|[sr]k_live_)[A-Za-z0-9]{16,}",
    r"\b(?:github_pat_|glpat-|xox[abprs]-|pypi-Ag|sk-(?=[\w-]*\d))[\w-]{20,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|sk-)[\w-]+(?=…)",  # Cut short.
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{35}",
    r"\beyJ[\w-]{10,}\.[\w.-]{20,}",
    r"(?<=://)\w{20,}(?=[@…])",  # A token in place of a user's name.
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/]+(?=@)|(?!\d+…)[^\s/]+(?=…))")


class Hider:
    """Hides these values, whatever has the shape of a token, and the password of any URL."""

    def __init__(self, values: Iterable[str]) -> None:
        known = sorted({value for value in values if len(value) >= _SHORTEST}, key=len, reverse=True)
        cut_short = (rf"{re.escape(value[:_SHORTEST])}\S{{0,{len(value)}}}(?=…)" for value in known)
        self._pattern = re.compile("|".join([*map(re.escape, known), *cut_short, *_SHAPES]))

    def __call__(self, text: str) -> str:
        return _URL_PASSWORD.sub(rf"\1{HIDDEN}", self._pattern.sub(HIDDEN, text))


def secrets_in(environment: Mapping[str, str]) -> Iterator[str]:
    for name, value in environment.items():
        # Most that is called a key is none: SORT_KEY=created_at.
        is_secret = _SECRET_NAME.search(name.upper()) or (
            name.upper().endswith("KEY") and _RANDOM.fullmatch(value)
        )
        found = [value] if is_secret else [password for _, password in _URL_PASSWORD.findall(value)]
        yield from (secret for secret in found if not _WORDS.fullmatch(secret))
