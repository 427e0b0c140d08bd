import json
from contextlib import closing

import pytest

from t3poll.simulator.server import LoopbackServer, Response
from t3poll.support.errors import T3pollError
from tests.logs import EXIT, buried, log_of, name, numbered, step
from tests.world import job, only, op, run

LOG = log_of(*step("pytest", "\x1b[31mFAILED\x1b[0m test_upload.py::test_retry - assert 2 == 3", EXIT))
NOTE = {"path": "src/upload.py", "start_line": 40, "annotation_level": "failure", "message": "Unused name."}


def names(report):
    return [failure["name"] for failure in report["failures"]]


def test_failing_job_comes_with_its_step_annotations_and_log(world, ask):
    notes = ["Process completed with exit code 1.", NOTE]
    world.pull.apply(
        run("failure"), job("test", "failure", log=LOG, annotations=notes), job("lint", "success")
    )
    failure = only(ask()["failures"])
    assert (failure["name"], failure["step"]) == ("CI / test", "Run tests")
    assert failure["annotations"] == [{"path": "src/upload.py", "line": 40, "quoted": "Unused name."}]
    assert "moreAnnotations" not in failure
    assert failure["quotedLog"].endswith(f"\nFAILED test_upload.py::test_retry - assert 2 == 3\n{EXIT}")
    assert [request.headers["Authorization"] for request in world.github.log_requests] == [None]


def test_larger_answer_has_more_of_the_log(world, ask):
    world.pull.apply(run("failure"), job("test", "failure", log=buried()))
    small, usual, large = (
        len(ask(max_bytes=size)["failures"][0]["quotedLog"]) for size in (4_000, None, 50_000)
    )
    assert 1_000 < small < usual < 8_000 < large


def go_failure(test, seconds=0.1, got=2):
    return buried(f"--- FAIL: {test} ({seconds}s)", f"    a_test.go:4: got {got}", depth=100)


def test_jobs_that_fail_alike_share_an_excerpt_and_keep_what_is_their_own(world, ask):
    logs = [go_failure("TestRetry", seconds=n / 10, got=7 if n == 9 else 2) for n in range(10)]
    world.pull.apply(run("failure"), job("test (0)", "failure", log=logs[0], annotations=[NOTE]))
    alone = only(ask()["failures"])
    world.pull.apply(*(job(f"test ({n})", "failure", log=logs[n], annotations=[NOTE]) for n in range(1, 10)))
    first, *others, last = ask()["failures"]
    assert first == alone
    assert [each["failsLike"] for each in (*others, last)] == [first["jobId"]] * 9
    assert not any(each.keys() & {"quotedLog", "annotations", "moreAnnotations"} for each in others)
    assert list(numbered(last["quotedLog"])[0].values()) == ["    a_test.go:4: got 7"]


@pytest.mark.parametrize("tests", [("TestRetry", "TestUpload"), ("TestCase1", "TestCase2")])
def test_jobs_in_which_other_tests_fail_are_not_alike(world, ask, tests):
    world.pull.apply(
        run("failure"), *(job(f"test ({test})", "failure", log=go_failure(test)) for test in tests)
    )
    for failure, test in zip(ask()["failures"], tests, strict=True):
        assert "failsLike" not in failure
        assert test in failure["quotedLog"]


def test_wide_matrix_hides_no_other_job_and_only_what_is_shown_is_downloaded(world, ask):
    matrix = [job(f"test ({n})", "failure", log=LOG) for n in range(30)]
    world.pull.apply(run("failure"), *matrix, job("lint", "failure"))
    report = ask()
    shown = names(report)
    assert shown[:2] == ["CI / test (0)", "CI / lint"]
    assert len(world.github.log_requests) == len(shown)
    assert report["leftOut"]["failures"].startswith(f"{31 - len(shown)} more")
    assert len({*shown, *names(ask(only="failures", skip=len(shown)))}) == 31


def test_failure_that_the_latest_wake_named_comes_first_and_then_the_required(world, ask):
    world.pull.apply(op("require", contexts=["test"]), run("in_progress"))
    world.pull.apply(job("docs", "failure"), job("test", "failure"), job("lint", "in_progress"))
    world.watch()
    assert names(ask()) == ["CI / test", "CI / docs"]
    assert world.step(job("lint", "failure"), run("failure"))
    report = ask()
    assert names(report) == ["CI / lint", "CI / test", "CI / docs"]
    assert ["notRequired" in failure for failure in report["failures"]] == [True, False, True]


def test_timed_out_job_and_an_apps_request_have_entries(world, ask):
    late = "The job has exceeded the maximum execution time of 10m0s"
    world.pull.apply(
        run("cancelled"),
        job("test", "cancelled", annotations=[late], log=log_of("Waiting for the database")),
        op("check", app="dco", name="DCO", state="action_required", summary="Sign your commits."),
    )
    slow, request = ask()["failures"]
    assert (slow["timedOut"], slow["quotedLog"]) == (True, "Waiting for the database")
    assert (request["needsAction"], request["quotedSummary"]) == (True, "Sign your commits.")
    assert "jobId" not in request


def test_merge_queues_failed_job_has_an_entry_until_a_later_head_runs(world, ask):
    world.pull.apply(run("success"), job("test", "success"), op("queue", state="queued"))
    world.sleep(60)
    world.pull.do("queue", state="removed", job="test")
    world.pull.queue_removals[-1]["commit"].set_job("queue", "test", "failure", log=LOG)
    report = ask()
    failure = only(report["failures"])
    assert failure["inMergeQueue"]
    assert "assert 2 == 3" in failure["quotedLog"]
    assert "howToRerun" not in report
    world.sleep(60)
    world.pull.apply(op("push"), run("in_progress", "b"))
    assert ask()["failures"] == []


def test_two_jobs_of_one_name_each_have_their_log(world, ask):
    world.pull.apply(run("failure"), *(job(key, "failure", log=log_of(f"FAIL {key}")) for key in "ab"))
    for record in world.pull.head.runs["a"]["jobs"].values():
        record |= {"name": "test", "started": int(world.now) - 60}
    assert [failure["quotedLog"] for failure in ask()["failures"]] == ["FAIL a", "FAIL b"]


def test_failed_read_of_annotations_does_not_lose_the_log(world, ask):
    world.pull.apply(run("failure"), job("test", "failure", log=LOG, annotations=[NOTE]))
    world.pull.do("outage", path="annotations")
    failure = only(ask()["failures"])
    assert "assert 2 == 3" in failure["quotedLog"]
    assert (failure["moreAnnotations"], "annotations could not be read" in failure["missing"]) == (1, True)


@pytest.mark.parametrize(
    ("at_github", "at_the_host", "said"),
    [
        (410, 0, "expired"),
        (404, 0, "no log"),
        (403, 0, "may not"),
        (302, 404, "expired"),
        (302, 500, "answered 500"),
    ],
)
def test_it_says_why_there_is_no_log(world, ask, at_github, at_the_host, said):
    elsewhere = world.enter_context(closing(LoopbackServer(lambda _: Response(at_the_host))))
    refusal = Response(at_github, headers={"Location": elsewhere.url})
    world.github.intercept = lambda request, answer: (
        refusal if request.path.endswith("/logs") else answer(request)
    )
    world.pull.apply(run("failure"), job("test", "failure", annotations=[NOTE]))
    failure = only(ask()["failures"])
    assert said in failure["missing"]
    assert failure["annotations"]


def test_download_that_breaks_off_keeps_what_came(world, ask):
    def broken(request):
        request.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n" + LOG.encode())

    moved = Response(302, headers={"Location": world.enter_context(closing(LoopbackServer(broken))).url})
    world.github.intercept = lambda request, answer: (
        moved if request.path.endswith("/logs") else answer(request)
    )
    world.pull.apply(run("failure"), job("test", "failure"))
    failure = only(ask()["failures"])
    assert "assert 2 == 3" in failure["quotedLog"]
    assert failure["missing"].startswith("Only the start of the log")


def test_any_jobs_lines_and_matches_are_one_call_away(world, ask):
    world.pull.apply(
        run("failure"), job("test", "failure", log=buried("FAIL one")), job("lint", "success", log=LOG)
    )
    failure = only(ask()["failures"])
    assert 10 not in numbered(failure["quotedLog"])[0]
    answer = ask(job=str(failure["jobId"]), lines="10-11")
    shown, total = numbered(answer["quotedLog"])
    assert (list(shown), shown[10].split()[0], total) == ([10, 11], name(6), answer["logLines"])
    assert ask(job="CI / test", search="fail ONE")["matches"] == 1
    assert "assert 2 == 3" in ask(job="lint")["quotedLog"]
    assert len(ask(job="test")["quotedLog"]) > len(failure["quotedLog"])
    page = ask(job="test", lines="5-", max_bytes=4_000)
    assert len(json.dumps(page, indent=2)) <= 4_000
    assert f"lines={max(numbered(page['quotedLog'])[0]) + 1}-{total}" in page["leftOut"]["log"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_bytes": 10}, "size must be"),
        ({"only": "logs"}, "must be one of"),
        ({"skip": 3}, "must be one of"),
        ({"search": "x"}, "with `job`"),
        ({"job": "test", "only": "threads"}, "without `only`"),
        ({"job": "test", "lines": "9-3"}, "must be a range"),
        ({"job": "test", "lines": "0"}, "must be a range"),
        ({"job": "test", "lines": "99-"}, "has 5 lines"),
        ({"job": "test", "search": "a\nb"}, "one line"),
        ({"job": "tset"}, "No job"),
        ({"job": "7"}, "no log"),
    ],
)
def test_bad_question_is_refused(world, ask, options, said):
    world.pull.apply(run("failure"), job("test", "failure", log=LOG))
    with pytest.raises(T3pollError, match=said):
        ask(**options)
