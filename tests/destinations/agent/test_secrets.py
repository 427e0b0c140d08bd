"""What a wake's turn leaves in `list`, `log` and its own files."""

import json
from dataclasses import replace

import pytest

from t3poll.destinations.agent import turns
from t3poll.service.list import list_watches
from t3poll.support import clock
from tests.agents.support import fake
from tests.destinations.agent.sessions import Claude, behave, ended, send, wake

OWN_TOKEN = "4f1c9e7a2b8d4f1c9e7a2b8d4f1c9e7a2b8d0a5e"  # As an Enterprise Server's, it has no telling shape.
SHAPED = "ghp_" + "Zq8" * 12


def kept():
    return json.dumps(ended()) + "".join(path.read_text() for path in turns.folder("c1").glob("*.*"))


def answer_of(source):
    address = Claude().bind()
    fake(f"prompt(); begin(sys.argv[-1])\n{source}\ndone()")
    send(address)
    ended()
    return "".join(event.get("text", "") for event in turns.events("c1")[0])


@pytest.mark.parametrize("padding", [0, 150], ids=["whole", "cut short"])
def test_denied_command_is_shown_without_its_secrets(padding, monkeypatch):
    behave("ask")
    monkeypatch.setenv(
        "COMMAND", f"git push {'x' * padding} -c token={OWN_TOKEN} https://me:hunter-two@host/a {SHAPED}"
    )
    send(Claude().bind(), replace(wake(), secrets=lambda: [OWN_TOKEN]))
    assert ended()["denied"][0]["detail"].startswith("git push")
    assert not [secret for secret in (OWN_TOKEN[:10], "hunter", SHAPED[:10]) if secret in kept()]


def test_variables_that_are_secrets_are_hidden_and_ordinary_words_are_not(monkeypatch):
    monkeypatch.setenv("GITHUB_PAT", "9d8c7b6a5f4e")
    monkeypatch.setenv("DATABASE_URL", 'postgres://app:s3cret"pw@db/app')
    monkeypatch.setenv("SORT_KEY", "created_at")
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    said = answer_of('text("ORDER BY {SORT_KEY} with {GITHUB_PAT} at {DATABASE_URL}".format(**os.environ))')
    assert said == "ORDER BY created_at with [hidden] at postgres://app:[hidden]@db/app"


def test_token_that_is_streamed_in_pieces_is_hidden():
    delta = 'say(type="stream_event", event={"delta": {"type": "text_delta", "text": piece}})'
    assert answer_of(f"for piece in 'Use {SHAPED} now': {delta}") == "Use [hidden] now"


def test_no_more_tool_output_is_kept_than_is_shown():
    answer_of("""
for failed in (False, True):
    result = dict(type="tool_result", tool_use_id="t", is_error=failed, content="1\\n2\\n3\\n\\n4")
    say(type="user", message={"content": [result]})""")
    assert [event["output"] for event in turns.events("c1")[0] if "output" in event] == ["", "2\n3\n4"]


def test_old_turns_go_though_no_consumer_runs(monkeypatch):
    send(Claude().bind())
    ended()
    list_watches()
    assert turns.folder("c1").exists()
    later = clock.now() + 8 * 24 * 3600
    monkeypatch.setattr(clock, "now", lambda: later)
    list_watches()
    assert not turns.folder("c1").exists()
