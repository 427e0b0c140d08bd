from pathlib import Path

import pytest

from t3poll.agents.runner import NOBODY_TO_ASK
from tests.agents.support import fake, outline, turn

DENIED = ["session", "tool-start: Bash", "approval: Bash", "tool-end: denied"]

ACP_REQUEST = """
for result in ({}, {"sessionId": "00000000-0000-4000-8000-000000000002"}, {}):
    say(id=json.loads(input())["id"], result=result)
prompt = json.loads(input())
request = {"toolCall": {"toolCallId": "t", **TOOL}, "options": OPTIONS}
say(id="r", method="session/request_permission", params=request)
echo = {"sessionUpdate": "agent_message_chunk", "content": {"text": input()}}
say(method="session/update", params={"update": echo})
say(id=prompt["id"], result={"stopReason": "end_turn"})
"""


def up_to_approval(events):
    return next(event for event in events if event.type == "approval")


def over_acp(tool, kinds=("allow_always", "allow_once", "reject_once")):
    """Gives whether the user was asked, and what the agent got for their yes."""
    options = [{"optionId": kind, "kind": kind} for kind in kinds]
    fake(f"TOOL, OPTIONS = {tool!r}, {options!r}{ACP_REQUEST}", "qwen")
    run, was_asked = turn("qwen", attended=True), False
    for event in run.events():
        if event.type == "approval":
            was_asked = True
            run.answer(event.id, allow=True)
        elif event.type == "text":
            answer = event.text
    return was_asked, answer


def test_with_nobody_to_ask_it_is_denied_and_the_turn_goes_on():
    fake('prompt(); begin(); use(command="make"); done()')
    events = list(turn().events())
    assert outline(events) == [*DENIED, "text: <deny>", "done"]
    assert events[3].output == NOBODY_TO_ASK


def test_stop_denies_what_is_pending_even_beside_a_yes():
    fake('prompt(); begin(); use(command="make"); open("ran", "w")')
    run = turn(attended=True)
    events = run.events()
    run.answer(up_to_approval(events).id, allow=True)
    run.cancel()
    assert outline(events) == ["tool-end: denied", "error"] and not Path("ran").exists()


def test_crash_denies_what_is_pending():
    fake('begin(); input = lambda: sys.exit("Error: out of memory"); use(command="make")')
    assert outline(turn(attended=True).events()) == [*DENIED, "error"]


def test_claudes_edit_is_a_diff_of_the_file_as_it_is():
    path = Path("a.py").absolute()
    path.write_text("a = 1\nb = 2\nc = 1\n")
    fake(f'prompt(); use("Edit", file_path={str(path)!r}, old_string="1", new_string="3", replace_all=True)')
    diff = up_to_approval(list(turn().events())).diff
    assert diff.splitlines()[3:] == ["-a = 1", "+a = 3", " b = 2", "-c = 1", "+c = 3"]


def test_answer_for_the_chat_covers_no_wider_call():
    fake("""
prompt()
use(command="make"); use(command="make", description="Build it")
use(command="make", dangerouslyDisableSandbox=True); use(command="make install")
use("mcp__ssh__run", command="make", host="a"); use("mcp__ssh__run", command="make", host="b")""")
    first, same, *others = (event.scope for event in turn().events() if event.type == "approval")
    assert first == same and len({first, *others}) == 5


@pytest.mark.parametrize(
    ("tool", "asks"),
    [
        ({"title": "t3poll_watch", "kind": "other"}, False),
        ({"title": "t3poll_watch", "kind": "execute", "rawInput": {"command": "make"}}, True),
        ({"title": "t3poll_watch_more", "kind": "other"}, True),
    ],
)
def test_only_t3polls_own_tools_are_allowed_unasked(tool, asks):
    was_asked, answer = over_acp(tool)
    assert was_asked == asks and '"optionId": "allow_once"' in answer


def test_request_that_cannot_be_read_is_declined_and_not_left_waiting():
    was_asked, answer = over_acp({"title": "bash", "content": 5})
    assert not was_asked and '"error"' in answer


def test_acp_tools_with_the_same_input_are_told_apart_by_their_titles():
    scopes = set()
    for title in ("Read the mail", "Delete the mail"):
        fake(f"TOOL, OPTIONS = dict(title={title!r}, kind='other', rawInput={{}}), []{ACP_REQUEST}", "qwen")
        scopes.add(up_to_approval(list(turn("qwen").events())).scope)
    assert len(scopes) == 2


def test_yes_is_never_passed_on_as_always():
    assert '"cancelled"' in over_acp({"title": "bash"}, ["allow_always", "reject_once"])[1]


def test_claudes_finished_edit_says_what_it_changed():
    fake("""
hunk = dict(oldStart=7, oldLines=1, newStart=7, newLines=1, lines=["-a = 1", "+a = 2"])
edit = dict(filePath="a.py", structuredPatch=[hunk])
result = dict(type="tool_result", tool_use_id="t", content="Updated.")
say(type="user", message={"content": [result]}, tool_use_result=edit)""")
    end = next(event for event in turn().events() if event.type == "tool-end")
    assert (end.status, end.diff) == ("ok", "--- a.py\n+++ a.py\n@@ -7,1 +7,1 @@\n-a = 1\n+a = 2")


@pytest.mark.parametrize(
    ("tool", "answer"),
    [
        ({"kind": "execute", "rawInput": {"command": "git push"}}, "allow_once"),
        ({"kind": "edit", "content": [{"type": "diff", "path": "a.py", "newText": "a"}]}, "allow_once"),
        ({"kind": "edit", "content": [{"type": "diff", "path": "../a.py", "newText": "a"}]}, "reject_once"),
        ({"kind": "fetch", "title": "Fetch a page"}, "reject_once"),
    ],
)
def test_unattended_turn_may_run_commands_and_edit_its_folder(tool, answer):
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    fake(f"TOOL, OPTIONS = {tool!r}, {options!r}{ACP_REQUEST}", "qwen")
    assert answer in next(
        event.text for event in turn("qwen", unattended=True).events() if event.type == "text"
    )
