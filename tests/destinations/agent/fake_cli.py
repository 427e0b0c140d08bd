"""Stands in for each CLI: it logs its call, stores the prompt where the real one does, and answers.

`~/behaviour` may hold words that change it: `refuse`, `stall` (before it stores the prompt), `slow` (after),
`fail`, `deny`, `ask`, `sandboxed` and `chatty`.
A `stall` or `slow` lasts until `~/go` exists. `~/listed` is what it answers when asked for its sessions.
"""

import json
import os
import sys
import time
from pathlib import Path

home, arguments = Path(os.environ["HOME"]), sys.argv[1:]
provider = Path(sys.argv[0]).name.removesuffix("-agent")
behaviour = (home / "behaviour").read_text().split() if (home / "behaviour").exists() else []
requests = []
QUEUE = ".codex/queue_1.sqlite"


def append(path, row):
    with path.open("a") as file:
        file.write(json.dumps(row) + "\n")


def execute(database, sql, *values):
    import sqlite3

    with sqlite3.connect(home / database) as connection:
        return connection.execute(sql, values).fetchall()


def say(**line):
    print(json.dumps(line), flush=True)


def wait_if(word):
    deadline = time.monotonic() + 30
    while word in behaviour and not (home / "go").exists() and time.monotonic() < deadline:
        time.sleep(0.01)


def store(prompt, session):
    """`calls` gets all that came with the prompt."""
    call = {"argv": arguments, "cwd": str(Path.cwd()), "env": dict(os.environ), "pid": os.getpid()}
    append(home / "calls", call | {"prompt": prompt, "requests": requests})
    if "refuse" in behaviour:
        sys.exit("Error: cannot open the session")
    if arguments[:1] == ["queue"]:
        execute(QUEUE, "insert into queued_items values ('q', ?, ?)", session, prompt)
        return
    if provider in ("claude", "cursor"):
        say(type="system", subtype="init", session_id=session)
    wait_if("stall")
    if provider == "claude":
        append(next(home.glob(f".claude/projects/*/{session}.jsonl")), {"type": "user", "message": prompt})
    elif provider == "codex":
        append(rollout(session), {"payload": {"said": prompt}})
        say(method="item/completed", params={"threadId": session, "item": {"type": "userMessage"}})
    elif provider == "opencode":
        row = (session, 0, json.dumps({"text": prompt}))
        execute(".local/share/opencode/opencode.db", "insert into part values (?, ?, ?)", *row)
    wait_if("slow")
    if "fail" in behaviour:
        sys.exit(f"Error: usage limit reached for {os.environ['ANTHROPIC_API_KEY']}")


def rollout(thread):
    return next(home.glob(f".codex/sessions/*/*/*/*{thread}.jsonl"))


def answer_as_codex(method, thread, given):
    rows = [json.loads(line)["payload"] for line in rollout(thread).read_text().splitlines()]
    if method == "turn/start":
        store(given["input"][0]["text"], thread)
        if "sandboxed" in behaviour:
            call = {"name": "exec_command", "call_id": "c", "arguments": '{"cmd": "git commit"}'}
            append(rollout(thread), {"payload": {"type": "function_call", **call}})
            output = {
                "call_id": "c",
                "output": "Process exited with code 128\nOutput:\nRead-only file system",
            }
            append(rollout(thread), {"payload": {"type": "function_call_output", **output}})
        say(method="turn/completed", params={"threadId": thread, "turn": {"status": "completed"}})
    elif method == "thread/queue/delete" and "refuse" not in behaviour:
        execute(QUEUE, "delete from queued_items where id = ?", given["queuedSubmissionId"])
    elif method == "thread/queue/list":
        queued = execute(QUEUE, "select id, payload_json from queued_items")
        return {"data": [{"id": item, "input": [{"text": text}]} for item, text in queued]}
    elif method == "thread/turns/list":  # One a page.
        said, at = [row["said"] for row in reversed(rows) if "said" in row], int(given.get("cursor", 0))
        turns = [
            {"items": [{"type": "userMessage", "content": [{"text": text}]}]} for text in said[at : at + 1]
        ]
        return {"data": turns, "nextCursor": str(at + 1) if said[at + 1 :] else None}
    found = {"id": thread, "cwd": rows[0]["thread_settings"]["cwd"], "path": str(rollout(thread))}
    return {"thread": found, "sandbox": {"type": "workspaceWrite"}}


def answer_over_acp(method, given):
    if method == "session/prompt":
        store(given["prompt"][0]["text"], given["sessionId"])
    listed = home / "listed"
    return {
        "agentCapabilities": {"loadSession": True, "sessionCapabilities": {"list": {}}},
        "sessions": json.loads(listed.read_text()) if listed.exists() else [],
        "sessionId": "00000000-0000-4000-8000-000000000002",
        "modes": {"availableModes": [{"id": "careful"}, {"id": "bold"}]},
        "configOptions": [{"id": "allow_all", "currentValue": "on"}],
    }


def serve():
    for request in map(json.loads, sys.stdin):
        method, given = request["method"], request.get("params", {})
        requests.append([method, given])
        if provider != "codex":
            say(id=request["id"], result=answer_over_acp(method, given))
        elif "id" in request:
            say(
                id=request["id"],
                result=given.get("threadId") and answer_as_codex(method, given["threadId"], given),
            )


def stream():
    prompt = json.loads(input())["message"]["content"] if provider == "claude" else sys.stdin.read()
    store(prompt, arguments[-1])
    if "deny" in behaviour or "ask" in behaviour:
        command = os.environ.get("COMMAND", "git push")
        use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}
        say(type="assistant", message={"content": [use]})
        if "ask" in behaviour:
            request = {
                "subtype": "can_use_tool",
                "tool_name": "Bash",
                "tool_use_id": "t",
                "input": use["input"],
            }
            say(type="control_request", request_id="r", request=request)
            assert json.loads(input())["response"]["response"]["behavior"] == "deny"
        else:
            say(type="system", subtype="permission_denied", tool_use_id="t")
        say(type="user", message={"content": [{"type": "tool_result", "tool_use_id": "t", "is_error": True}]})
    for _ in range(300 if "chatty" in behaviour else 0):
        say(type="assistant", message={"content": [{"type": "text", "text": "x" * 10_000}]})
        print("y" * 1000, file=sys.stderr)
    say(type="result")


if arguments[:1] == ["agents"]:
    sys.exit(print((home / "listed").read_text()) if (home / "listed").exists() else "error: unknown command")
elif arguments[:1] == ["queue"]:
    store(arguments[3], arguments[2])
elif provider in ("claude", "cursor"):
    stream()
else:
    serve()
