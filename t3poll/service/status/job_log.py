"""More of one job's log: a larger excerpt, a range of lines, or those that hold a text."""

import re
import sys
from contextlib import closing
from pathlib import Path

from t3poll.excerpts.excerpt import excerpt_of
from t3poll.excerpts.lines import GAP_ENDING
from t3poll.excerpts.lookup import LONGEST_SEARCH, Passage, look_up
from t3poll.github.job_details import JobLog
from t3poll.github.reader import Reader
from t3poll.news.assessment import Assessment
from t3poll.news.quoting import quoted
from t3poll.news.snapshot import Resource
from t3poll.service.pulls import GitHub
from t3poll.service.status.failures import failures_of, job_id_of
from t3poll.service.status.memory import Memory
from t3poll.service.status.result import NOTICE, LogResult
from t3poll.service.status.sections import HOW_TO_READ_ON
from t3poll.support.errors import T3pollError
from t3poll.support.text import counted, one_line

_BYTES_AROUND_THE_LOG = 1_000
_MOST_CHOICES = 10
_JOB_ID = re.compile(r"[0-9]{1,19}")
_RANGE = re.compile(r"(?P<first>[0-9]{1,12})(?P<dash> ?(?:-|:|\.\.) ?(?P<last>[0-9]{1,12})?)?")


def log_of_job(
    pr: str | None, folder: Path, job: str, *, lines: str | None, search: str | None, room: int
) -> LogResult:
    wanted = _range(lines or "1-")
    if search and (len(search) > LONGEST_SEARCH or "\n" in search):
        raise T3pollError(f"`search` must be one line of at most {LONGEST_SEARCH} characters.")
    room -= _BYTES_AROUND_THE_LOG
    with closing(GitHub()) as github:
        client, reference, pull = github.read(github.find(pr, folder))
        if _JOB_ID.fullmatch(job):
            job_id = int(job)
        else:
            reader = Reader(client, reference, only_recent=(Resource.COMMENTS, Resource.INLINE_COMMENTS))
            snapshot = reader.at_once(pull).snapshot(with_steps=False)
            job_id = _id_of(job, Memory.of(reference.url).assess(snapshot))
        log = JobLog(client, reference.repository, job_id)
        found = look_up(log, wanted, search or "", room) if lines or search else excerpt_of(log, room)

    if log.trouble and not found.total:
        raise T3pollError(log.trouble)
    if lines and wanted.start > found.total and not log.trouble:
        raise T3pollError(f"`lines` must be within the log, which has {counted(found.total, 'line')}.")
    result = LogResult(pr=reference.url, notice=NOTICE, jobId=job_id, logLines=found.total, quotedLog="")
    if isinstance(found, Passage):
        result["quotedLog"] = found.text
        if search:
            result["matches"] = found.matches
        if found.resume:
            rest = f"{found.resume}-{min(wanted[-1], found.total)}"
            result["leftOut"] = {"log": f"The rest did not fit: ask again with lines={rest}."}
    else:
        result["quotedLog"] = found.text(room)
        if GAP_ENDING in result["quotedLog"]:
            result["leftOut"] = {"log": HOW_TO_READ_ON}
    if log.trouble:
        result["missing"] = log.trouble
    return result


def _range(text: str) -> range:
    if found := _RANGE.fullmatch(text.strip()):
        first = int(found["first"])
        last = int(found["last"]) if found["last"] else sys.maxsize - 1 if found["dash"] else first
        if 0 < first <= last:
            return range(first, last + 1)
    raise T3pollError("`lines` must be a range such as 120-180, 120- or 120.", "The first line is 1.")


def _id_of(name: str, assessment: Assessment) -> int:
    """With or without its workflow's name. Of several jobs, one that failed is meant."""
    wanted = one_line(name, 200).lower()
    for results in ([failure.result for failure in failures_of(assessment, ())], assessment.ci.results):
        ids = [
            job_id
            for result in results
            if result.check and (job_id := job_id_of(result))
            if wanted in (one_line(each, 200).lower() for each in (result.name, result.check.name))
        ]
        if len(ids) == 1:
            return ids[0]
        if ids:
            choices = ", ".join(map(str, ids[:_MOST_CHOICES]))
            raise T3pollError(f"{len(ids)} jobs are named {quoted(name)}.", f"Give an id: {choices}.")
    raise T3pollError(f"No job of GitHub Actions is named {quoted(name)} here.", "Give a failure's jobId.")
