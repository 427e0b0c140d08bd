"""What GitHub has on a job beside its result: its annotations and its log."""

from collections.abc import Iterator

from t3poll.github import models
from t3poll.github.client import Client
from t3poll.github.failures import Denied
from t3poll.github.pages import Pages, Source
from t3poll.github.reference import Repository
from t3poll.news.snapshot import Check
from t3poll.support.errors import T3pollError
from t3poll.support.web import is_loopback

LOG_DEADLINE = 45.0

_WHY_NO_LOG = {
    403: "This token may not read the log. It needs read access to the repository's actions.",
    404: "GitHub has no log for this job: it has not ended, never started, or its log was deleted.",
    410: "The log has expired.",
}


def read_annotations(pages: Pages, repository: Repository, check: Check) -> list[models.Annotation]:
    path, moment = (
        f"{repository.path}/check-runs/{check.id}/annotations",
        f"{check.moved_at} {check.annotations}",
    )
    return list(pages.read(Source(path, models.Annotation, optional=True, depends_on=moment, most_pages=1)))


class JobLog:
    """Its bytes, as they come. A failure ends them early, so that what came before it is not lost."""

    def __init__(self, client: Client, repository: Repository, job_id: int) -> None:
        self._client = client
        self._path = f"{repository.path}/actions/jobs/{job_id}/logs"
        self.trouble = ""

    def __iter__(self) -> Iterator[bytes]:
        begun = False
        try:
            for chunk in self._download():
                begun = True
                yield chunk
        except Denied as denial:
            self.trouble = _WHY_NO_LOG.get(denial.status, _WHY_NO_LOG[403])
        except T3pollError as error:
            what = "Only the start of the log could be read." if begun else "The log could not be read."
            self.trouble = f"{what} {error}"

    def _download(self) -> Iterator[bytes]:
        client = self._client
        reply = client.get(self._path, follow=False)
        if reply.status == 200:
            yield reply.body
            return
        target = reply.headers.get("location", "")
        if not (target.startswith("https://") or (is_loopback(target) and is_loopback(client.access.api))):
            raise T3pollError("GitHub gave an address for it that is not https.")
        # The address is signed, and is on another host. It gets no token.
        headers = {"Accept-Encoding": "identity"}  # One compressed chunk can unpack to a thousand.
        with client.web.stream("GET", target, deadline=LOG_DEADLINE, headers=headers) as response:
            if response.status_code in (404, 410):
                raise Denied("Its host no longer has the log.", status=410)
            if response.status_code != 200:
                raise T3pollError(f"Its host answered {response.status_code}.")
            yield from response.iter_bytes()
