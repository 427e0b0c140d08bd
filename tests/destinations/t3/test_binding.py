import json
import re
import subprocess
import sys

import pytest

from t3poll.destinations.t3 import T3Thread
from t3poll.service.threads import list_threads
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from tests.permissions import open_to_everyone
from tests.programs import stand_in
from tests.t3.support import PR, bind

pytestmark = pytest.mark.usefixtures("token_file")

on_both = pytest.mark.parametrize("protocol", [1, 2])
on_protocol_2 = pytest.mark.parametrize("protocol", [2])


def refusal(thread=None, **caller):
    with pytest.raises(T3pollError) as raised:
        bind(thread, **caller)
    assert str(raised.value).isprintable()
    return str(raised.value)


def test_given_thread_comes_before_the_default_and_the_hosts(simulator, monkeypatch):
    for name in ("given", "default", "host"):
        simulator.add_thread(name)
    monkeypatch.setenv("T3CODE_THREAD_ID", "host")
    assert bind().name == "host"
    monkeypatch.setenv("T3POLL_THREAD_ID", "default")
    assert bind().name == "default"
    assert bind(" given\n").name == "given"


@on_both
def test_even_the_only_thread_is_not_guessed(simulator):
    thread = simulator.add_thread(state="running", pullRequests=[{"url": PR}])
    assert thread in refusal(meta={"threadId": "someone else's"})


def test_likely_threads_are_few_and_led_by_the_one_that_links_the_pr(simulator):
    simulator.add_thread("linked", title="a\n\x1b[2Jb", pullRequests=[{"url": PR.upper()}])
    simulator.add_thread("working", "running")
    for _ in range(50):
        simulator.add_thread()
    message = refusal()
    assert 'Likely: linked "a b" (idle, on main, links this PR); working' in message
    assert len(message) < 600


@on_protocol_2
def test_codex_call_identifies_its_thread(simulator):
    threads = [simulator.add_thread(state="running") for _ in range(3)]
    assert bind(meta={"threadId": simulator.native_id(threads[1])}).name == threads[1]


@on_both
@pytest.mark.parametrize("state", ["archived", "deleted"])
def test_thread_that_is_gone_is_refused(simulator, state):
    assert "archived or deleted" in refusal(simulator.add_thread(state=state))


@on_protocol_2
def test_thread_of_a_providers_subagent_is_refused(simulator):
    child = simulator.add_thread(creationSource="provider", lineage={"relationshipToParent": "subagent"})
    assert "subagent" in refusal(child)


@on_protocol_2
def test_t3s_own_watcher_is_noted_only_for_the_same_pr(simulator):
    covered = simulator.add_thread(pullRequests=[{"url": PR, "watch": {}}])
    other = simulator.add_thread(pullRequests=[{"url": PR}, {"url": PR + "3", "watch": {}}])
    assert "own watcher" in bind(covered).notes[0]
    assert bind(other).notes == ()


@pytest.mark.parametrize(
    ("url", "cause"),
    [("http://t3.invalid", "https"), ("{url}/chat/1", "no path"), ("127.0.0.1:3773", "T3POLL_URL must")],
)
def test_bad_url_is_refused_before_any_request(simulator, monkeypatch, url, cause):
    monkeypatch.setenv("T3POLL_URL", url.format(url=simulator.url))
    assert cause in refusal("thread")
    assert not simulator.requests


def test_unreachable_t3_is_named(simulator):
    simulator.stop()
    assert f"Cannot reach T3. No answer from 127.0.0.1:{simulator.port}" in refusal("thread")


def test_token_that_can_only_read_is_refused_at_once(simulator, token_file):
    token_file.write_text(simulator.issue_token("orchestration:read"))
    assert "may not operate" in refusal(simulator.add_thread())


@pytest.mark.parametrize("saved", ["{}\n", "\ufeff{}\r\n", "\n  {}\u00a0 \n\n"])
def test_token_reads_the_same_however_it_was_saved(simulator, token_file, saved):
    token_file.write_bytes(saved.format(simulator.token).encode())
    assert bind(simulator.add_thread("thread")).name == "thread"


@pytest.mark.parametrize(
    ("saved", "encoding", "cause"),
    [
        ("\n", "utf-8", "is empty"),
        ("Bearer {}", "utf-8", "more than a token"),
        ('"{}"', "utf-8", "more than a token"),
        ("{}", "utf-16", "not UTF-8"),
        ("{0}" * 500, "utf-8", "larger than"),
    ],
    ids=["empty", "label", "quotes", "utf-16", "huge"],
)
def test_bad_token_file_is_named_with_the_cause(simulator, token_file, saved, encoding, cause):
    token_file.write_bytes(saved.format(simulator.token).encode(encoding))
    message = refusal("thread")
    assert cause in message and str(token_file) in message and simulator.token not in message


def test_token_that_others_can_read_is_refused(token_file):
    open_to_everyone(token_file)
    assert re.search("Other users have access .* Run `(chmod 600|icacls)", refusal("thread"))


def test_route_holds_absolute_paths_and_no_secret(simulator, token_file, monkeypatch):
    monkeypatch.setenv("T3POLL_TOKEN_FILE", token_file.name)
    route = bind(simulator.add_thread(), folder=token_file.parent).route
    assert route["tokenFile"] == str(token_file)
    assert simulator.token not in json.dumps(route)


@on_both
def test_listing_is_bounded_clean_and_newest_first(simulator, pass_time):
    for _ in range(699):
        simulator.add_thread()
    pass_time(1)
    simulator.add_thread(state="archived")
    simulator.add_thread("new", "question", title="Red\x1b[31m\ntitle", branchPullRequest={"url": PR})
    listing = list_threads(Caller())
    assert listing["threads"][0] == {
        "id": "new",
        "title": "Red title",
        "project": "widgets",
        "branch": "main",
        "state": "question",
        "pullRequests": [PR],
    }
    assert (len(listing["threads"]), listing["moreThreads"]) == (30, 670)


@pytest.mark.parametrize("mark", ["T3CODE_THREAD_ID", "T3_MCP_BEARER_TOKEN", "T3POLL_BASE_DIR"])
def test_variable_shows_that_t3_is_calling(monkeypatch, mark):
    monkeypatch.setenv(mark, "")
    assert not T3Thread.is_calling(Caller())
    monkeypatch.setenv(mark, "set")
    assert T3Thread.is_calling(Caller())


def test_ancestor_shows_that_t3_is_calling(tmp_path):
    ask = "from t3poll.t3.processes import host; import os; print(host(os.environ).pid)"
    asker = [sys.executable, "-c", ask]
    run = f"import os, subprocess; print(os.getpid(), flush=True); subprocess.call({asker})"
    server = [stand_in("app", run), "--require", "cache.cjs", tmp_path / "apps/server/dist/bin.mjs"]
    pid, seen = subprocess.check_output(server).split()
    assert seen == pid
