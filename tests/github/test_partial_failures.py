"""One bad part holds back only what depends on it."""

import json
from pathlib import Path

import pytest

from t3poll.ledger import watches
from t3poll.service.list import list_watches
from t3poll.service.log import log
from t3poll.service.status import status
from t3poll.simulator.server import Response, json_response
from t3poll.support.errors import T3pollError
from tests.world import comment, green, job, only, op, run, running


def rewrite(world, ending, change):
    """`change` alters the decoded answers of the paths that end so."""

    def intercept(request, answer):
        if not request.path.endswith(ending):
            return answer(request)
        del request.headers["If-None-Match"]
        body = json.loads(answer(request).body)
        change(body)
        return json_response(body)

    world.github.intercept = intercept


def odd_entries():
    return [entry["text"] for entry in log(None, Path.cwd(), 100)["entries"] if "Odd" in entry["text"]]


def test_status_and_watch_work_without_the_run_list_and_say_so(world):
    world.pull.apply(*green(), comment("c"), op("outage", path="/actions/runs"))
    report = status(world.pull.url, Path.cwd())
    assert (report["ci"], len(report["feedback"])) == ("incomplete", 1)
    assert report["blocksMerge"] == ["its workflow runs could not be read"]
    assert "workflow runs could not be read" in only(world.watch()["notes"])
    assert "CI passed" in only(world.step(op("outage", path=None)))


def test_watch_needs_the_posts_for_its_baseline(world):
    world.pull.apply(comment("old"), op("outage", path="/issues/12/comments"))
    with pytest.raises(T3pollError, match="answered 503"):
        world.watch()


@pytest.mark.parametrize("path", ["/actions/runs", "/reactions", "/reviews", "/graphql"])
def test_part_that_stays_unreadable_wakes_once_after_an_hour(world, path):
    world.watch(interval=600)
    assert "alice" in only(world.step(op("outage", path=path), comment("c"), seconds=3590))
    assert "unreadable for an hour" in only(world.run(700))
    assert world.run(3700) == []
    assert world.step(op("outage", path=None), seconds=1200) == []
    assert list_watches()["watches"][0]["error"] is None


def test_list_that_asks_for_a_pause_pauses_only_itself(world):
    world.pull.apply(*green())
    world.watch()
    world.github.intercept = lambda request, answer: (
        Response(503, headers={"Retry-After": "600"}) if request.path.endswith("/runs") else answer(request)
    )
    before = len(world.github.served)
    assert "alice" in only(world.step(comment("c"), seconds=300))
    assert sum(path.endswith("/runs") for path in world.requests_since(before)) == 1


def test_unreadable_rules_allow_no_pass(world):
    world.pull.apply(op("require", contexts=["e2e"]))
    world.watch()
    assert world.step(op("outage", path="/rules/"), op("retarget", base="main"), op("push"), *green()) == []


@pytest.mark.parametrize(
    "odd", [{"id": 1, "user": {}, "content": "+1"}, {"id": 1, "content": None}, {}, None, 7]
)
def test_odd_entry_silences_nothing_and_is_logged_once(world, odd):
    world.watch()
    rewrite(world, "/reactions", lambda entries: entries.append(odd))
    for number in range(2):
        assert "alice" in only(world.step(comment(f"c{number}")))
    assert "reactions" in only(odd_entries())


def test_failure_with_odd_fields_is_still_a_failure(world):
    world.pull.apply(*running("test", "lint"))
    world.watch()
    rewrite(
        world,
        "/check-runs",
        lambda body: [c.update(name=None, output=3, app=[]) for c in body["check_runs"][:1]],
    )
    wake = only(world.step(job("test", "failure"), job("lint", "failure"), run("success")))
    assert wake.count("- CI failed") == 2


def test_jobs_of_one_name_do_not_hide_each_other(world):
    world.pull.apply(*running("one", "two"))
    rewrite(world, "/check-runs", lambda body: [check.update(name="test") for check in body["check_runs"]])
    world.watch()
    world.sleep(30)
    assert "CI failed" in only(world.step(job("one", "failure"), job("two", "success"), run("success")))


def test_run_that_only_names_a_forks_pull_request_is_ours(world):
    elsewhere = [{"number": 3, "base": {"repo": {"id": 99}}}]
    named = {"repository": {"id": 1}, "pull_requests": elsewhere}
    rewrite(world, "/runs", lambda body: [each.update(named) for each in body["workflow_runs"]])
    world.watch()
    assert "CI passed" in only(world.step(*green()))


def test_run_list_that_is_often_empty_wakes_nobody(world):
    world.pull.apply(run("failure"), job("test", "failure"), *green("b"))
    world.pull.apply(run("failure", "c", event="schedule"), job("nightly", "failure", "c"))
    world.watch()
    world.github.faults.empty_runs_share = 0.5
    assert world.run(1800) == []


def test_deleted_run_stops_blocking_after_a_while(world):
    world.pull.apply(*green(), run("in_progress", "b", workflow="Other"))
    world.watch(interval=600)
    del world.pull.head.runs["b"]
    assert world.run(15 * 60) == []
    assert "CI passed" in only(world.run(6 * 60))


def test_failing_query_leaves_the_others_alone(world):
    world.pull.apply(*green(), op("inline", id="i", by="alice", body="Why?"))
    world.watch()
    world.github.intercept = lambda request, answer: (
        Response(500) if b"reviewThreads" in request.body else answer(request)
    )
    assert "unknown without GraphQL" in only(status(world.pull.url, Path.cwd())["notes"])
    assert "Left merge queue" in only(world.step(op("queue", state="queued"), op("queue", state="removed")))


def test_enterprise_server_3_12_answers_every_query(world, monkeypatch):
    monkeypatch.setattr("t3poll.engine.schedule.MOST_REQUESTS", 0)
    world.github.is_enterprise_3_12 = True
    world.pull.apply(op("require", contexts=[], resolved=True), op("inline", id="i", by="alice", body="Why?"))
    world.pull.do("mergeable", value=True, state="blocked")
    assert world.watch()["current"]["blocksMerge"] == ["review threads are unresolved"]
    assert only(status(world.pull.url, Path.cwd())["threads"])["threadId"]
    with world.ledger.read() as db:
        full_read_at = only(watches.live(db)).sweep_at
    world.run(full_read_at - world.now + 61)
    before = len(world.github.served)
    world.run(180)
    assert world.requests_since(before).count("/graphql") == 18
    assert not any(path.endswith("/pulls/12") for path in world.requests_since(before))


def test_queues_failed_job_is_found_without_the_queues_commit(world):
    world.watch()
    rewrite(
        world,
        "/graphql",
        lambda body: [
            e.update(beforeCommit=None) for e in body["data"]["nodes"][0]["timelineItems"]["nodes"]
        ],
    )
    wake = only(world.step(op("queue", state="queued"), op("queue", state="removed", job="e2e")))
    assert 'Failed there: "CI / e2e".' in wake
