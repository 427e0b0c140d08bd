"""The rows of the sessions' histories have the shapes that the real CLIs write."""

import time

import pytest

from t3poll.destinations import registry
from t3poll.destinations.protocol import Doing
from t3poll.support import clock
from tests.destinations.agent.sessions import Claude, Codex, append, behave, ended, go, send, wake
from tests.waiting import until

RESET = 1_900_000_000


def said(role, text, at=0, **fields):
    content = text if role == "user" else [{"type": "text", "text": text}]
    return {"type": role, "timestamp": clock.iso(at), "message": {"content": content}, **fields}


def test_resumed_turn_is_followed_until_someone_else_has_had_one():
    session = Claude()
    destination = registry.reach(session.bind())
    behave("slow", "deny")
    send(destination.address)
    assert destination.activity().doing is Doing.WORKING
    go()
    ended()
    assert destination.activity().denied == [{"tool": "Bash", "detail": "git push"}]
    append(session.transcript, said("assistant", "Pushed.", time.time() + 60))
    assert (destination.activity().denied, destination.conversation().last_words) == ((), "Pushed.")


def test_turn_that_failed_may_be_tried_again_and_one_that_was_stopped_is_left(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    destination = registry.reach(Claude().bind())
    behave("fail")
    send(destination.address)
    ended()
    activity = destination.activity()
    assert (activity.doing, activity.may_retry, "usage limit" in activity.reason) == (
        Doing.FAILED,
        True,
        True,
    )

    behave("slow")
    send(destination.address, wake(2, "[t3poll] https://github.com/acme/widgets/pull/1"))
    destination.interrupt("https://github.com/acme/widgets/pull/1")
    until(lambda: destination.activity().doing is not Doing.WORKING)
    assert destination.activity().doing is Doing.IDLE


@pytest.mark.parametrize(
    ("status", "doing"), [("busy", Doing.WORKING), ("waiting", Doing.ASKING), ("idle", Doing.IDLE)]
)
def test_open_claude_shows_what_it_does(inbox, status, doing):
    session = Claude()
    session.open(inbox.path, status)
    assert registry.reach(session.bind()).activity().doing is doing


def test_claudes_transcript_tells_its_limit_its_words_and_its_user():
    session = Claude()
    limit = {"isApiErrorMessage": True, "quotaLimits": {"status": "rejected", "resetsAt": RESET}}
    append(
        session.transcript,
        said("user", "Fix it.", 1000),
        said("assistant", "Pushed with ghp_" + "a" * 36),
        said("user", "[t3poll] CI failed\n\n(t3poll wake 1)", 2000),
        said("user", "<task-notification>", 3000),
        said("assistant", "A subagent's.", isSidechain=True),
        said("assistant", "You've hit your 5-hour limit", **limit),
    )
    destination = registry.reach(session.bind())
    activity = destination.activity()
    assert (activity.reason, activity.resets_at) == ("You've hit your 5-hour limit", RESET)
    assert destination.conversation() == ("Pushed with [hidden]", 1000)


def test_codexs_rollout_tells_the_same():
    def message(text, at):
        item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        return {"timestamp": clock.iso(at), "payload": {"type": "item_completed", "item": item}}

    session, end = Codex(), {"type": "task_complete", "turn_id": "t"}
    limits = {"primary": {"used_percent": 100.0, "resets_at": RESET}, "secondary": {"resets_at": RESET * 2}}
    append(
        session.rollout,
        message("Fix it.", 1000),
        {"payload": end | {"last_agent_message": "Pushed."}},
        message("[t3poll] CI failed\n\n(t3poll wake 1)", 2000),
        {"payload": {"type": "token_count", "rate_limits": limits}},
        {"payload": end | {"last_agent_message": None, "error": {"message": "You've hit your usage limit."}}},
    )
    destination = registry.reach(session.bind())
    activity = destination.activity()
    assert (activity.reason, activity.resets_at) == ("You've hit your usage limit.", RESET)
    assert destination.conversation() == ("Pushed.", 1000)
