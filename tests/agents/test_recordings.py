"""Each recorded stream, replayed through the runner with its stderr and exit code."""

import json
import shlex

import pytest

from t3poll.agents.events import Cost, Done, Usage
from t3poll.support.errors import T3pollError
from tests.agents.support import RECORDINGS, THREAD, install, outline, turn

HELLO = ["session", "text: Hello from the model.", "done"]
THOUGHT = ["session", "reasoning: Let me think.", *HELLO[1:]]


def tool(name, status):
    return ["session", f"tool-start: {name}", f"tool-end: {status}", "text: Done.", "done"]


# A list is the whole turn. Text is part of the error with which the turn ends.
EXPECTED = {
    "claude": {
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
        "edit-denied": tool("edit", "denied"),
        "edit": tool("edit", "ok"),
        "error-400": "scripted 400",
        "error-401": "Run `codex login`",
        "error-429": "429 Too Many Requests",
        "error-500": "high demand",
        "error-retry": "stream disconnected",
        "mcp-denied": tool("t3poll.watch", "denied"),
        "mcp-fail": tool("t3poll.watch", "failed"),
        "mcp": tool("t3poll.watch", "ok"),
        "not-a-git-repo": "Not inside a trusted directory",
        "reasoning": THOUGHT,
        "resume-not-uuid": f"not {THREAD}",
        "resume-remote": HELLO,
        "resume-unknown": "no rollout found",
        "resume-while-open": "done: Error: thread/resume: thread/resume failed",
        "resume-with-queued": HELLO,
        "resume": HELLO,
        "shell-denied": ["session", "text: Done.", "done"],  # Codex shows no trace of the command.
        "shell-fail": tool("shell", "failed"),
        "shell-ok": tool("shell", "ok"),
        "sigterm": "exited with code 1 before the turn was done.",
        "text": HELLO,
        "unreachable": "exited with code 1 before the turn was done.",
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
        "attach": HELLO,
        "edit": tool("write", "ok"),
        "error-400": "scripted 400",
        "error-401": "Run `opencode auth login`",
        "error-429": "scripted 429",
        "mcp-fail": tool("t3poll_watch", "failed"),
        "mcp": tool("t3poll_watch", "ok"),
        "plain-error-401": "Error: scripted 401",  # Plain mode names no session, so it is never a success.
        "plain-reasoning": "exited with code 0",
        "plain-shell-ok": "exited with code 0",
        "plain-text": "exited with code 0",
        "reasoning-hidden": HELLO,
        "reasoning": THOUGHT,
        "resume-unknown": "Session not found",
        "resume-while-open": HELLO,
        "resume": HELLO,
        "shell-denied": ["session", "tool-start: bash", "tool-end: denied", "done"],
        "shell-fail": tool("bash", "failed"),
        "shell-ok": tool("bash", "ok"),
        "text": HELLO,
    },
}

STREAMS = sorted(path for path in RECORDINGS.glob("*/*") if path.suffix in (".jsonl", ".txt"))


def replay(stream, **options):
    provider = stream.parent.name
    run = json.loads((stream.parent / "index.json").read_text()).get("runs", {}).get(stream.name, {})
    stdout, stderr = shlex.quote(stream.read_text()), shlex.quote(run.get("stderr", ""))
    script = f"printf %s {stdout}; printf %s {stderr} >&2; exit {run.get('exit_code', 0)}"
    install(provider, script, interpreter="/bin/sh")
    argv = run.get("argv", [])
    session = next(
        (argv[at + 1] for at, word in enumerate(argv) if word.strip("-") in ("resume", "session")), None
    )
    if provider == "codex":
        session = THREAD if session == "nope" else session  # Any thread but the one that it starts.
        options["mode"] = "workspace-write" if "workspace-write" in argv else "read-only"
    return list(turn(provider, session=session, **options).events())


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
        ("codex/resume", "session", (20, 10), None),
        ("opencode/shell-ok", "turn", (20, 10), Cost(usd=0)),
        ("cursor/synthetic-partial", "turn", (10, 5), None),
    ],
)
def test_done_says_what_its_figures_cover(stream, covers, tokens, cost):
    usage = Usage(input_tokens=tokens[0], cached_tokens=0, output_tokens=tokens[1], covers=covers)
    assert replay(RECORDINGS / f"{stream}.jsonl")[-1] == Done(usage=usage, cost=cost)


@pytest.mark.parametrize(
    "stream", ["claude/shell-ok", "codex/shell-ok", "opencode/shell-ok", "cursor/synthetic-tools"]
)
def test_tool_events_pair_up_and_carry_command_and_output(stream):
    start, end, *_ = (
        event for event in replay(RECORDINGS / f"{stream}.jsonl") if event.type.startswith("tool")
    )
    assert start.id == end.id
    assert "echo hi" in start.detail
    assert end.output.strip() == "hi"


def test_codex_warnings_are_kept_for_debugging():
    seen = []
    replay(RECORDINGS / "codex/unreachable.jsonl", on_debug=lambda *line: seen.append(line))
    assert any(source == "unparsed" and "Reconnecting" in line for source, line in seen)


def test_codex_is_never_asked_to_resume_what_is_no_uuid():
    install("codex", "")
    with pytest.raises(T3pollError, match="not a session id of Codex"):
        turn("codex", session="nope")
