"""The CI rules alone, over many more random histories than the reader could serve. The seed is fixed."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from t3poll.news.items import Label, Options
from t3poll.news.judge import Outbox, baseline, judge
from t3poll.news.snapshot import ACTIONS, Check, CheckState, CommitStatus, Reports, Required, Run, Snapshot
from t3poll.support.clock import iso

RUNNING, PASSED, FAILED = CheckState.RUNNING, CheckState.PASSED, CheckState.FAILED
SKIPPED, CANCELLED = CheckState.SKIPPED, CheckState.CANCELLED
VERDICTS = (Label.CI_PASSED, Label.CI_FINISHED)
JOBS = ("lint", "test", "deploy")

seeded = settings(max_examples=200, derandomize=True, database=None, deadline=None)


class Head:
    """One commit's CI under a watch whose every wake is sent at once."""

    def __init__(self, required=()):
        self.now, self.runs, self.jobs, self.statuses = 1_800_000_000, {}, {}, ()
        self.required = tuple(Required(context=name) for name in required)
        self.labels, self.sent = [], None
        self.told = baseline(self.snapshot(), Options(), self.now).told

    def snapshot(self):
        return Snapshot(
            url="https://github.com/acme/widgets/pull/12",
            number=12,
            head="a",
            viewer="me",
            author="me",
            mergeable=True,
            required=self.required,
            reports=Reports(
                runs=tuple(self.runs.values()), checks=tuple(self.jobs.values()), statuses=self.statuses
            ),
        )

    def begin(self, **details):
        number, at = len(self.runs) + 1, iso(self.now)
        run = Run(id=number, suite_id=number, workflow_id=1, name="CI", event="pull_request", state=RUNNING)
        self.runs[number] = replace(run, started_at=at, moved_at=at, **details)
        return number

    def end(self, number, state, jobs):
        at = iso(self.now)
        self.runs[number] = replace(self.runs[number], state=state, moved_at=at)
        for name, job_state in jobs.items():
            job = Check(id=len(self.jobs) + 1, name=name, state=job_state, app=ACTIONS, suite_id=number)
            self.jobs[number, name] = replace(job, started_at=at, completed_at=at)

    def poll(self, times=3):
        """Returns the labels that were told."""
        before = len(self.labels)
        for _ in range(times):
            self.now += 20
            judgement = judge(self.told, self.snapshot(), Options(), self.now, Outbox(last_sent=self.sent))
            self.told, self.standing = judgement.told, judgement.standing
            self.labels += [news.label for news in judgement.news]
            self.sent = self.standing if judgement.news else self.sent
        return self.labels[before:]


def outcome(jobs):
    return FAILED if FAILED in jobs.values() else PASSED


def jobs_in(*states):
    return st.dictionaries(st.sampled_from(JOBS), st.sampled_from(states))


REAL_JOBS = jobs_in(PASSED, PASSED, FAILED, SKIPPED).filter(lambda jobs: {PASSED, FAILED} & {*jobs.values()})
NOT_CI = st.sampled_from(
    [
        {"event": "pull_request_review"},
        {"event": "pull_request_review_comment", "workflow_id": 2},
        {"event": "schedule"},
        {"event": "dynamic", "path": "dynamic/agents/copilot-pull-request-reviewer", "workflow_id": 3},
        {"pulls": (13,)},
    ]
)
BYSTANDER = st.one_of(
    st.tuples(st.just({}), st.just(SKIPPED), jobs_in(SKIPPED)),
    st.tuples(st.just({}), st.just(CANCELLED), jobs_in(CANCELLED, SKIPPED, PASSED)),
    st.tuples(NOT_CI, st.sampled_from(CheckState), jobs_in(*CheckState)),
)


def add_bystanders(head, bystanders):
    for (details, state, jobs), seen_queued in bystanders:
        number = head.begin(**details)
        head.poll(times=3 * seen_queued)
        head.end(number, state, jobs)
        head.poll()


@seeded
@given(REAL_JOBS, *[st.lists(st.tuples(BYSTANDER, st.booleans()), max_size=3)] * 2)
def test_runs_that_did_not_count_neither_turn_red_into_green_nor_repeat_a_verdict(jobs, during, after):
    head = Head()
    real = head.begin()
    add_bystanders(head, during)
    assert head.labels == []
    head.end(real, outcome(jobs), jobs)
    told = head.poll()
    if outcome(jobs) is FAILED:
        assert told == [Label.CI_FAILED] * list(jobs.values()).count(FAILED)
    else:
        assert len(told) == 1 and told[0] in VERDICTS

    add_bystanders(head, after)
    assert head.labels == told
    assert head.standing.blockers or outcome(jobs) is PASSED


@seeded
@given(
    st.lists(REAL_JOBS, min_size=1, max_size=4),
    st.sampled_from([None, RUNNING, PASSED, FAILED]),
    st.booleans(),
)
def test_it_passes_exactly_when_each_jobs_last_real_result_did(runs, status, required):
    head = Head(required=["status"] * required)
    head.statuses = (CommitStatus(context="status", state=status),) if status else ()
    latest = {}
    for jobs in runs:
        number = head.begin()
        head.poll(times=1)
        head.end(number, outcome(jobs), jobs)
        latest |= {name: state for name, state in jobs.items() if state is not SKIPPED}
        passes = FAILED not in latest.values() and (status is PASSED or not (status or required))
        assert head.poll().count(Label.CI_PASSED) == passes

    # Once every time limit has passed, the last picture has nothing more to say.
    for _ in range(3):
        head.now += 3 * 3600
        told = head.poll(times=1)
    assert told == []
