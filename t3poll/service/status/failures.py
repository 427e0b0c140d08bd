"""The failing checks, each with what explains it."""

from dataclasses import dataclass, field

from t3poll.github.client import Client
from t3poll.github.failures import Denied
from t3poll.github.job_details import read_annotations, read_log
from t3poll.github.models import Annotation
from t3poll.github.pages import Pages
from t3poll.github.reference import Repository
from t3poll.news.ci_results import Result
from t3poll.news.quoting import link
from t3poll.news.snapshot import ACTIONS
from t3poll.service.status.result import AnnotationView, FailureView
from t3poll.service.status.size_limit import cut
from t3poll.service.views import without_empty
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

_MOST_ANNOTATIONS = 10


@dataclass(kw_only=True)
class Failure:
    result: Result
    annotations: list[Annotation] = field(default_factory=list)
    passages: list[list[str]] = field(default_factory=list)
    missing: str = ""

    def read_details(self, client: Client, repository: Repository) -> None:
        check = self.result.check
        try:
            if check and check.annotations:
                found = read_annotations(Pages(client), repository, check)
                self.annotations = sorted(found, key=lambda note: note.annotation_level != "failure")
            if check and (self.result.run or check.app == ACTIONS):
                self.passages = read_log(client, repository, check.id)
        except Denied:
            self.missing = "The log has expired, is not ready, or is closed to this token."
        except T3pollError as error:
            self.missing = str(error)

    def view(self, room: int) -> FailureView:
        result, check = self.result, self.result.check
        notes = self.annotations[: min(_MOST_ANNOTATIONS, 1 + room // 600)]
        texts = bool(notes) + bool(result.summary) + 2 * bool(self.passages)
        share = room // max(1, texts)
        view = FailureView(
            name=one_line(result.name, 200),
            url=link(result.url),
            runId=result.run.id if result.run else None,
            step=one_line(check.failed_step, 200) if check else "",
            quotedSummary=cut(result.summary, share),
            annotations=[_annotation_view(note, share // len(notes)) for note in notes],
            moreAnnotations=max(0, check.annotations - len(notes)) if check else 0,
            quotedLog="\n…\n".join(_tail(lines, 2 * share // len(self.passages)) for lines in self.passages),
            missing=self.missing,
        )
        return without_empty(view)


def _annotation_view(note: Annotation, room: int) -> AnnotationView:
    return AnnotationView(
        path=one_line(note.path, 300), line=note.start_line, quoted=cut(note.message or "", room)
    )


def _tail(lines: list[str], room: int) -> str:
    """The error is at the end."""
    kept: list[str] = []
    for line in reversed(lines):
        room -= len(line) + 1
        if room < 0 and kept:
            break
        kept.append(line)
    return "\n".join(reversed(kept))
