"""What can change next on a pull request. Between whole reads, a glance asks only about that."""

from collections.abc import Collection

from t3poll.github import commit_ci
from t3poll.github.commit_ci import Listings
from t3poll.github.fingerprint import ALL_PARTS, Part
from t3poll.github.reader import FEEDBACK_LISTS, PULL, Reader, requests_for, version_of
from t3poll.github.reading import Reading
from t3poll.ledger.watches import Outlook, Watch
from t3poll.news.ci_scope import Scope
from t3poll.news.progress import Progress, progress
from t3poll.news.snapshot import CI_LISTS
from t3poll.news.told import digest


def outlook_of(reading: Reading, watch: Watch) -> Outlook | None:
    """None while a part fails, since then only a whole read will do."""
    if reading.trouble:
        return None
    ci = _progress(reading.lists, watch)
    lists = ci.unfinished_in or (*CI_LISTS, *FEEDBACK_LISTS)
    return Outlook(
        versions={PULL: digest(reading.pull)} | {key: version_of(reading.lists, key) for key in lists},
        requests=sum(requests_for(reading.lists, key) for key in lists),
        ci_outline=ci.outline if ci.unfinished_in else "",
    )


def glance(reader: Reader, keys: Collection[str], group: list[Watch], *, wake_waits: bool) -> set[Part]:
    """The parts that have to be read. A glance itself is never judged.

    It compares with what was judged, and not with the cache, which any command may have refreshed.
    """
    lists = reader.glance(keys)
    if lists is None:
        return set(ALL_PARTS)
    seen = {key: version_of(lists, key) for key in keys} | {PULL: digest(*lists[PULL])}
    parts: set[Part] = set()
    for watch in group:
        assert watch.outlook
        judged = watch.outlook.versions
        moved = {key for key in judged.keys() & seen.keys() if seen[key] != judged[key]}
        if moved - CI_LISTS:
            return set(ALL_PARTS)
        # A wake that waits will say how many checks are left, so then each of them counts.
        if moved and (wake_waits or _progress(lists, watch).outline != watch.outlook.ci_outline):
            parts = {Part.PULL, Part.CI}
    return parts


def _progress(lists: Listings, watch: Watch) -> Progress:
    return progress(commit_ci.reports(lists), Scope(pull=watch.number, ignored=watch.options.ignore_checks))
