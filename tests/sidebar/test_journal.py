import pytest

from t3poll.sidebar.journal import Journal, Note
from t3poll.sidebar.transcript import Transcript
from t3poll.sidebar.workspace import Workspace
from t3poll.support.errors import T3pollError

FIRST_VERSION = """
{"type": "user", "text": "hi", "provider": "claude"}
{"type": "session", "session_id": "s1"}
{"type": "reasoning", "text": "Hm."}
{"type": "tool-start", "id": "t", "name": "Bash", "detail": "ls", "input": {"command": "ls"}}
{"type": "tool-end", "id": "t", "status": "denied", "output": "No."}
{"type": "text", "text": "Done."}
{"type": "done", "usage": null, "cost": {"usd": 0.5, "covers": "session"}}
{"type": "mode", "mode": "default", "permissions": ["default"]}
{"type": "note", "text": "Watching."}
{"type": "wake", "command_id": "c1", "text": "CI failed"}
{"type": "error", "message": "It failed.", "cause": "failed"}"""


def test_chat_of_the_first_version_opens_whole_and_goes_on(tmp_path):
    (path := tmp_path / "chat.jsonl").write_text(FIRST_VERSION)
    Transcript(Journal(path), Workspace(tmp_path)).add(Note("Later."))
    chat = Transcript(Journal(path), Workspace(tmp_path))
    kinds = [row.get("status", row["kind"]) for row in chat.rows(only_changed=False)]
    assert kinds == ["user", "reasoning", "denied", "text", "note", "wake", "error", "note"]
    assert (chat.session, chat.last_mode.mode, chat.wakes, chat.footer()) == (
        "s1",
        "default",
        {"c1"},
        "$0.50",
    )


def test_chat_of_a_newer_version_is_refused_instead_of_shown_in_part(tmp_path):
    (path := tmp_path / "chat.jsonl").write_text(FIRST_VERSION + '\n{"format": 99, "type": "approval"}')
    with pytest.raises(T3pollError, match="A newer t3poll stored this chat"):
        Transcript(Journal(path), Workspace(tmp_path))
