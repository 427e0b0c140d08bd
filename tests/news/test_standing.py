"""Where the merge stands, in a wake and for whoever asks."""

from pathlib import Path

import pytest

from t3poll.service.status import status
from tests.world import comment, green, job, only, op, run, running


def last_line(wake):
    return wake.rpartition("\n\n")[0].splitlines()[-1]


def test_wake_watch_and_status_name_the_same_blockers(world):
    world.pull.apply(op("require", contexts=["test", "e2e"], approvals=1, resolved=True), *running("test"))
    world.pull.apply(op("inline", id="i", by="alice", body="Why?"), op("draft"))
    world.pull.apply(
        op("status", context="tide", state="pending"), op("mergeable", value=True, state="behind")
    )
    world.watch()
    wake = only(world.step(job("test", "failure"), run("failure")))
    blockers = [
        "1 check failed",
        "1 required check unreported",
        '"tide" is waiting for people',
        "it is a draft",
        "it needs an approval",
        "review threads are unresolved",
        "it is behind its base",
    ]
    assert 'Branch "feature-12" into "main".' in wake
    assert last_line(wake) == f"Still blocks the merge: {'; '.join(blockers)}."
    for answer in (world.watch()["current"], status(world.pull.url, Path.cwd())):
        assert (answer["blocksMerge"], answer["merge"]) == (blockers, last_line(wake))
        assert (answer["branch"], answer["base"]) == ("feature-12", "main")


def test_held_wake_says_what_is_true_when_it_is_sent(world):
    world.pull.apply(*green(), op("draft"))
    world.watch()
    assert world.step(op("thread", state="approval"), comment("c")) == []
    assert world.step(op("draft", value=False)) == []
    wake = only(world.step(op("thread", state="idle")))
    assert (wake.partition(":")[0], last_line(wake)) == ("[t3poll] Comment", "Ready to merge.")
    assert world.run(300) == []


def test_readiness_is_told_when_the_news_that_would_have_said_so_is_withdrawn(world):
    world.pull.apply(*green(), op("draft"))
    world.watch()
    assert (
        world.step(op("thread", state="approval"), op("mergeable", value=False), op("draft", value=False))
        == []
    )
    assert world.step(op("mergeable", value=True)) == []
    assert only(world.step(op("thread", state="idle"))).startswith("[t3poll] Ready to merge:")


def test_nothing_is_ready_between_a_push_and_its_ci(world):
    world.pull.apply(*green())
    world.watch()
    assert (
        last_line(only(world.step(op("push"), comment("c")))) == "Still blocks the merge: CI has not started."
    )


def test_nothing_is_ready_while_the_pull_request_cannot_be_read(world):
    world.pull.apply(*green())
    world.watch()
    world.github.tokens.clear()
    assert last_line(only(world.run(1200))) == "Still blocks the merge: it could not be read."


def test_gate_that_appears_before_the_first_ci_is_no_news(world):
    world.watch()
    assert world.step(op("status", context="license/cla", state="pending")) == []


@pytest.mark.parametrize(
    ("name", "description", "is_gate"),
    [
        ("policy-bot: release/1.x", "", True),
        ("EasyCLA", "", True),
        ("verification/cla-signed", "", True),
        ("UI Review", "", True),
        ("UI Tests", "3 changes must be accepted as baselines", True),
        ("ci/circleci: deploy/hold", "Your job is on hold on CircleCI!", True),
        ("UI Tests", "Running tests", False),
        ("clang-tidy", "", False),
        ("wiping-test", "", False),
        ("tide-tables", "", False),
    ],
)
def test_only_a_gate_leaves_the_verdict_to_the_rest(world, name, description, is_gate):
    world.pull.apply(*green(), op("status", context=name, state="pending", description=description))
    current = world.watch()["current"]
    assert current["ci"] == ("passed" if is_gate else "running")
    assert current["blocksMerge"] == [f'"{name}" is waiting for people' if is_gate else "1 check running"]


def test_status_without_a_watch_stops_waiting_for_an_optional_check(world):
    world.pull.apply(
        op("require", contexts=["test"]), *green(), op("status", context="shots", state="pending")
    )
    assert status(world.pull.url, Path.cwd())["ci"] == "running"
    world.sleep(310)
    assert status(world.pull.url, Path.cwd())["merge"] == "Ready to merge."


def test_a_pass_or_the_owners_word_ends_a_streak_of_failures(world):
    world.watch()

    def fail(name):
        return world.step(op("push"), run("failure", name), job("test", "failure", name))

    for number in range(11):
        wake = only(fail(f"a{number}"))
    assert "Watch problem" in wake
    only(world.step(comment("c", "me", "Try the other compiler.")))
    assert "12 heads in a row" in only(fail("b"))
    only(world.step(op("push"), *green("c")))
    assert "in a row" not in only(fail("d"))


def test_optional_check_that_is_always_red_makes_no_streak(world):
    world.pull.do("require", contexts=["test"])
    world.watch()
    advice = op("check", app="scanner", name="advice", state="failure")
    for number in range(11):
        assert "in a row" not in only(world.step(op("push"), *green(str(number)), advice))
    assert "CI / test" in only(world.step(op("push"), run("failure"), job("test", "failure")))


def test_new_pull_request_is_not_ready_before_its_first_ci_where_the_base_has_some(world):
    world.pull.do("base_job", name="test", state="success")
    assert world.watch()["current"]["blocksMerge"] == ["CI has not started"]
    assert world.run(130) == []
    assert last_line(only(world.step(comment("c")))) == "Ready to merge."


def test_approval_and_pass_that_come_together_are_one_wake(world):
    world.pull.apply(*running("test"))
    world.watch()
    wake = only(world.step(*green(), op("review", id="r", by="alice", state="APPROVED")))
    assert wake.startswith("[t3poll] CI passed, Approved:")
