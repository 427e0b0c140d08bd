"""What a git checkout says about its repository and its branch."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from t3poll.github.hosts import named_hosts
from t3poll.github.reference import GITHUB, Repository, host_name
from t3poll.support import clock
from t3poll.support.errors import T3pollError
from t3poll.support.processes import run_program

_URL = re.compile(
    r"(?:(?P<scheme>[\w+]+)://)?(?:[^@/]+@)?(?P<host>\w[\w.-]*)(?P<port>:\d+(?=/.*/))?(?(scheme)/+|:/*)"
    r"(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?"
)
_PREFERRED = ("upstream", "github", "origin")
_TRUNKS = ("main", "master", "develop", "trunk")
_MOST_TRIED = 5  # Of each kind. A maintainer may have a remote for every contributor.
_PUSH_LAG = 60

Item = TypeVar("Item")


class Remote(NamedTuple):
    fetched: Repository
    pushed: Repository


class Push(NamedTuple):
    """As the log of a remote-tracking ref has it."""

    remote: str
    branch: str
    at: float


class Checkout:
    """A folder that is no checkout has no remotes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._named_hosts = cache(named_hosts)
        self._behind_alias = cache(_behind_alias)
        entries = self._git("config", "--list", "-z").split("\0")
        self._entries = [entry.partition("\n")[::2] for entry in entries]
        self._config = dict(self._entries)

    @cached_property
    def repositories(self) -> list[Repository]:
        """Where a pull request would be, likeliest first."""
        names = sorted(self._remotes, key=lambda name: (*_PREFERRED, name).index(name))
        remotes = [self._remotes[name] for name in names]
        chosen = map(self._chosen_in_gh, names)
        likely = [*chosen, *(each.fetched for each in remotes), *(each.pushed for each in remotes)]
        return _distinct(likely)[:_MOST_TRIED]

    @cached_property
    def owners(self) -> list[str]:
        """Whose repository the branch may have been pushed to, likeliest first."""
        pushed = _distinct(map(self.pushed_to, (None, "origin", *self._remotes)))
        return _distinct(each.owner for each in (*pushed, *self.repositories))[:_MOST_TRIED]

    @cached_property
    def branch(self) -> str:
        """Empty on no branch."""
        return self._git("branch", "--show-current").strip()

    @property
    def number(self) -> int | None:
        """For a branch that tracks a pull request's own ref."""
        pull = re.fullmatch(r"refs/pull/(\d+)/head", self._of_branch("merge"))
        return int(pull[1]) if pull else None

    @cached_property
    def default_push(self) -> str:
        """The branch that a bare `git push` writes to."""
        for refspec in (value for key, value in self._entries if key == f"remote.{self._push_remote}.push"):
            source, _, target = refspec.removeprefix("+").partition(":")
            source = self.branch if source == "HEAD" else source.removeprefix("refs/heads/")
            if target and (found := re.fullmatch(re.escape(source).replace(r"\*", "(.*)"), self.branch)):
                return target.replace("*", "".join(found.groups())).removeprefix("refs/heads/")
        follows_tracked = self._config.get("push.default") in ("upstream", "tracking")
        return (follows_tracked and self._tracked) or self.branch

    @cached_property
    def names(self) -> list[str]:
        """What the branch may be called on GitHub, likeliest first."""
        # The first entry is where the branch began, which is some other branch's commit.
        log = self._git("log", "--walk-reflogs", "--format=%H %gs", f"refs/heads/{self.branch}", "--")
        tips = {line[: line.index(" ")] for line in log.splitlines() if " branch: Created" not in line}
        pushed = [push.branch for push in self.pushes_of(tips)]
        # A branch tracks the one that it is stacked on, or its trunk, as often as its own other name.
        others = self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
        head = self._git("symbolic-ref", f"refs/remotes/{self._of_branch('remote')}/HEAD").strip()
        is_base = self._tracked in (*others, *_TRUNKS) or head.endswith(f"/{self._tracked}")
        return _distinct([self.default_push, self.branch, *pushed, "" if is_base else self._tracked])

    def is_on(self, branch: str, number: int, head: str) -> bool:
        """Whether work here would go to that pull request."""
        if self.branch == branch or self.number == number:
            return True
        if self.branch:
            return branch in self.names
        rebases = self._git("rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply")
        notes = (self._folder / folder / "head-name" for folder in rebases.splitlines())
        rebased = [note.read_text(encoding="utf-8").strip() for note in notes if note.exists()]
        return f"refs/heads/{branch}" in rebased or self.commit("HEAD") == head

    def is_of(self, repository: Repository, branch: str, head: str) -> bool:
        """Whether anything ties it to that pull request. A fork keeps the name, and a mirror the branch."""
        if self.repositories:
            is_named = repository.name.lower() in {each.name.lower() for each in self.repositories}
        else:
            is_named = bool(self._git("for-each-ref", f"refs/heads/{branch}", f"refs/remotes/*/{branch}"))
        return is_named or bool(self.commit(head))

    @cached_property
    def worktrees(self) -> dict[str, str]:
        """Each one's branch, by its folder."""
        entries = self._git("worktree", "list", "--porcelain")
        return dict(re.findall(r"(?m)^worktree (.+)\nHEAD \w+\n(?:branch refs/heads/(.+))?", entries))

    def has_changes(self) -> bool:
        """Untracked files too, which `git add -A` would commit, but not a worktree that lies within."""
        top = Path(self._git("rev-parse", "--show-toplevel").strip())
        within = (Path(folder) for folder in self.worktrees if top in Path(folder).parents)
        left_out = (f":(top,exclude,literal){folder.relative_to(top).as_posix()}" for folder in within)
        quietly = ("--no-optional-locks", "-c", "core.fsmonitor=false")
        return bool(self._git(*quietly, "status", "--porcelain", "-unormal", "--", ":(top)", *left_out))

    def is_pushed_past(self, branch: str, head: str) -> bool:
        """Whether a push from here has just moved that branch on, which GitHub can be slow to show."""
        pushes = self.pushes_of({self.commit("HEAD")} - {head})
        return any(push.branch == branch and clock.now() - push.at < _PUSH_LAG for push in pushes)

    def pushed_to(self, remote: str | None) -> Repository | None:
        """`remote` is a name or a URL. Without one, it is that of a bare `git push`."""
        remote = remote or self._push_remote
        return self._remotes[remote].pushed if remote in self._remotes else self._repository(remote)

    def commit(self, revision: str) -> str:
        return self._git("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()

    def pushes_of(self, commits: set[str]) -> Iterator[Push]:
        """The branches on GitHub that a push from here has left at one of these commits."""
        listed = self._git("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/remotes")
        refs = [ref for commit, ref in map(str.split, listed.splitlines()) if commit in commits]
        for ref in refs[:_MOST_TRIED]:
            remote = max((name for name in self._remotes if ref.startswith(f"{name}/")), key=len, default="")
            last = self._git("reflog", "-1", "--date=unix", "--format=%gd %gs", f"refs/remotes/{ref}", "--")
            if remote and (found := re.search(r"@\{(\d+)\} update by push", last)):
                yield Push(remote, ref.removeprefix(f"{remote}/"), int(found[1]))

    @cached_property
    def _remotes(self) -> dict[str, Remote]:
        """Those on GitHub. `git remote` applies the user's rewriting, which may also lead to a mirror."""
        listed = re.findall(r"(?m)^(\S+)\t(.+) \((fetch|push)\)", self._git("remote", "-v"))

        def on_github(remote: str, use: str, key: str) -> list[Repository]:
            urls = [url for name, url, used_for in listed if (name, used_for) == (remote, use)]
            return _distinct(map(self._repository, [*urls, self._config.get(f"remote.{remote}.{key}", "")]))

        remotes = {}
        for name in _distinct(name for name, _, _ in listed):
            fetched, pushed = on_github(name, "fetch", "url"), on_github(name, "push", "pushurl")
            if fetched or pushed:
                remotes[name] = Remote(fetched=(fetched or pushed)[0], pushed=(pushed or fetched)[0])
        return remotes

    def _chosen_in_gh(self, remote: str) -> Repository | None:
        """`gh repo set-default` writes `base`, or the name of a repository that has no remote."""
        own, chosen = self._remotes[remote].fetched, self._config.get(f"remote.{remote}.gh-resolved", "")
        if chosen == "base":
            return own
        return self._repository(f"https://{chosen if chosen.count('/') > 1 else f'{own.host}/{chosen}'}")

    @property
    def _tracked(self) -> str:
        return self._of_branch("merge").removeprefix("refs/heads/")

    @property
    def _push_remote(self) -> str:
        named = self._of_branch("pushremote") or self._config.get("remote.pushdefault")
        return named or self._of_branch("remote") or "origin"

    def _of_branch(self, key: str) -> str:
        return self._config.get(f"branch.{self.branch}.{key}", "")

    def _repository(self, url: str) -> Repository | None:
        if not (found := _URL.fullmatch(url)):
            return None
        is_web = found["scheme"] in ("http", "https")
        host = host_name(found["host"] + ((found["port"] or "") if is_web else ""))
        if host != GITHUB and not is_web and host not in self._named_hosts():
            host = self._behind_alias(found["host"])
        is_named = host == GITHUB or host in self._named_hosts()
        return Repository(host=host, owner=found["owner"], name=found["name"]) if is_named else None

    def _git(self, *arguments: str) -> str:
        try:
            return run_program(["git", "-C", str(self._folder), *arguments], seconds=60).stdout
        except FileNotFoundError:
            raise T3pollError("git is not installed.", "Give the pull request's URL.") from None


def read_checkout(folder: Path) -> Checkout:
    """One that has a repository on GitHub."""
    if not (checkout := Checkout(folder)).repositories:
        raise T3pollError(f"{folder} is not a checkout with a GitHub remote.", "Give the pull request's URL.")
    return checkout


def _behind_alias(alias: str) -> str:
    """The host that SSH would connect to. `-G` only prints its settings."""
    own = Path.home() / ".ssh" / "config"  # Left to itself, SSH pays no heed to HOME.
    try:
        printed = run_program(["ssh", *(["-F", str(own)] if own.exists() else []), "-G", alias], seconds=10)
    except OSError:
        return GITHUB if re.match(r"github(\.com)?[-_]", alias) else alias
    found = re.search(r"(?m)^hostname (\S+)", printed.stdout)
    host = host_name(found[1] if found else alias)
    # No real host has such a name, so it is an alias in a file that only git was told of.
    return GITHUB if re.fullmatch(r"github\.com[-_][\w-]+", host) else host


def _distinct(items: Iterable[Item | None]) -> list[Item]:
    return list(dict.fromkeys(item for item in items if item))
