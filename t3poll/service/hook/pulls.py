"""From what a tool call did to the open pull requests that it concerns."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from t3poll.github import models
from t3poll.github.checkout import Checkout
from t3poll.github.client import Client
from t3poll.github.lookup import pulls_of_branch
from t3poll.github.pages import Pages
from t3poll.github.reader import VIEWER
from t3poll.github.reference import PullRef, Repository, parse_reference
from t3poll.hook.deeds import Deed, Opened, OpenedUnseen, Pushed, PushedUnseen
from t3poll.hook.shell import UNKNOWN, Steps
from t3poll.service.pulls import GitHub
from t3poll.support import clock

_LONGEST_COMMAND = 3600  # A push that is older was not this command's.


class Touched(NamedTuple):
    url: str
    number: int
    is_new: bool


def pulls_of(deeds: Sequence[Deed], folder: Path, github: GitHub) -> list[Touched]:
    """Those that were opened, and of those that were pushed to, the token's own."""
    search = _Search(folder, github)
    touched: dict[str, Touched] = {}
    for deed in deeds:
        for given in search.references(deed):
            client, reference, pull = github.read(given)
            if pull.state == "open" and (isinstance(deed, Opened) or _is_own(client, pull)):
                is_new = isinstance(deed, Opened | OpenedUnseen)
                touched.setdefault(reference.url, Touched(reference.url, pull.number, is_new))
    return list(touched.values())


def _is_own(client: Client, pull: models.Pull) -> bool:
    return any(pull.user and pull.user.login == viewer.login for viewer in Pages(client).read(VIEWER))


class _Search:
    def __init__(self, folder: Path, github: GitHub) -> None:
        self._folder, self._github = folder, github
        self._checkout_at = cache(Checkout)

    def references(self, deed: Deed) -> Iterator[PullRef]:
        if isinstance(deed, Opened):
            if isinstance(reference := parse_reference(deed.url), PullRef):
                yield reference
            return
        checkout = self._checkout(deed.steps)
        match deed:
            case OpenedUnseen(head=head):
                owner, _, branch = (head or checkout.default_push).rpartition(":")
                yield from self._from_branch(
                    checkout.repositories, [owner] if owner else checkout.owners, branch
                )
            case Pushed(remotes=remotes, branch=name):
                pushed = next(filter(None, map(checkout.pushed_to, remotes)), None)
                yield from self._pushed(checkout, pushed, name or checkout.default_push)
            case PushedUnseen(revision=revision):
                for push in checkout.pushes_of({checkout.commit(revision)}):
                    if clock.now() - push.at < _LONGEST_COMMAND:
                        yield from self._pushed(checkout, checkout.pushed_to(push.remote), push.branch)

    def _checkout(self, steps: Steps) -> Checkout:
        """Claude names the folder in which a command ended, and the others the one in which it began."""
        reached = self._folder
        for step in steps:
            reached /= Path.home() / step[2:] if step.partition("/")[0] == "~" else step
        if UNKNOWN not in str(reached) and (checkout := self._checkout_at(reached)).repositories:
            return checkout
        return self._checkout_at(self._folder)

    def _pushed(self, checkout: Checkout, pushed: Repository | None, branch: str) -> Iterator[PullRef]:
        if pushed:
            # A fork's pull requests are in its upstream, which only its own checkout knows.
            related = checkout.repositories if pushed in checkout.repositories else [pushed]
            yield from self._from_branch(related, [pushed.owner], branch)

    def _from_branch(self, among: Sequence[Repository], owners: Sequence[str], branch: str) -> list[PullRef]:
        return pulls_of_branch(self._github.pulls, among, owners, branch, "open") if branch else []
