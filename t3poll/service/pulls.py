"""Reaching the pull request that a caller means, with the caller's own token."""

from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

from t3poll.github import models
from t3poll.github.access import Access
from t3poll.github.client import Client
from t3poll.github.lookup import find_reference
from t3poll.github.pages import Pages, Source
from t3poll.github.reader import read_pull
from t3poll.github.reading import canonical
from t3poll.github.reference import PullRef, Repository
from t3poll.ledger.cache import Cache
from t3poll.news.snapshot import Resource, Snapshot


class GitHub:
    """For the length of one operation."""

    def __init__(self) -> None:
        self._cache = Cache()
        self._clients: dict[str, Client] = {}

    def client(self, host: str) -> Client:
        if host not in self._clients:
            self._clients[host] = Client(Access.of_this_process(host), self._cache)
        return self._clients[host]

    def find(self, text: str | None, folder: Path, *, or_ended: bool = False) -> PullRef:
        return find_reference(text, folder, self.pulls, or_ended=or_ended)

    def read(self, reference: PullRef) -> tuple[Client, PullRef, models.Pull]:
        client = self.client(reference.repository.host)
        pull = read_pull(client, reference)
        return client, canonical(reference, pull), pull

    def close(self) -> None:
        for client in self._clients.values():
            client.close()
        with closing(self._cache.database):
            self._cache.prune()

    def pulls(self, repository: Repository, head: str, state: str) -> list[int]:
        """`head` is OWNER:BRANCH."""
        query = urlencode({"head": head, "state": state})
        source = Source(f"{repository.path}/pulls?{query}", models.PullNumber)
        return [pull.number for pull in Pages(self.client(repository.host)).read(source)]


def blind_spots(snapshot: Snapshot) -> list[str]:
    notes = [
        f"This token may not read {what}, so they cannot wake you."
        for what in sorted(snapshot.forbidden - {Resource.CHECK_RUNS})
    ]
    if Resource.CHECK_RUNS in snapshot.forbidden:
        notes.append(
            "This token may not read check runs. CI comes from workflow runs, jobs and statuses; other apps' "
            "checks cannot be seen."
        )
    for resource, reason in snapshot.unread.items():
        if resource is Resource.MERGE_FACTS:
            notes.append("GitHub's GraphQL did not answer. Until it does, the merge queue cannot be seen.")
        else:
            notes.append(f"Its {resource} could not be read, so this may not be all. {reason}")
    return notes
