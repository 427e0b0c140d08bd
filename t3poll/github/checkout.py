"""What a git checkout says about its repository and its branch."""

import re
from dataclasses import dataclass
from pathlib import Path

from t3poll.github.hosts import named_hosts
from t3poll.github.reference import GITHUB, Repository, host_name
from t3poll.support.errors import T3pollError
from t3poll.support.processes import run_program

_REMOTE = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?P<port>:\d+(?=/.*/))?[:/]+"
    r"(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?"
)
_PREFERRED = ("upstream", "github", "origin")


@dataclass(frozen=True, kw_only=True)
class Checkout:
    repositories: tuple[Repository, ...]  # Where a pull request would be, likeliest first.
    branch: str | None  # As it is called on GitHub.
    owners: tuple[str, ...]  # Whose repository the branch may have been pushed to.
    number: int | None  # For a branch that tracks a pull request's own ref.


def read_checkout(folder: Path) -> Checkout:
    config = dict(entry.partition("\n")[::2] for entry in _git(folder, "config", "--list", "-z").split("\0"))
    # `git remote` applies the user's URL rewriting.
    urls = dict(line.split()[:2] for line in _git(folder, "remote", "-v").splitlines() if "(fetch)" in line)
    remotes = {name: repository for name, url in urls.items() if (repository := _repository(url))}
    if not remotes:
        raise T3pollError(f"{folder} is not a checkout with a GitHub remote.", "Give the pull request's URL.")

    def rank(name: str) -> tuple[bool, int]:
        chosen_in_gh = config.get(f"remote.{name}.gh-resolved") == "base"
        return not chosen_in_gh, _PREFERRED.index(name) if name in _PREFERRED else len(_PREFERRED)

    local = _git(folder, "branch", "--show-current").strip()
    tracked = config.get(f"branch.{local}.merge", "")
    pull = re.fullmatch(r"refs/pull/(\d+)/head", tracked)
    pushes_to_tracked = tracked and config.get("push.default") in ("upstream", "tracking")
    pushed_to = (
        config.get(f"branch.{local}.pushremote"),
        config.get("remote.pushdefault"),
        config.get(f"branch.{local}.remote"),
        "origin",
        *remotes,
    )
    heads = (remotes.get(remote) or _repository(remote) for remote in pushed_to if remote)
    return Checkout(
        repositories=tuple(dict.fromkeys(remotes[name] for name in sorted(remotes, key=rank))),
        branch=(tracked.removeprefix("refs/heads/") if pushes_to_tracked else local) or None,
        owners=tuple(dict.fromkeys(head.owner for head in heads if head)),
        number=int(pull[1]) if pull else None,
    )


def _repository(url: str) -> Repository | None:
    found = _REMOTE.fullmatch(url)
    if not found:
        return None
    is_web = found["scheme"] in ("http", "https")
    host = host_name(found["host"] + ((found["port"] or "") if is_web else ""))
    if not is_web and re.match(r"github\.com[-_]", host):
        host = GITHUB  # The usual SSH alias for a second account.
    return Repository(host=host, owner=found["owner"], name=found["name"]) if host in named_hosts() else None


def _git(folder: Path, *arguments: str) -> str:
    try:
        return run_program(["git", *arguments], seconds=60, folder=folder).stdout
    except FileNotFoundError:
        raise T3pollError("git is not installed.", "Give the pull request's URL.") from None
