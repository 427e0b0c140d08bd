"""Which watches an id, a prefix of one or a pull request means."""

import re
from pathlib import Path

from t3poll.github.reference import PullRef, parse_reference
from t3poll.ledger import watches
from t3poll.ledger.database import Database
from t3poll.ledger.watches import Watch
from t3poll.support.errors import T3pollError
from t3poll.support.text import without_secrets


def select_watches(ledger: Database, text: str, folder: Path) -> list[Watch]:
    word = text.strip().strip("\"'`.,").lower()
    with ledger.read() as db:
        by_id = watches.with_prefix(db, word) if re.fullmatch(r"[0-9a-f][0-9a-f-]*", word) else []
    by_pull = _of_pull(ledger, text, folder)
    # A short number is a pull request far more often than the start of an id.
    if word.isdecimal() and len(word) < 4:
        by_id = []
    if by_id and by_pull and by_id != by_pull:
        raise T3pollError(
            f'"{word}" is a pull request\'s number and the start of an id.',
            f"Give #{word}, or more of the id.",
        )
    if len(by_id) > 1:
        ids = ", ".join(watch.id[:13] for watch in by_id[:5])
        raise T3pollError(f'"{word}" begins several ids ({ids}).', "Give more of it.")
    if not (by_id or by_pull):
        shown = without_secrets(text)
        raise T3pollError(f'No watch matches "{shown}".', "`t3poll list` shows their ids and pull requests.")
    return by_id or by_pull


def _of_pull(ledger: Database, text: str, folder: Path) -> list[Watch]:
    try:
        reference = parse_reference(text)
        if isinstance(reference, int):
            from t3poll.github.checkout import read_checkout

            reference = PullRef(read_checkout(folder).repositories[0], reference)
    except T3pollError:
        return []
    with ledger.read() as db:
        return watches.with_url(db, reference.url)
