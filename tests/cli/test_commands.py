import hmac
import json
import sys
from urllib.parse import urlencode

import httpx
import pytest

from t3poll.demo import timeline, wait_until_quiet
from tests.waiting import until
from tests.world import comment, job, op, run

WATCH_FIELDS = [
    *("id", "pr", "title", "ci", "review", "waitsFor"),
    *("threadId", "threadTitle", "status", "intervalSeconds", "lastPoll", "expiresAt"),
    *("pendingChanges", "pendingDelivery", "lastDelivery", "error", "deliveryStatus"),
]


def test_demo_plays_fifteen_changes_and_five_wakes_without_touching_the_users_state(stage):
    played = stage.run("demo")
    assert (played["changes"], played["wakes"]) == (15, 5)
    assert all(step["wakes"] or step["silences"] for step in played["steps"])
    assert not stage.home.exists()
    assert stage.github.served == []


def test_babysit_timeline_through_the_command(stage, monkeypatch):
    stage.pull.apply(*timeline()["start"])
    watch = stage.watch()
    monkeypatch.setenv("T3POLL_HOME", str(stage.home))
    for step in timeline()["steps"]:
        before = len(stage.messages())
        stage.pull.apply(*step["do"])
        wait_until_quiet(watch["id"])
        wakes = stage.messages()[before:]
        assert len(wakes) == step["wakes"], step
        assert all(text in "".join(wakes) for text in step.get("has", ()))
    until(lambda: not stage.consumers())


def test_watch_list_log_and_stop(stage):
    for name in ("tasks.py", "click.py", "sitecustomize.py"):
        (stage.folder / name).write_text("open(__file__ + '.imported', 'w'); raise SystemExit(3)")
    watch = stage.watch()
    assert list(watch) == [*WATCH_FIELDS, "worker", "message", "current", "fixFirst", "notes"]
    stage.pull.apply(comment("c"))
    assert "Comment by alice" in stage.messages(1)[0]
    listed = until(lambda: (found := stage.run("--json", "list"))["watches"][0]["lastDelivery"] and found)
    assert listed["worker"] == watch["worker"]
    assert stage.run("log", watch["id"][:8])["entries"][-1]["kind"] == "wake"
    queued = [task for tasks in stage.run("queue").values() for task in tasks]
    assert [task["args"] for task in queued if task["task"] == "poll"] == [[watch["id"]]]
    assert stage.run("stop", "acme/widgets#12")["status"] == "stopped"
    until(lambda: not stage.consumers())
    assert stage.run("queue") == {"pending": [], "scheduled": []}
    assert stage.run("list")["worker"] == {"pid": None}
    assert not list(stage.folder.glob("*.imported"))


def test_wake_sends_what_stands_and_says_how_that_went(stage):
    stage.pull.apply(op("require", contexts=[], approvals=1))
    stage.watch()
    assert stage.run("wake", "acme/widgets#12")["message"] == "Nothing needs doing on acme/widgets#12."
    stage.pull.apply(run("failure"), job("test", "failure"))
    stage.messages(1)
    stage.t3.set_state(stage.thread, "question")
    for _ in range(2):  # They join in one wake.
        assert "question in T3" in stage.run("wake", stage.pull.url)["message"]
    stage.t3.set_state(stage.thread, "idle")
    stage.messages(2)
    assert stage.run("wake", stage.pull.url)["message"].startswith("Woke")
    assert [text.partition(":")[0] for text in stage.messages()][1:] == ["[t3poll] Carry on, CI failed"] * 2
    assert "terminal of your own" in stage.refusal("wake", stage.pull.url, "--unattended", CLAUDECODE="1")


def test_each_failure_is_one_line_and_stores_nothing(stage):
    url, thread = stage.pull.url, ("--thread", stage.thread)
    assert "not a pull request" in stage.refusal("watch", "https://github.com/acme/widgets", *thread)
    assert "nöpe→" in stage.refusal("watch", url, "--thread", "nöpe→")
    assert stage.thread in stage.refusal("watch", url)
    assert "--help" in stage.refusal("watch", url, "--bogus")
    assert "No watch matches" in stage.refusal("stop", "abcdef")
    assert "--all" in stage.refusal("stop")
    stage.t3.stop()
    assert "T3" in stage.refusal("watch", url, *thread)
    assert stage.run("list") == {"watches": [], "ended": 0, "worker": {"pid": None}}


def test_list_loads_nothing_heavy(stage):
    stage.watch()
    child = stage.start("-X", "importtime", "-m", "t3poll", "list", command=[sys.executable])
    modules = {line.rpartition("|")[2].strip() for line in stage.finish(child)[1].splitlines()}
    assert "sqlite3" in modules
    assert not modules & {"huey", "httpx", "pydantic", "mcp", "rich", "psutil", "tenacity"}
    assert not modules & {"t3poll.news", "t3poll.ledger.watches"}


def test_wait_loses_nothing_between_calls_and_needs_no_t3(stage):
    stage.t3.stop()
    timed_out = stage.start("wait", stage.pull.url, "--interval", "1", "--timeout", "0")
    assert "No news" in stage.finish(timed_out)[1]
    assert timed_out.returncode == 124
    stage.pull.apply(comment("c"), op("merge"))
    until(lambda: not stage.consumers())
    assert "t3poll wait" in stage.run("list")["watches"][0]["deliveryStatus"]
    wake = stage.run("wait", "acme/widgets#12")
    assert wake["ended"]
    assert wake["message"].startswith("[t3poll] Merged, 1 comment")
    assert "already merged" in stage.refusal("wait", stage.pull.url)


def test_two_followers_each_get_every_wake(stage):
    followers = [stage.start("wait", stage.pull.url, "--interval", "1", "--follow") for _ in range(2)]
    until(lambda: sum(served.path.endswith("/reactions") for served in stage.github.served) >= 4)
    stage.pull.apply(comment("c"))
    assert all("alice" in json.loads(follower.stdout.readline())["message"] for follower in followers)
    stage.pull.do("close")
    assert [stage.result(follower)["ended"] for follower in followers] == [True, True]


@pytest.mark.skipif(sys.platform == "win32", reason="no pseudo-terminal")
def test_terminal_gets_sentences_and_no_escape_of_other_peoples(stage):
    hostile = "\x1b[2J\x1b]0;title\x07[red]boom"
    stage.t3.set_state(stage.thread, "idle", title=hostile)
    stage.pull.apply(
        run("failure"), job(hostile, "failure", log=f"{hostile}\n##[error]x"), comment("c", body=hostile)
    )
    on_terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", *stage.command]
    for arguments in (
        ("watch", stage.pull.url, "--thread", stage.thread),
        ("list", "--threads"),
        ("status", stage.pull.url),
    ):
        child = stage.start(*arguments, command=on_terminal, COLUMNS="200")
        out = child.stdout.read()
        assert "[red]boom" in out
        assert "\x1b[2J" not in out
        assert "\x07" not in out
        assert not out.startswith("{")


def test_signed_webhook_makes_the_watch_poll_now(stage):
    stage.watch(None, "--interval", "3600")
    receiver = stage.start("webhook", "--port", "0", T3POLL_WEBHOOK_SECRET="example-secret")
    url = json.loads("".join(receiver.stdout.readline() for _ in range(4)))["url"]

    def post(body, secret=b"example-secret"):
        signature = "sha256=" + hmac.new(secret, body.encode(), "sha256").hexdigest()
        return httpx.post(
            url, content=body, headers={"X-Hub-Signature-256": signature}, verify=False
        ).status_code

    repository = {"repository": {"full_name": "Acme/Widgets"}}
    event = json.dumps(repository | {"issue": {"number": 12}, "comment": {"user": {"login": "forged"}}})
    stage.pull.apply(comment("c"))
    assert [post(event, b"wrong"), post("{"), post("[]")] == [401, 400, 202]
    assert stage.run("list")["watches"][0]["lastDelivery"] is None
    assert post(event) == 202
    assert "alice" in stage.messages(1)[0]

    stage.pull.do("status", context="ci", state="failure")
    before = len(stage.github.served)
    form = urlencode({"payload": json.dumps(repository | {"sha": stage.pull.head.sha})})
    assert {post(form) for _ in range(30)} == {202}
    assert "CI failed" in stage.messages(2)[1]
    starts = [served.at for served in stage.github.served[before:] if served.path.endswith("/reactions")]
    assert len(starts) <= 2 + starts[-1] - starts[0]
    assert "forged" not in "".join(stage.messages())
