"""Between whole reads: how soon a change is seen, what that costs, and what no glance may get wrong."""

from pathlib import Path

import pytest

from t3poll.service.status import status
from t3poll.simulator.server import Response
from tests.world import comment, green, job, only, op, run, running

PENDING = op("status", context="deploy", state="pending")


def watch(world, *state, **choices):
    """Until just after a whole read, so that for most of a minute only a glance can find anything."""
    world.pull.apply(*state)
    world.sleep(20)
    world.watch(**choices)
    before = len(world.github.served)
    while not {"status", "reactions"} <= {path.rpartition("/")[2] for path in world.requests_since(before)}:
        before = len(world.github.served)
        world.run(1)


def spending(world, minutes, each_ten_seconds=lambda number: []):
    requests, points = len(world.github.served), world.github.points.total()
    for number in range(6 * minutes):
        assert world.step(*each_ten_seconds(number), seconds=10) == []
    return (len(world.github.served) - requests) / minutes, (world.github.points.total() - points) / minutes


@pytest.mark.parametrize(
    ("state", "change", "seconds"),
    [
        (running("test", "lint"), [job("test", "failure")], 2.3),
        ([*running("test"), job("test", "success")], [run("failure"), job("lint", "failure")], 4.4),
        ([run("queued")], [*running("lint"), job("test", "failure")], 4.4),
        ([PENDING], [op("status", context="deploy", state="failure")], 2.3),
        ([*running("test"), PENDING], [op("status", context="deploy", state="failure")], 4.4),
        ([op("forbid_checks"), *running("test", "lint")], [job("test", "failure")], 2.3),
    ],
)
def test_failure_is_seen_in_whichever_list_is_unfinished(world, state, change, seconds):
    watch(world, *state)
    assert "CI failed" in only(world.step(*change, seconds=seconds))


@pytest.mark.parametrize("stars", [0, 2])
@pytest.mark.parametrize(
    "change", [comment("c"), op("review", id="r", by="alice", state="APPROVED"), op("merge")], ids=str
)
def test_whatever_moves_the_time_stamp_is_seen_within_ten_seconds(world, change, stars):
    watch(world, *green())
    for _ in range(stars):
        world.step(op("star"), seconds=10)
    only(world.step(change, seconds=10))


@pytest.mark.parametrize(
    "change",
    [
        comment("old", body="Edited."),
        op("react", by="chatgpt-codex-connector[bot]", content="+1"),
        op("status", context="deploy", state="failure"),
        op("mergeable", value=False),
    ],
    ids=str,
)
def test_what_no_glance_sees_is_told_within_an_interval(world, change):
    watch(world, *running("test"), comment("old"))
    world.step(op("star"), seconds=10)
    only(world.step(change, seconds=50))


def test_busy_pull_request_in_a_busy_repository_takes_under_forty_requests_and_one_point_a_minute(world):
    watch(world, *running("test"))
    spending(world, 1, lambda _: [op("star")])
    assert spending(world, 2, lambda _: [op("star")]) == (39, 1)


def test_jobs_that_pass_while_others_run_cost_no_request(world):
    watch(world, *running(*map(str, range(20))))
    assert spending(world, 2, lambda number: [job(str(number), "success")])[0] == 39


@pytest.mark.parametrize("header", ["Last-Modified", "If-Modified-Since"])
def test_server_that_knows_no_dates_costs_nothing_once_the_repository_is_quiet(world, header):
    def without_dates(request, answer):
        del request.headers[header]
        response = answer(request)
        response.headers.pop(header, None)
        return response

    world.github.intercept = without_dates
    watch(world)
    world.step(op("star"), seconds=20)
    assert spending(world, 2)[1] == 0


@pytest.mark.parametrize("change", [comment("c"), job("test", "failure")], ids=str)
def test_change_that_a_command_has_already_cached_is_still_seen(world, change):
    watch(world, *running("test", "lint"))
    world.pull.apply(change)
    status(world.pull.url, Path.cwd())
    only(world.run(2.3))


def test_comment_that_comes_with_a_failure_shares_its_wake(world):
    watch(world, *running("test", "lint"))
    assert "CI failed, 1 comment" in only(world.step(job("test", "failure"), comment("c"), seconds=2.3))


def test_failure_that_a_glance_finds_is_told_with_a_conflict_that_no_date_shows(world):
    watch(world, *running("test", "lint"))
    world.step(op("star"), seconds=18)
    assert "Merge conflict" in only(
        world.step(job("test", "failure"), op("mergeable", value=False), seconds=3)
    )


def test_wake_that_is_held_counts_each_job_as_it_ends(world):
    watch(world, *running("one", "two", "three"))
    world.step(op("thread", state="approval"), job("one", "failure"), seconds=3)
    world.step(job("two", "success"), seconds=3)
    assert "1 check running." in only(world.step(op("thread", state="idle"), seconds=3))


def test_copy_in_the_cache_does_not_show_that_a_bots_edit_has_settled(world):
    watch(world, *running("test", "lint"), comment("c", "robot[bot]", "Found 0 problems."))
    world.sleep(60)
    assert world.step(comment("c", "robot[bot]", "Found 1 problem."), seconds=6) == []
    wake = only(
        world.step(comment("c", "robot[bot]", "Found 2 problems."), job("test", "failure"), seconds=3)
    )
    assert "robot[bot]" not in wake


def test_list_that_fails_a_glance_allows_no_pass(world):
    watch(world, *running("test"))
    world.github.intercept = lambda request, answer: (
        Response(502) if request.path.endswith("/check-runs") else answer(request)
    )
    assert world.step(*green(), seconds=40) == []
    world.github.intercept = None
    assert "CI passed" in only(world.run(60))


@pytest.mark.parametrize(
    "others", [[], [op("status", context="tide", state="pending")], [job("ignored", "in_progress")]], ids=str
)
def test_pass_of_a_workflow_run_is_told_within_seven_seconds_after_a_whole_read(world, others):
    watch(world, *running("test"), *others, ignore_checks=["ignored"])
    assert world.step(*green(), seconds=4.4) == []
    before = len(world.github.served)
    assert "CI passed" in only(world.run(2.4))
    assert len(set(world.requests_since(before))) == 8


def test_pass_of_a_status_waits_ten_seconds_for_a_next_stage(world):
    watch(world, PENDING)
    assert world.step(op("status", context="deploy", state="success"), seconds=10) == []
    assert world.step(op("status", context="smoke", state="pending"), seconds=30) == []


def test_quick_workflow_on_a_new_head_waits_for_the_rest_to_be_listed(world):
    watch(world, *running("test"))
    world.run(8)
    assert world.step(op("push"), *green("quick"), seconds=14) == []
    assert world.step(run("queued", "slow", workflow="Slow"), seconds=30) == []


def test_ten_busy_pull_requests_take_fingerprints_and_keep_their_whole_reads(world):
    pulls = [world.pull, *(world.github.add_pull(number) for number in range(20, 29))]
    for pull in pulls:
        pull.apply(*running("test"), op("inline", id="i", by="alice", body="Before."))
        world.watch(pull)
    world.run(30)
    assert spending(world, 1)[0] < 100
    assert "CI failed" in only(world.step(job("test", "failure"), run("failure"), seconds=5.1))
    assert "edited" in only(world.step(op("inline", id="i", body="After."), seconds=65))
    world.github.has_graphql = False  # Each tick is now a whole read, so they slow down.
    world.run(10)
    before = len(world.github.served)
    world.run(30)
    assert sum(path.endswith("/pulls/20") for path in world.requests_since(before)) == 3
