"""The failing checks, each with what explains it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from t3poll.excerpts.excerpt import Excerpt, excerpt_of
from t3poll.excerpts.likeness import Likeness
from t3poll.github.client import Client
from t3poll.github.job_details import JobLog, read_annotations
from t3poll.github.models import Annotation
from t3poll.github.pages import Pages
from t3poll.github.reference import Repository
from t3poll.news.assessment import Assessment
from t3poll.news.ci_failures import failing_on_base
from t3poll.news.ci_results import Result, read_ci
from t3poll.news.ci_scope import Scope
from t3poll.news.quoting import link
from t3poll.news.snapshot import ACTIONS, Snapshot
from t3poll.service.status.result import AnnotationView, FailureView
from t3poll.service.status.size_limit import cut
from t3poll.service.views import without_empty
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

_MOST_ANNOTATIONS = 10
_AMPLE_SHARE = 0.45  # Of the answer. More goes to logs only where they have more to say of a failure.
_ROOM_IF_ALIKE = 400
_ONLY_THE_EXIT_CODE = re.compile(r"(?:Process completed|The process '[^']*' failed) with exit code -?\d+\.?")


@dataclass(kw_only=True)
class Failure:
    result: Result
    needed: bool = True
    in_queue: bool = False
    annotations: list[Annotation] = field(default_factory=list)
    empty_annotations: int = 0  # They say nothing, or nothing that is not shown already.
    excerpt: Excerpt = field(default_factory=lambda: Excerpt(0, ()))
    ample: int | None = None
    like: "Failure | None" = None
    missing: list[str] = field(default_factory=list)

    def read_details(self, client: Client, repository: Repository, room: int) -> None:
        check = self.result.check
        if check and check.annotations:
            try:
                found = read_annotations(Pages(client), repository, check)
            except T3pollError as error:
                self.missing.append(f"Its annotations could not be read. {error}")
            else:
                self.annotations = sorted(found, key=lambda note: note.annotation_level != "failure")
                self._drop_annotations([note for note in found if _gives_only_the_exit_code(note)])
        if job_id := job_id_of(self.result):
            log = JobLog(client, repository, job_id)
            self.excerpt = excerpt_of(log, room)
            self.missing += filter(None, [log.trouble])

    def refer_to(self, other: "Failure", differences: Excerpt) -> None:
        self.like, self.excerpt = other, differences
        self._drop_annotations(other.annotations)

    def _drop_annotations(self, needless: Collection[Annotation]) -> None:
        kept = [note for note in self.annotations if note not in needless]
        self.empty_annotations += len(self.annotations) - len(kept)
        self.annotations = kept

    def view(self, room: int) -> FailureView:
        result, check = self.result, self.result.check
        reporter = check or result.run
        room = min(room, _ROOM_IF_ALIKE) if self.like else room
        share = room // max(1, bool(self.annotations) + bool(result.summary) + 3 * bool(self.excerpt.lines))
        summary = cut(result.summary, share)
        shown = self.annotations[: min(_MOST_ANNOTATIONS, 1 + share // 300)]
        notes = [_annotation_view(note, share // len(shown)) for note in shown]
        room -= len(summary) + sum(len(note["quoted"]) for note in notes)
        view = FailureView(
            name=one_line(result.name, 200),
            url=link(result.url),
            jobId=job_id_of(result),
            runId=result.run.id if result.run else None,
            step=one_line(check.failed_step, 200) if check else "",
            timedOut=bool(reporter and reporter.timed_out),
            needsAction=bool(check and check.needs_action),
            inMergeQueue=self.in_queue,
            notRequired=not self.needed,
            failsLike=job_id_of(self.like.result) if self.like else None,
            quotedSummary=summary,
            annotations=notes,
            moreAnnotations=max(0, check.annotations - self.empty_annotations - len(notes)) if check else 0,
            quotedLog=self.excerpt.text(room, ample=self.ample),
            missing=" ".join(self.missing),
        )
        return without_empty(view)


def job_id_of(result: Result) -> int | None:
    """Only the checks that are jobs have a log."""
    return result.check.id if result.check and (result.run or result.check.app == ACTIONS) else None


def failures_of(assessment: Assessment, named: Collection[str]) -> list[Failure]:
    """The most pressing first. `named` are the links in the latest wake."""
    ci, snapshot = assessment.ci, assessment.snapshot
    failures = [Failure(result=result, in_queue=True) for result in _failed_in_queue(snapshot)]
    failures += [Failure(result=result, needed=ci.is_needed(result)) for result in ci.failures]
    on_base = failing_on_base(snapshot, ci.failures)
    of_matrix: Counter[str] = Counter()

    def precedence(failure: Failure) -> tuple[bool, bool, bool, int]:
        result = failure.result
        # Matrices take turns, so that a wide one does not hide another job.
        matrix = re.split(r"\(|\d", result.check.name if result.check else result.name)[0]
        of_matrix[matrix] += 1
        return link(result.url) not in named, not failure.needed, result.job in on_base, of_matrix[matrix]

    return sorted(failures, key=precedence)


def share_excerpts(failures: Sequence[Failure], room: int) -> None:
    """Of jobs that fail alike, the first has the excerpt, and the others only what is their own."""
    firsts: list[tuple[Failure, Likeness]] = []
    for failure in failures:
        if failure.excerpt.lines:
            likeness = Likeness(failure.excerpt)
            for first, its_likeness in firsts:
                if likeness.is_like(its_likeness):
                    failure.refer_to(first, likeness.beyond(its_likeness))
                    break
            else:
                firsts.append((failure, likeness))
    for first, _ in firsts:
        first.ample = int(_AMPLE_SHARE * room / len(firsts))


def _failed_in_queue(snapshot: Snapshot) -> list[Result]:
    """None once a later head has begun its CI, since the queue tried an earlier one."""
    head, removal = snapshot.reports, snapshot.merge_facts.last_removal if snapshot.merge_facts else ""
    times = [run.started_at for run in head.runs] + [check.started_at for check in head.checks]
    times += [status.moved_at for status in head.statuses]
    if min(filter(None, times), default="") > removal:
        return []
    return read_ci(snapshot.queue_reports, Scope()).failures


def _gives_only_the_exit_code(note: Annotation) -> bool:
    return bool(_ONLY_THE_EXIT_CODE.fullmatch((note.message or "").strip()))


def _annotation_view(note: Annotation, room: int) -> AnnotationView:
    return AnnotationView(
        path=one_line(note.path, 300), line=note.start_line, quoted=cut(note.message or "", room)
    )
