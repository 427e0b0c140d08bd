"""Each recorded stream, replayed through the runner with its stderr and exit code.

A line `{">": …}` is where the CLI waited for one of t3poll's, and names it.
"""

import json
import os
import re
from pathlib import Path

import pytest

from t3poll.agents.adapter import edit_in
from t3poll.agents.events import Cost, Done, Usage
from t3poll.agents.registry import adapter_for
from t3poll.support.errors import T3pollError
from tests.agents.support import RECORDINGS, THREAD, install, outline, turn

HELLO = ["session", "text: Hello from the model.", "done"]
THOUGHT = ["session", "reasoning: Let me think.", *HELLO[1:]]


def tool(name, status):
    return ["session", f"tool-start: {name}", f"tool-end: {status}", "text: Done.", "done"]


def approvals(edit, shell, own_tool):
    """An edit, two commands that are allowed, a tool of t3poll's, and a command that is refused."""
    calls = [(edit, "ok"), (shell, "ok"), (shell, "failed"), (own_tool, "ok"), (shell, "denied")]
    return [
        word
        for name, status in calls
        for word in (
            f"tool-start: {name}",
            *[f"approval: {name}"] * (name != own_tool),
            f"tool-end: {status}",
        )
    ]


# A list is the whole turn. Text is part of the error with which the turn ends.
EXPECTED = {
    "claude": {
        "approvals": [*THOUGHT[:2], *approvals("Write", "Bash", "mcp__t3poll__list"), "text: Done.", "done"],
        "edit-denied": tool("Write", "denied"),
        "edit": tool("Write", "ok"),
        "error-400": "scripted 400",
        "error-401": "scripted 401. Run `claude` to sign in.",
        "error-429": "429",
        "error-500": "500",
        "mcp-denied": tool("mcp__t3poll__watch", "denied"),
        "mcp-fail": tool("mcp__t3poll__watch", "failed"),
        "mcp": tool("mcp__t3poll__watch", "ok"),
        "not-logged-in": "Not logged in",
        "partial-reasoning": THOUGHT,
        "partial-shell-ok": tool("Bash", "ok"),
        "reasoning": THOUGHT,
        "resume-not-uuid": "is not a UUID",
        "resume-unknown": "No conversation found",
        "resume-while-open": HELLO,
        "resume": HELLO,
        "shell-denied": tool("Bash", "denied"),
        "shell-fail": tool("Bash", "failed"),
        "shell-ok": tool("Bash", "ok"),
        "sigterm": "exited with code 143 before the turn was done.",
        "text": HELLO,
    },
    "codex": {
        "approvals": [*THOUGHT[:2], *approvals("edit", "shell", "t3poll.list"), "text: Done.", "done"],
        "error-400": "scripted 400",
        "error-401": "Run `codex login`",
        "resume-unknown": "no rollout found",
        "resume": HELLO,
    },
    "copilot": {
        "approvals": [*THOUGHT[:2], *approvals("edit", "execute", "t3poll-list"), "done"],
        "error-400": ["session", "text: Error: 400 scripted 400", "error"],
        "resume-unknown": "not found",
        "resume": HELLO,
    },
    "cursor": {
        "synthetic-partial": ["session", "text: Checking.", *tool("shell", "ok")[1:]],
        "synthetic-reasoning": [*THOUGHT[:2], "text: Hello.", "done"],
        "synthetic-tools": [
            *("session", "text: Checking."),
            *tool("shell", "ok")[1:3],
            *tool("shell", "failed")[1:3],
            *("tool-start: shell", "tool-end: denied"),
            *tool("edit", "ok")[1:3],
            *tool("t3poll.watch", "ok")[1:],
        ],
    },
    "opencode": {
        "approvals": [*THOUGHT[:2], *approvals("write", "bash", "t3poll_list"), "done"],
        "error-400": "scripted 400",
        "resume-unknown": "OpenCode service failure",
        "resume": HELLO,
    },
    "qwen": {
        "approvals": [
            *THOUGHT[:2],
            *approvals("write_file", "run_shell_command", "mcp__t3poll__list"),
            "done",
        ],
        "error-400": "scripted 400",
        "resume-unknown": "not found",
        "resume": HELLO,
    },
}

STREAMS = sorted(path for path in RECORDINGS.glob("*/*") if path.suffix == ".jsonl")


def in_this_folder(recorded):
    def here(found):
        return json.dumps(str(Path.cwd()) + found[1].replace("/", os.sep))[1:-1]

    return re.sub("/home/user/project(/?)", here, recorded)


def replay(stream, **options):
    """Refuses the command that has that word in it, and allows the rest. `heard` gets t3poll's lines."""
    provider, index, recorded = stream.parent.name, stream.parent / "index.json", stream.read_text()
    run = json.loads(index.read_text()).get("runs", {}).get(stream.name, {}) if index.exists() else {}
    steps = [
        "heard.write(sys.stdin.readline()); heard.flush()"
        if line.startswith('{">"')
        else f"print({line!a}, flush=True)"
        for line in in_this_folder(recorded).splitlines()
    ]
    steps += [f"sys.stderr.write({run.get('stderr', '')!a})", f"sys.exit({run.get('exit_code', 0)})"]
    install(provider, "\n".join(["import sys; heard = open('heard', 'a')", *steps]))
    session = None
    if "--resume" in (argv := run.get("argv", [])):
        session = argv[argv.index("--resume") + 1]
    elif stream.stem.startswith("resume"):
        named = re.search(r'"(?:sessionId|threadId)":"([^"]+)', recorded)
        session = named[1] if named else THREAD
    mode = adapter_for(provider).asking_mode
    running, events = turn(provider, session=session, mode=mode, attended=True, **options), []
    for event in running.events():
        events.append(event)
        if event.type == "approval":
            running.answer(event.id, allow="refused" not in (event.command or ""))
    return events


@pytest.mark.parametrize("stream", STREAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recorded_stream_gives_its_events(stream):
    expected = EXPECTED[stream.parent.name][stream.stem]
    events = replay(stream)
    if isinstance(expected, list):
        assert outline(events) == expected
    else:
        assert outline(events) in (["error"], ["session", "error"])
        assert expected in events[-1].message
        assert not {"\x1b", "{", "\n"} & set(events[-1].message)


def test_every_expectation_has_its_stream():
    assert len(STREAMS) == sum(map(len, EXPECTED.values()))


@pytest.mark.parametrize(
    ("stream", "covers", "tokens", "cost"),
    [
        ("claude/shell-ok", "turn", (20, 10), Cost(usd=pytest.approx(0.00028), covers="session")),
        ("codex/resume", "session", (70, 35), None),
        ("copilot/approvals", "turn", (50, 25), None),
        ("qwen/approvals", "turn", (50, 25), None),
        ("cursor/synthetic-partial", "turn", (10, 5), None),
    ],
)
def test_done_says_what_its_figures_cover(stream, covers, tokens, cost):
    usage = Usage(input_tokens=tokens[0], cached_tokens=0, output_tokens=tokens[1], covers=covers)
    assert replay(RECORDINGS / f"{stream}.jsonl")[-1] == Done(usage=usage, cost=cost)


@pytest.mark.parametrize("stream", ["claude/shell-ok", "cursor/synthetic-tools"])
def test_tool_events_pair_up_and_carry_command_and_output(stream):
    start, end, *_ = (
        event for event in replay(RECORDINGS / f"{stream}.jsonl") if event.type.startswith("tool")
    )
    assert start.id == end.id
    assert "echo hi" in start.detail
    assert end.output.strip() == "hi"


@pytest.mark.parametrize(
    ("provider", "yes", "no"),
    [
        ("claude", '"behavior": "allow"', '"behavior": "deny"'),
        ("codex", '"decision": "accept"', '"decision": "decline"'),
        ("copilot", '"allow_once"', '"reject_once"'),
        ("opencode", '"once"', '"reject"'),
        ("qwen", '"proceed_once"', '"cancel"'),
    ],
)
def test_approval_holds_the_diff_or_the_command_and_its_answer_is_for_one_call(provider, yes, no):
    stream = RECORDINGS / provider / "approvals.jsonl"
    events = replay(stream)
    edit, command, *_ = (event for event in events if event.type == "approval")
    assert "+written" in edit.diff.splitlines() and edit.command is None
    assert edit.scope == ("files", str(Path.cwd() / f"{provider}.txt"))
    assert command.command == "touch a; echo hi"
    edits = (edit_in(event.input) for event in events if event.type == "tool-start")
    assert "+written" in next(filter(None, edits)).splitlines()
    start, end = (event for event in events if event.type.startswith("tool") and event.id == command.tool_id)
    assert start.detail == "touch a; echo hi" and "hi" in end.output

    heard = Path("heard").read_text()
    assert heard.count(no) == 1 and heard.rindex(yes) < heard.index(no)
    expected = [line[">"] for line in map(json.loads, stream.read_text().splitlines()) if ">" in line]
    assert [
        line.get("method") or line.get("type", "reply") for line in map(json.loads, heard.splitlines())
    ] == expected


def test_codex_warnings_are_kept_for_debugging():
    seen = []
    replay(RECORDINGS / "codex/resume.jsonl", on_debug=lambda *line: seen.append(line))
    assert any(source == "unparsed" and "Model metadata" in line for source, line in seen)


def test_codex_is_never_asked_to_resume_what_is_no_uuid():
    install("codex", "")
    with pytest.raises(T3pollError, match="not a session id of Codex"):
        turn("codex", session="nope")
