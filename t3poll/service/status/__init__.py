"""`status`: what a pull request needs now, in one bounded answer."""

from pathlib import Path

from t3poll.service.status.job_log import log_of_job
from t3poll.service.status.report import whole_report
from t3poll.service.status.result import LogResult, StatusResult
from t3poll.service.status.sections import SECTIONS
from t3poll.support.errors import T3pollError

DEFAULT_BYTES = 16_000
LEAST_BYTES, MOST_BYTES = 4_000, 1_000_000


def status(
    pr: str | None,
    folder: Path,
    *,
    only: str | None = None,
    skip: int = 0,
    max_bytes: int | None = None,
    anyone: bool = False,
    job: str | None = None,
    lines: str | None = None,
    search: str | None = None,
) -> StatusResult | LogResult:
    room = DEFAULT_BYTES if max_bytes is None else max_bytes
    if not LEAST_BYTES <= room <= MOST_BYTES:
        raise T3pollError(f"The size must be from {LEAST_BYTES} to {MOST_BYTES} bytes.")
    if (only or skip) and only not in SECTIONS:
        raise T3pollError(f"`only` must be one of {', '.join(SECTIONS)}; `skip` needs it too.")
    if job:
        if skip or only not in (None, "failures"):
            raise T3pollError("`job` must be given without `only` and `skip`.", "Use `lines` to go on.")
        return log_of_job(pr, folder, job, lines=lines, search=search, room=room)
    if lines or search:
        raise T3pollError("`lines` and `search` must be given with `job`.", "Use a failure's jobId.")
    return whole_report(pr, folder, only=only, skip=skip, room=room, anyone=anyone)
