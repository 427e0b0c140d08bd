"""A pull request as people paste it."""

import re
from dataclasses import dataclass

from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.text import printable, without_secrets

GITHUB = "github.com"
LONGEST = 2000

_NAME = r"(?P<owner>[a-z0-9][\w.-]{0,99})/(?P<repo>(?!\.\.?[/#])[\w.-]{1,100}?)(?:\.git)?"
_NUMBER = r"0*(?P<number>[1-9]\d{0,9})"
_HOST = r"(?P<host>[a-z0-9][a-z0-9.-]*(?::\d{1,5})?)"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?:https?://)?{_HOST}/{_NAME}/pull/{_NUMBER}(?:\.diff|\.patch)?(?:[/?#]\S*)?",
        rf"(?:https?://)?(?P<host>api\.github\.com)/repos/{_NAME}/pulls/{_NUMBER}(?:[/?#]\S*)?",
        rf"(?:{_HOST}/)?{_NAME} ?#{_NUMBER}",
        rf"{_NAME}/pull/{_NUMBER}(?:[/?#]\S*)?",
    )
]
_BARE_NUMBER = re.compile(rf"(?:pr ?)?#?{_NUMBER}", re.IGNORECASE | re.ASCII)
_MARKDOWN_LINK = re.compile(r".*\]\((\S+)\)\W*|<(\S+)\|.*>\W*")
_WRAPPING = " \t\r\n\xa0<>()[]{}\"'`*_.,;:!?\u2018\u2019\u201c\u201d\xab\xbb\u2026\u3002"


@dataclass(frozen=True, kw_only=True)
class Repository:
    host: str
    owner: str
    name: str

    @property
    def path(self) -> str:
        return f"/repos/{self.owner}/{self.name}"


@dataclass(frozen=True)
class PullRef:
    repository: Repository
    number: int

    @property
    def url(self) -> str:
        repository = self.repository
        return f"https://{repository.host}/{repository.owner}/{repository.name}/pull/{self.number}"


def host_name(text: str) -> str:
    name = re.sub(r"^https?://", "", text.strip().lower()).rstrip("/").removesuffix(":443")
    return GITHUB if name in ("www.github.com", "api.github.com", "ssh.github.com") else name


def default_host() -> str:
    return host_name(variable("GH_HOST") or GITHUB)


def parse_reference(text: str) -> PullRef | int:
    """A bare number needs a checkout to say which repository it is in."""
    if len(text) > LONGEST:
        raise T3pollError(f"That is over {LONGEST} characters, so it is not a pull request's URL.")
    plain = printable(text).strip()
    if link := _MARKDOWN_LINK.fullmatch(plain):
        plain = link[1] or link[2]
    plain = plain.strip(_WRAPPING)
    if found := _BARE_NUMBER.fullmatch(plain):
        return int(found["number"])
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(plain):
            host = found.groupdict().get("host")
            repository = Repository(
                host=host_name(host) if host else default_host(), owner=found["owner"], name=found["repo"]
            )
            return PullRef(repository, int(found["number"]))
    shown = without_secrets(plain)
    raise T3pollError(
        f'"{shown}" is not a pull request.', "Give its URL, OWNER/REPO#NUMBER or, in a checkout, its number."
    )


def stored_reference(url: str) -> PullRef:
    reference = parse_reference(url)
    assert isinstance(reference, PullRef)
    return reference
