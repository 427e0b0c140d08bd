"""Whether the agent's folder is on the pull request's branch, just before a wake."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from t3poll.destinations.protocol import Destination, Hold
from t3poll.github.checkout import Checkout
from t3poll.github.reference import stored_reference
from t3poll.ledger.watches import Watch
from t3poll.news.quoting import quoted
from t3poll.support.errors import T3pollError

_LOOK_EVERY = 15.0


class FolderLook(NamedTuple):
    """By the watch's id."""

    warnings: dict[str, str]
    holds: dict[str, Hold]


def look_at_folder(destination: Destination, waking: Sequence[Watch]) -> FolderLook:
    found = FolderLook({}, {})
    # The end of a watch asks for no work, and neither does someone else's pull request.
    branches = [(w, w.standing.branch) for w in waking if w.standing and not (w.ending or w.options.pushes)]
    if not (branches and (folder := destination.folder()) and folder.is_dir()):
        return found
    with suppress(T3pollError, OSError):  # Without git, the agent could commit nothing either.
        checkout = Checkout(folder)
        for watch, branch in branches:
            repository = stored_reference(watch.url).repository
            if checkout.is_on(branch, watch.number, watch.head):
                continue
            if not checkout.is_of(repository, branch, watch.head):
                continue
            instead = (
                f"on {quoted(checkout.branch) if checkout.branch else 'no branch'}, not on {quoted(branch)}"
            )
            if checkout.has_changes():
                reason = f"{folder} is {instead}, and has uncommitted changes. Commit or stash them."
                found.holds[watch.id] = Hold(reason, _LOOK_EVERY)
            else:
                there = next((path for path, its in checkout.worktrees.items() if its == branch), None)
                advice = f"Work in {quoted(there, 300)}." if there else "Switch before you change anything."
                found.warnings[watch.id] = f"Your folder is {instead}. {advice}"
    return found
