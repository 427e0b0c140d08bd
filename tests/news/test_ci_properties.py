"""The CI rules alone, over many more random histories than the reader could serve. The seed is fixed."""

from hypothesis import given, settings
from hypothesis import strategies as st

from t3poll.news.items import Label, Options
from t3poll.news.judge import baseline, judge
from t3poll.news.snapshot import Check, Required, Run, Snapshot, State, Status

STATES = st.sampled_from([State.PASSED] * 6 + list(State))
WELL = (State.PASSED, State.SKIPPED)


@st.composite
def snapshots(draw):
    attempt = draw(st.integers(1, 2))
    jobs = draw(st.dictionaries(st.sampled_from([1, 2]), STATES))
    return Snapshot(
        url="https://github.com/acme/widgets/pull/12",
        head=draw(st.sampled_from(["a", "a", "b"])),
        viewer="me",
        author="me",
        mergeable=draw(st.sampled_from([True, True, True, False])),
        runs=(
            Run(
                id=1, workflow_id=1, name="CI", event="push", state=draw(STATES), attempt=attempt, suite_id=1
            ),
        ),
        checks=tuple(
            Check(id=10 * attempt + n, name=f"job {n}", state=state, suite_id=1) for n, state in jobs.items()
        ),
        statuses=tuple(Status(context="deploy", state=state) for state in draw(st.lists(STATES, max_size=1))),
        required=draw(st.sampled_from([(), (), (Required(context="deploy"),)])),
    )


def states(snapshot):
    return [result.state for result in (*snapshot.runs, *snapshot.checks, *snapshot.statuses)]


def has_finished(snapshot):
    reported = snapshot.statuses or not snapshot.required
    return snapshot.mergeable and reported and all(state.finished for state in states(snapshot))


@settings(max_examples=600, derandomize=True, database=None, deadline=None)
@given(snapshots(), st.lists(st.tuples(snapshots(), st.integers(1, 3)), min_size=1, max_size=5))
def test_verdict_is_true_and_told_once(first, history):
    options, now = Options(), 0
    told = baseline(first, options, now).told
    for snapshot, polls in history:
        labels = []
        for _ in range(polls):
            now += 10
            judgement = judge(told, snapshot, options, now)
            told = judgement.told
            labels += [news.label for news in judgement.news]
        if Label.CI_PASSED in labels or Label.CI_FINISHED in labels:
            assert has_finished(snapshot)
            assert (Label.CI_PASSED in labels) == all(state in WELL for state in states(snapshot))
        assert labels.count(Label.CI_PASSED) <= 1

    # Once every time limit has passed, the last picture has nothing more to say.
    for _ in range(4):
        now += 3 * 3600
        told = judge(told, snapshot, options, now).told
    assert judge(told, snapshot, options, now + 3 * 3600).news == ()
