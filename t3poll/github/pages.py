"""Conditional reads. An ETag is stored only together with the data that it stands for."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from hashlib import blake2b
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from t3poll.github.client import Client, decoded, server_time
from t3poll.github.failures import Denied, Outage, Unreadable
from t3poll.github.models import Model
from t3poll.news.snapshot import epoch
from t3poll.support import clock

PAGE_SIZE = 100
MOST_PAGES = 400
_MOST_ODD_FIELDS = 30

Item = TypeVar("Item", bound=Model)


@dataclass(frozen=True)
class Source(Generic[Item]):
    path: str
    model: type[Item]
    listed: bool = True
    inside: str | None = None  # The field that holds the list, beside `total_count`.
    optional: bool = False  # Some tokens may not read it, and we do without.
    # What it depends on. While that stays the same, it is not asked for again.
    depends_on: str | None = None
    most_pages: int | None = None  # Where the start of a list is enough.
    pages_passed_over: int = 0  # Where its end is.


@dataclass(frozen=True, kw_only=True)
class Page:
    body: str = field(default="[]", compare=False)
    digest: str = ""
    etag: str | None = field(default=None, compare=False)
    # Its `Last-Modified`, kept only while its ETag moves for things that we do not read, such as a star.
    modified: str | None = field(default=None, compare=False)
    count: int = 0
    mended: int = 0
    skipped: int = 0
    total: int | None = None
    has_next: bool = field(default=False, compare=False)
    last: int = field(default=0, compare=False)  # The last page's number when this one was sent.
    newest: float = 0.0  # The latest `updated_at` in it.
    denied: bool = False
    checked_at: float = field(default=0.0, compare=False)  # By GitHub's clock.


@dataclass(frozen=True)
class Listing(Generic[Item]):
    source: Source[Item]
    pages: tuple[Page, ...]

    @property
    def denied(self) -> bool:
        return self.pages[0].denied

    @property
    def passed_over(self) -> int:
        """How many entries come before these."""
        return self.source.pages_passed_over * PAGE_SIZE

    @property
    def version(self) -> str:
        return "denied" if self.denied else " ".join(page.digest for page in self.pages)

    @property
    def complete_until(self) -> str:
        """A `since` that leaves out all that is here, unless it was changing while the pages were read."""
        newest = max(page.newest for page in self.pages)
        return clock.iso(min(newest + 1, self.pages[0].checked_at - 2))[:19] + "Z"

    def __iter__(self) -> Iterator[Item]:
        for page in self.pages:
            yield from _adapter(self.source.model).validate_python(json.loads(page.body))


@cache
def _adapter(model: Any) -> TypeAdapter[list[Any]]:
    return TypeAdapter(list[model])


class Pages:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.changes = 0  # How many pages have differed from the cache.

    def stored(self, source: Source[Item]) -> Listing[Item] | None:
        pages: list[Page] = []
        while not pages or _has_more(source, pages):
            page = self._load(source, len(pages) + 1)
            if page is None:
                return None
            pages.append(page)
        return Listing(source, tuple(pages))

    def read(
        self, source: Source[Item], *, keep: tuple[Page, ...] = (), again: bool = False
    ) -> Listing[Item]:
        """Ask about every page after those in `keep`. `again` asks even where the token was denied."""
        # Many heads share one base branch's rules, so each leaves a mark of its own.
        mark = f"{self._key(source, 1)} read for {source.depends_on}"
        if source.depends_on and self._client.stores.cached(mark) and (known := self.stored(source)):
            return known
        again = again or bool(source.depends_on)
        pages = list(keep)
        while not pages or _has_more(source, pages):
            if len(pages) > MOST_PAGES or (pages and (pages[0].total or 0) > MOST_PAGES * PAGE_SIZE):
                raise too_long()
            last = min(pages[0].last, MOST_PAGES) if len(pages) == 1 and not self._client.polling else 0
            last -= source.pages_passed_over
            if last > 2 and not source.most_pages:  # Someone is waiting.
                with ThreadPoolExecutor(4) as pool:
                    pages += pool.map(partial(self._revalidate, source, again=again), range(2, last + 1))
            else:
                pages.append(self._revalidate(source, len(pages) + 1, again=again))
        if source.depends_on:
            self._client.stores.remember(mark, "", "")
        return Listing(source, tuple(pages))

    def read_end(self, source: Source[Item], most_pages: int) -> Listing[Item]:
        first = self._revalidate(source, 1, again=False)
        if first.last > most_pages:
            end = self.read(replace(source, pages_passed_over=first.last - most_pages))
            if end.pages[0].count:  # Else the list has shrunk since its first page was cached.
                return end
        return self.read(source, keep=(first,))

    def read_by_date(self, source: Source[Item]) -> Listing[Item]:
        """For a single object. A star costs it no point, but it can miss what leaves the time stamp alone."""
        return Listing(source, (self._revalidate(source, 1, again=False, by_date=True),))

    def _revalidate(self, source: Source[Item], number: int, *, again: bool, by_date: bool = False) -> Page:
        before = self._load(source, number)
        # A refusal costs a point each time, so it is believed until the next full read.
        if before and before.denied and not again:
            return before
        unless = _condition(before, by_date=by_date)
        by_etag = "If-None-Match" in unless
        try:
            reply = self._client.get(_url(source, number), unless=unless)
        except Denied as denial:
            if not source.optional or number > 1:
                raise
            was_readable = (
                not before.denied if before else self._client.stores.cached(self._readable_mark(source))
            )
            if source.depends_on or not source.listed:
                page = before or Page(denied=True)  # A base branch can be deleted under its pull request.
            elif denial.lacks_permission or not was_readable:
                page = Page(denied=True)
            else:
                raise  # What could be read a moment ago is unknown now, not empty.
        else:
            if reply.status != 304:
                page = _parse(source, decoded(reply), reply.headers.get("link", ""))
                modified = reply.headers.get("last-modified") if by_etag and page == before else None
                page = replace(page, etag=reply.headers.get("etag"), modified=modified)
                if source.optional and (before is None or before.denied):
                    self._client.stores.remember(self._readable_mark(source), "", "")
            elif before:
                page = replace(before, modified=None) if by_etag else before
            else:
                raise Outage("GitHub answered 304 to a request without an ETag.")
            page = replace(page, checked_at=server_time(reply))
        self.changes += page != before
        if before is None or page != before or (page.etag, page.modified) != (before.etag, before.modified):
            about = json.dumps({name: value for name, value in vars(page).items() if name != "body"})
            self._client.stores.remember(self._key(source, number), about, page.body)
        return page

    def _load(self, source: Source[Item], number: int) -> Page | None:
        entry = self._client.stores.cached(self._key(source, number))
        return Page(body=entry[1], **json.loads(entry[0])) if entry else None

    def _readable_mark(self, source: Source[Item]) -> str:
        """The same for every head."""
        return f"{self._client.account} reads {re.sub('(commits/|head_sha=)[^/]+', '', source.path)}"

    def _key(self, source: Source[Item], number: int) -> str:
        # A list's end is kept apart: among older copies of the earlier pages, it could hide an entry.
        return f"{self._client.account} {'end of ' if source.pages_passed_over else ''}{_url(source, number)}"


def too_long() -> Unreadable:
    return Unreadable(
        f"A list on this pull request has over {MOST_PAGES * PAGE_SIZE:,} entries, t3poll's limit."
    )


def _condition(before: Page | None, *, by_date: bool) -> dict[str, str]:
    if before and before.modified and by_date:
        return {"If-Modified-Since": before.modified}  # Alone, since an ETag would overrule it.
    return {"If-None-Match": before.etag} if before and before.etag else {}


def _url(source: Source[Item], number: int) -> str:
    """Made here and never taken from `Link`, which could name any host."""
    if not source.listed:
        return source.path
    number += source.pages_passed_over
    joint = "&" if "?" in source.path else "?"
    return f"{source.path}{joint}per_page={PAGE_SIZE}" + (f"&page={number}" if number > 1 else "")


def _has_more(source: Source[Item], pages: list[Page]) -> bool:
    last = pages[-1]
    if not source.listed or not last.count or len(pages) == source.most_pages:
        return False
    if pages[0].total is not None:
        return sum(page.count for page in pages) < pages[0].total and (
            last.has_next or last.count >= PAGE_SIZE
        )
    # `Link` is no part of the ETag: a full page stays 304 when the next one begins.
    return last.has_next or last.count >= PAGE_SIZE


def _parse(source: Source[Item], answer: Any, links: str) -> Page:
    entries = answer if source.listed else [answer]
    if source.inside:
        entries = answer.get(source.inside) if isinstance(answer, dict) else None
    items, mended = _validated(source.model, entries) if isinstance(entries, list) else ([], 0)
    items = [item for item in items if item.model_fields_set or not source.listed]
    if not isinstance(entries, list) or not (items or source.listed):
        raise Outage(f"GitHub's answer is not the {source.model.__name__} that was asked for.")
    fields = _adapter(source.model).dump_python(items, exclude_defaults=True)
    body = json.dumps(fields, separators=(",", ":"))
    total = answer.get("total_count") if source.inside else None
    return Page(
        body=body,
        digest=blake2b(body.encode(), digest_size=8).hexdigest(),
        count=len(entries),
        mended=mended,
        skipped=len(entries) - len(items),
        total=total if isinstance(total, int) else None,
        has_next='rel="next"' in links,
        last=int(last[1]) if (last := re.search(r'[?&]page=(\d+)[^>]*>; rel="last"', links)) else 0,
        newest=epoch(max((item.get("updated_at", "") for item in fields), default="")),
    )


def _validated(model: type[Item], entries: list[Any]) -> tuple[list[Item], int]:
    """The entries that can be read, and how many of them lost a field for that."""
    with suppress(ValidationError):
        return _adapter(model).validate_python(entries), 0
    items, mended = [], 0
    for entry in entries:
        for dropped in range(_MOST_ODD_FIELDS):
            try:
                items.append(model.model_validate(entry))
            except ValidationError as error:
                if _drop(entry, error.errors()[0]["loc"]):
                    continue
            else:
                mended += bool(dropped)
            break
    return items, mended


def _drop(value: Any, path: tuple[int | str, ...]) -> bool:
    """Remove the odd value at the end of `path`. If that is missing, remove what lacks it."""
    try:
        if not _drop(value[path[0]], path[1:]):
            del value[path[0]]
    except (LookupError, TypeError):
        return False
    return True
