"""Why a job failed: its annotations, and the lines of its log around the error."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from t3poll.github import models
from t3poll.github.client import Client
from t3poll.github.pages import Pages, Source
from t3poll.github.reference import Repository
from t3poll.news.snapshot import Check
from t3poll.support.errors import T3pollError
from t3poll.support.text import printable, shorten
from t3poll.support.web import NoAnswer, is_loopback

LOG_DEADLINE = 45.0
_ERROR = b"##[error]"
_BEFORE = 32_000  # Bytes kept ahead of an error. Tests print their failure, then the runner its one line.
_AFTER = 4_000
_LINES_BEFORE, _LINES_AFTER = 150, 8
_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_CLEAN_UP = ("Post job cleanup", "Cleaning up orphan processes", "##[group]Run ")


def read_annotations(pages: Pages, repository: Repository, check: Check) -> list[models.Annotation]:
    path, moment = (
        f"{repository.path}/check-runs/{check.id}/annotations",
        f"{check.moved_at} {check.annotations}",
    )
    return list(pages.read(Source(path, models.Annotation, optional=True, depends_on=moment, most_pages=1)))


def read_log(client: Client, repository: Repository, job_id: int) -> list[list[str]]:
    """The lines around the first error and around the last."""
    reply = client.get(f"{repository.path}/actions/jobs/{job_id}/logs", follow=False)
    if reply.status == 200:
        return excerpts([reply.body])
    target = reply.headers.get("location", "")
    if not (target.startswith("https://") or (is_loopback(target) and is_loopback(client.access.api))):
        raise T3pollError("GitHub sent the log's reader to an address that is not https.")
    found = None
    # The address is signed, and is on another host. It gets no token.
    with suppress(NoAnswer), client.web.stream("GET", target, deadline=LOG_DEADLINE) as response:
        if response.status_code == 200:
            found = excerpts(response.iter_bytes())
    if found is None:
        raise T3pollError("The log could not be downloaded in time.")
    return found


def excerpts(chunks: Iterable[bytes]) -> list[list[str]]:
    first = last = None
    for window in _windows(chunks):
        first, last = first or window, window
    if first is None or last is None:
        return []
    # Errors that are close together are one passage.
    close = first == last or first[1][:200] in b"".join(last[0].splitlines(keepends=True)[-20:]) + last[1]
    return [_lines(*last)] if close else [_lines(*first), _lines(*last)]


def _windows(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Before and from each chunk's first and last error; the log's end if it has none."""
    held, searched, any_error = b"", 0, False
    for chunk in _then_none(chunks):
        held += chunk or b""
        # An error is taken once what follows it has come.
        end = len(held) if chunk is None else max(searched, len(held) - _AFTER)
        for at in (
            held.find(_ERROR, searched, end + len(_ERROR)),
            held.rfind(_ERROR, searched, end + len(_ERROR)),
        ):
            if at >= 0:
                any_error = True
                yield held[max(0, at - _BEFORE) : at], held[at : at + _AFTER]
        dropped = max(0, end - _BEFORE)
        held, searched = held[dropped:], end - dropped
    if held.strip() and not any_error:
        yield held, b""


def _then_none(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    yield from chunks
    yield None


def _lines(before: bytes, after: bytes) -> list[str]:
    def cleaned(data: bytes) -> list[str]:
        # A progress bar redraws itself after a carriage return.
        lines = (line.rstrip("\r") for line in data.decode("utf-8-sig", errors="replace").split("\n"))
        plain = (printable(_STAMP.sub("", line).rpartition("\r")[2]).rstrip() for line in lines)
        return [shorten(line, 400) for line in plain if line and line != "##[endgroup]"]

    earlier = cleaned(before.partition(b"\n")[2] if len(before) >= _BEFORE else before)
    later = cleaned(after.rpartition(b"\n")[0] or after if len(after) >= _AFTER else after)
    # From the start of the failed step, to the start of the next.
    start = max((n for n, line in enumerate(earlier) if line.startswith("##[group]Run ")), default=0)
    stop = next((n for n, line in enumerate(later) if line.startswith(_CLEAN_UP)), len(later))
    return earlier[start:][-_LINES_BEFORE:] + later[: min(stop, _LINES_AFTER + 1)] or ["(no readable lines)"]
