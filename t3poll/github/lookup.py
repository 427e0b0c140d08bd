"""From what the user gave, or from their checkout, to a pull request."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from t3poll.github.failures import Denied
from t3poll.github.reference import PullRef, Repository, parse_reference
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

Pulls = Callable[[Repository, str, str], list[int]]  # Takes a head and a state.


def find_reference(text: str | None, folder: Path, pulls: Pulls, *, or_ended: bool) -> PullRef:
    """`pulls` is called only when the branch is all that we have."""
    given = parse_reference(text) if text and text.strip() else None
    if isinstance(given, PullRef):
        return given
    from t3poll.github.checkout import read_checkout

    checkout = read_checkout(folder)
    if number := given or checkout.number:
        return PullRef(checkout.repositories[0], number)
    if not checkout.branch:
        raise T3pollError("This checkout is on no branch.", "Give the pull request's URL or number.")
    states = ("open", "closed") if or_ended else ("open",)
    for state, name in product(states, checkout.names):
        found = pulls_of_branch(pulls, checkout.repositories, checkout.owners, name, state)
        if len(found) > 1 and state == "open":
            listed = ", ".join(str(each.number) for each in found[:10])
            raise T3pollError(f"This branch has several open pull requests ({listed}).", "Give the number.")
        if found:
            return max(found, key=lambda each: each.number)
    raise T3pollError(
        f'The branch "{one_line(checkout.branch, 100)}" has no open pull request.',
        "Open one, or give its URL.",
    )


def pulls_of_branch(
    pulls: Pulls, repositories: Sequence[Repository], owners: Sequence[str], branch: str, state: str
) -> list[PullRef]:
    """Those in the first repository that has any. A remote may have outlived its repository."""
    denials: list[Denied] = []
    for repository in repositories:
        try:
            for owner in owners:
                if numbers := pulls(repository, f"{owner}:{branch}", state):
                    return [PullRef(repository, number) for number in numbers]
        except Denied as denial:
            denials.append(denial)
    if denials and len(denials) == len(repositories):
        raise denials[0]
    return []
