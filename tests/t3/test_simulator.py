"""The simulator answers as the real servers did."""

import json

import pytest
from websockets.sync.client import connect

from t3poll.t3.wire import web
from tests.t3.support import recording

on_both = pytest.mark.parametrize("protocol", [1, 2])

# These differ from run to run, or are prose.
VARYING = ("sequence", "traceId", "message", "detail")


def essence(answer):
    if isinstance(answer, list):
        return [essence(each) for each in answer]
    if not isinstance(answer, dict):
        return answer
    if "name" in answer:
        return answer["name"]
    return {key: type(value) if key in VARYING else essence(value) for key, value in answer.items()}


def is_shaped_like(ours, theirs):
    """Each of our fields is one of theirs, of the same type or null."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return all(key in theirs and is_shaped_like(value, theirs[key]) for key, value in ours.items())
    return ours is None or theirs is None or type(ours) is type(theirs)


def ask(simulator, request, token=None):
    headers = {"Authorization": f"Bearer {token or simulator.token}"}
    if "_tag" in request:
        url = f"ws://127.0.0.1:{simulator.port}/ws?orchestrationProtocol=2"
        with connect(url, additional_headers=headers, proxy=None) as socket:
            socket.send(json.dumps(request))
            return json.loads(socket.recv(10))
    headers = request["headers"] | headers if "Authorization" in request["headers"] else {}
    reply = web().fetch(
        request["method"], simulator.url + request["path"], headers=headers, json=request["body"]
    )
    kind = reply.headers.get("Content-Type")
    body = json.loads(reply.body) if kind == "application/json" else reply.body.decode()
    return {"status": reply.status, "contentType": kind, "body": body}


def replay(simulator, name, token=None):
    recorded = recording(simulator.protocol, name)
    answer = ask(simulator, recorded["request"], token)
    assert essence(answer) == essence(recorded["response"]), name
    return answer.get("body") or answer.get("exit")


def command_in(simulator, name):
    request = recording(simulator.protocol, name)["request"]
    return request.get("body") or request["payload"]


def add_thread_of(simulator, name, state="idle"):
    return simulator.add_thread(command_in(simulator, name)["threadId"], state)


@on_both
def test_accepted_id_gives_its_first_receipt_for_ever(simulator):
    thread = add_thread_of(simulator, "dispatch-ok")
    first = replay(simulator, "dispatch-ok")
    simulator.move()
    assert (
        replay(simulator, "dispatch-duplicate") == replay(simulator, "dispatch-same-id-other-text") == first
    )
    assert simulator.messages(thread) == ["[t3poll] PR #1 changed"]


@on_both
def test_rejected_id_stays_rejected_once_the_cause_is_gone(simulator):
    replay(simulator, "dispatch-unknown-thread")
    thread = add_thread_of(simulator, "dispatch-unknown-thread")
    replay(simulator, "dispatch-rejected-id-retried")
    assert simulator.messages(thread) == []
    replay(simulator, "dispatch-rejected-new-id")
    assert len(simulator.messages(thread)) == 1


@on_both
def test_archived_thread_accepts_a_message(simulator):
    add_thread_of(simulator, "dispatch-to-archived", "archived")
    replay(simulator, "dispatch-to-archived")


def test_protocol_1_refusals(simulator):
    add_thread_of(simulator, "dispatch-ok")
    add_thread_of(simulator, "dispatch-same-id-other-thread")
    archived = recording(1, "thread-detail-archived")["request"]["path"].split("/")[-1].partition("?")[0]
    simulator.add_thread(archived, "archived")
    replay(simulator, "dispatch-ok")
    replay(simulator, "dispatch-bad-token", token="wrong")
    for name in ("dispatch-same-id-other-thread", "dispatch-malformed", "thread-detail-archived"):
        replay(simulator, name)
    for name in ("shell-no-token", "unknown-post-path"):
        replay(simulator, name)
    page = ask(simulator, recording(1, "unknown-get-path")["request"])
    assert page["status"] == 200 and page["body"].startswith("<!doctype html>")


@pytest.mark.parametrize("protocol", [2])
def test_protocol_2_steers_and_refusals(simulator):
    add_thread_of(simulator, "dispatch-steer", "running")
    add_thread_of(simulator, "dispatch-steer-finished-run")
    for name in ("dispatch-steer", "dispatch-steer-finished-run", "dispatch-malformed", "ws-unknown-method"):
        replay(simulator, name)
    for name in ("http-dispatch-gone", "thread-detail-unknown"):
        replay(simulator, name)


@pytest.mark.parametrize(
    ("protocol", "title", "state"),
    [
        *[(protocol, "completed", "idle") for protocol in (1, 2)],
        *[(protocol, "running", "running") for protocol in (1, 2)],
        *[(protocol, "failed", "error") for protocol in (1, 2)],
        (1, "approval", "approval"),
        (1, "question", "question"),
    ],
)
def test_shell_entry_is_like_the_recorded_one(simulator, protocol, title, state):
    def signs(entry):
        flags = [entry.get(key) for key in ("status", "hasPendingApprovals", "hasPendingUserInput")]
        turn = entry.get("session", {}).get("status"), entry.get("latestTurn", {}).get("state")
        return flags, turn, bool(entry.get("activeRunId"))

    recorded = recording(protocol, "shell-states")
    simulator.add_thread(state=state)
    shell = ask(simulator, recorded["request"])["body"]
    theirs = next(each for each in recorded["response"]["body"]["threads"] if each["title"] == title)
    assert is_shaped_like(shell, recorded["response"]["body"])
    assert is_shaped_like(shell["threads"][0], theirs)
    assert signs(shell["threads"][0]) == signs(theirs)
