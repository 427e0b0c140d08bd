import json

import pytest

from t3poll.github import pages, reader
from tests.logs import log_of
from tests.world import comment, job, op, run


def test_threads_findings_and_blockers(world, ask):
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
    report = ask()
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


def test_feedback_that_the_latest_wake_named_comes_first(world, ask):
    for name in ("old", "new"):
        world.pull.apply(comment(name, body=name), op("inline", id=f"on {name}", by="alice", body=name))
    world.watch()
    assert world.step(
        comment("old", body="Edited."), op("inline", id="on old", by="alice", body="Edited."), seconds=700
    )
    report = ask()
    assert [finding["quoted"] for finding in report["feedback"]] == ["Edited.", "new"]
    assert [thread["comments"][0]["quoted"] for thread in report["threads"]] == ["Edited.", "new"]


def test_strangers_text_is_withheld_unless_asked_for(world, ask):
    world.pull.apply(comment("c", "stranger1", "SECRET"), op("inline", id="i", by="stranger2", body="SECRET"))
    assert "SECRET" not in json.dumps(ask())
    assert json.dumps(ask(anyone=True)).count("SECRET") == 2


def test_without_graphql_or_check_runs_it_says_what_it_cannot_know(world, ask):
    world.github.has_graphql = False
    world.pull.apply(op("forbid_checks"), run("failure"), job("test", "failure", log="assert 2 == 3"))
    world.pull.do("inline", id="i", by="alice", body="Rename this.")
    report = ask()
    assert "assert 2 == 3" in report["failures"][0]["quotedLog"]
    assert len(report["threads"]) == 1
    assert "resolved is unknown" in " ".join(report["notes"])


@pytest.mark.parametrize("max_bytes", [4000, None])
@pytest.mark.parametrize("text", ["word ", "\U0001f41b\x1b[2J\n"])
def test_answer_is_bounded_and_the_rest_can_be_had(world, ask, max_bytes, text):
    world.pull.apply(run("failure"))
    for number in range(24):
        world.pull.apply(
            job(f"shard {number}", "failure", log=log_of(*[text * 40] * 10, "##[error]Failed.")),
            op("inline", id=f"i{number}", by="alice", body=text * 1000),
            comment(f"c{number}", body=text * 1000),
        )
    report = ask(max_bytes=max_bytes)
    assert len(json.dumps(report, indent=2)) <= (max_bytes or 16_000)
    assert "\\u001b" not in json.dumps(report)
    assert report["leftOut"].keys() == {"failures", "threads", "feedback", "log", "text"}
    threads = []
    while len(threads) < 24:
        page = ask(max_bytes=max_bytes, only="threads", skip=len(threads))["threads"]
        assert page
        threads += page
    assert len({thread["replyTo"] for thread in threads}) == 24


@pytest.fixture
def long_lists(world, monkeypatch):
    """Of 150 comments in each, 20 count as recent."""
    monkeypatch.setattr(pages, "PAGE_SIZE", 10)
    monkeypatch.setattr(reader, "RECENT_PAGES", 2)
    world.pull.apply(
        op("review", id="r", by="alice", state="CHANGES_REQUESTED"),
        op("comments", count=150, by="alice"),
        *(op("inline", id=f"i{n}", by="alice", body=f"Thread {n}.", review="r") for n in range(149)),
        op("inline", id="late", by="alice", body="A late reply.", review="r", reply_to="i0"),
        *(op("resolve", id=f"i{n}") for n in range(1, 148)),
    )


def test_only_the_end_of_long_lists_is_read_and_the_counts_stay_true(world, ask, long_lists):
    report = ask()
    assert sum(path.endswith("/comments") for path in world.requests_since(0)) == 8
    assert world.requests_since(0).count("/graphql") == 2
    assert report["feedbackCounts"] == {"reviews": 1, "inlineComments": 150, "comments": 150}
    assert report["feedback"][0]["quoted"] == "Remark 149."
    assert [thread["comments"][0]["quoted"] for thread in report["threads"]] == ["Thread 148."]
    assert "130 older comments were not read" in report["leftOut"]["threads"]
    assert [thread["comments"][0]["quoted"] for thread in ask(only="threads")["threads"]] == [
        "Thread 0.",
        "Thread 148.",
    ]
    assert ask(only="feedback", skip=149)["feedback"][0]["quoted"] == "Remark 0."


def test_what_is_not_read_still_blocks_the_merge(world, ask, long_lists):
    world.pull.apply(op("require", contexts=[], resolved=True), op("resolve", id="i148"))
    report = ask()
    assert report["threads"] == []
    assert report["blocksMerge"] == ["changes are requested", "review threads are unresolved"]
