import json
import tracemalloc
from pathlib import Path

import pytest

from t3poll.github.job_details import excerpts
from t3poll.service.status import status
from t3poll.support.errors import T3pollError
from tests.world import comment, job, op, run

STAMP = "2027-01-01T10:00:00.1234567Z "


def log_of(*lines):
    return "".join(f"{STAMP}{line}\r\n" for line in lines)


LOG = "\ufeff" + log_of(
    "##[group]Run pip install .",
    "Installed.",
    "##[group]Run pytest",
    "##[endgroup]",
    "\x1b[31mFAILED\x1b[0m tests/test_upload.py::test_retry - assert 2 == 3",
    "##[error]Process completed with exit code 1.",
    "Post job cleanup.",
)


def ask(world, **options):
    return status(world.pull.url, Path.cwd(), **options)


def test_failing_job_comes_with_its_step_annotations_and_log(world):
    note = {
        "path": "src/upload.py",
        "start_line": 40,
        "annotation_level": "failure",
        "message": "Unused name.",
    }
    world.pull.apply(
        run("failure"), job("test", "failure", log=LOG, annotations=[note]), job("lint", "success")
    )
    (failure,) = ask(world)["failures"]
    assert (failure["name"], failure["step"]) == ("CI / test", "Run tests")
    assert failure["annotations"] == [{"path": "src/upload.py", "line": 40, "quoted": "Unused name."}]
    assert failure["quotedLog"].splitlines() == [
        "##[group]Run pytest",
        "FAILED tests/test_upload.py::test_retry - assert 2 == 3",
        "##[error]Process completed with exit code 1.",
    ]
    assert [request.headers["Authorization"] for request in world.github.log_requests] == [None]


def test_threads_findings_and_blockers(world):
    world.pull.apply(
        op("require", contexts=["deploy"], approvals=1, resolved=True),
        op("inline", id="open", by="alice", body="Rename this."),
        op("inline", id="reply", by="me", body="Why?\n<!-- t3poll -->", reply_to="open"),
        op("inline", id="done", by="alice", body="Old."),
        op("resolve", id="done"),
        op("review", id="draft", by="me", state="PENDING", body="Draft."),
        op(
            "review",
            id="r",
            by="Copilot",
            state="COMMENTED",
            body="<!-- state --><details>Never reset.</details>",
        ),
        op("check", app="cursor", name="Cursor Bugbot", state="neutral", summary="Found 2 bugs."),
        comment("v", "vercel[bot]", "Ready."),
        op("mergeable", value=False),
    )
    report = ask(world)
    (thread,) = report["threads"]
    first = world.pull.inlines["open"]["id"]
    assert (thread["path"], thread["line"], thread["replyTo"]) == ("src/upload.py", 40, first)
    assert (thread["threadId"], thread["answered"]) == (f"PRRT_{first}", True)
    assert thread["comments"][0] == {"author": "alice", "quoted": "Rename this."}
    assert [finding["quoted"] for finding in report["feedback"]] == ["Found 2 bugs.", "Never reset."]
    assert report["blocksMerge"] == [
        "it conflicts with its base",
        "1 required check unreported",
        "it needs an approval",
        "review threads are unresolved",
    ]


def test_feedback_that_the_latest_wake_named_comes_first(world):
    for name in ("old", "new"):
        world.pull.apply(comment(name, body=name), op("inline", id=f"on {name}", by="alice", body=name))
    world.watch()
    assert world.step(
        comment("old", body="Edited."), op("inline", id="on old", by="alice", body="Edited."), seconds=700
    )
    report = ask(world)
    assert [finding["quoted"] for finding in report["feedback"]] == ["Edited.", "new"]
    assert [thread["comments"][0]["quoted"] for thread in report["threads"]] == ["Edited.", "new"]


def test_strangers_text_is_withheld_unless_asked_for(world):
    world.pull.apply(comment("c", "stranger1", "SECRET"), op("inline", id="i", by="stranger2", body="SECRET"))
    assert "SECRET" not in json.dumps(ask(world))
    assert json.dumps(ask(world, anyone=True)).count("SECRET") == 2


def test_without_graphql_or_check_runs_it_says_what_it_cannot_know(world):
    world.github.has_graphql = False
    world.pull.apply(op("forbid_checks"), run("failure"), job("test", "failure", log=LOG))
    world.pull.do("inline", id="i", by="alice", body="Rename this.")
    report = ask(world)
    assert "assert 2 == 3" in report["failures"][0]["quotedLog"]
    assert len(report["threads"]) == 1
    assert "resolved is unknown" in " ".join(report["notes"])


@pytest.mark.parametrize("max_bytes", [4000, None])
@pytest.mark.parametrize("text", ["word ", "\U0001f41b\x1b[2J\n"])
def test_answer_is_bounded_and_the_rest_can_be_had(world, max_bytes, text):
    world.pull.apply(run("failure"))
    for number in range(24):
        world.pull.apply(
            job(f"shard {number}", "failure", log=log_of(*[text * 40] * 200, "##[error]Failed.")),
            op("inline", id=f"i{number}", by="alice", body=text * 3000),
            comment(f"c{number}", body=text * 3000),
        )
    report = ask(world, max_bytes=max_bytes)
    assert len(json.dumps(report, indent=2)) <= (max_bytes or 16_000)
    assert "\\u001b" not in json.dumps(report)
    assert report["leftOut"].keys() == {"failures", "threads", "feedback", "text"}
    threads = []
    while len(threads) < 24:
        page = ask(world, max_bytes=max_bytes, only="threads", skip=len(threads))["threads"]
        assert page
        threads += page
    assert len({thread["replyTo"] for thread in threads}) == 24


def test_bad_size_or_section_is_refused(world):
    for options in ({"max_bytes": 10}, {"only": "logs"}, {"skip": 3}):
        with pytest.raises(T3pollError, match="must be"):
            ask(world, **options)


@pytest.mark.parametrize("filler", [log_of("compiling").encode() * 1600, b"x" * 64_000])
def test_200_mb_log_is_read_in_bounded_memory(world, filler):
    def pieces():
        yield log_of("First cause.", "##[error]First.").encode()
        yield from [filler] * (200_000_000 // len(filler))
        yield log_of("", "Last cause.", "##[error]Last.").encode()

    world.pull.apply(run("failure"), job("test", "failure", log=pieces))
    tracemalloc.start()
    try:
        quoted = ask(world)["failures"][0]["quotedLog"]
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert "First cause.\n##[error]First." in quoted
    assert quoted.endswith("Last cause.\n##[error]Last.")


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_excerpt_does_not_depend_on_where_chunks_end(size):
    data = (log_of(*map(str, range(300))) + LOG + log_of(*["later"] * 200)).encode()
    assert excerpts(data[at : at + size] for at in range(0, len(data), size)) == excerpts([data])


def test_log_with_no_error_line_gives_its_end():
    assert excerpts([log_of("one", "killed").encode()]) == [["one", "killed"]]
