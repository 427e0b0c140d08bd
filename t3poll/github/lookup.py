"""From what the user gave, or from their checkout, to a pull request."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

from t3poll.github.reference import PullRef, Repository, parse_reference
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line


def find_reference(
    text: str | None, folder: Path, pulls: Callable[[Repository, str, str], list[int]], *, or_ended: bool
) -> PullRef:
    """`pulls` takes a head and a state. It is called only when the branch is all that we have."""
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
    for state, name, repository, owner in product(
        states, checkout.names, checkout.repositories, checkout.owners
    ):
        numbers = pulls(repository, f"{owner}:{name}", state)
        if len(numbers) > 1 and state == "open":
            listed = ", ".join(map(str, numbers[:10]))
            raise T3pollError(f"This branch has several open pull requests ({listed}).", "Give the number.")
        if numbers:
            return PullRef(repository, max(numbers))
    raise T3pollError(
        f'The branch "{one_line(checkout.branch, 100)}" has no open pull request.',
        "Open one, or give its URL.",
    )
