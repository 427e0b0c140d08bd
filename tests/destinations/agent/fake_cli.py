"""Stands in for each CLI: it logs its call, stores the prompt where the real one does, and answers.

`~/behaviour` may hold words that change it: `refuse`, `stall` (before it stores the prompt), `slow` (after),
`fail`, `deny` and `chatty`. A `stall` or `slow` lasts until `~/go` exists.
"""

import json
import os
import sys
import time
from pathlib import Path

home, arguments = Path(os.environ["HOME"]), sys.argv[1:]
provider = Path(sys.argv[0]).name.removesuffix("-agent")
behaviour = (home / "behaviour").read_text().split() if (home / "behaviour").exists() else []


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


if arguments == ["app-server"]:
    request = next(line for line in map(json.loads, sys.stdin) if line["method"] == "thread/queue/delete")
    if "refuse" not in behaviour:
        item = request["params"]["queuedSubmissionId"]
        execute(".codex/queue_1.sqlite", "delete from queued_items where id = ?", item)
    say(id=request["id"])
    sys.exit(sys.stdin.read())

prompt = sys.stdin.read()
call = {
    "argv": arguments,
    "cwd": str(Path.cwd()),
    "env": dict(os.environ),
    "prompt": prompt,
    "pid": os.getpid(),
}
append(home / "calls", call)
if "refuse" in behaviour:
    sys.exit("Error: cannot open the session")
if arguments[0] == "queue":
    execute(
        ".codex/queue_1.sqlite", "insert into queued_items values ('q', ?, ?)", arguments[2], arguments[3]
    )
    sys.exit()

session = arguments[-2 if provider == "codex" else -1]
if provider == "codex":
    say(type="thread.started", thread_id=session)
elif provider != "opencode":
    say(type="system", subtype="init", session_id=session)
wait_if("stall")

if provider == "claude":
    append(next(home.glob(f".claude/projects/*/{session}.jsonl")), {"type": "user", "message": prompt})
elif provider == "codex":
    append(next(home.glob(f".codex/sessions/*/*/*/*{session}.jsonl")), {"payload": {"said": prompt}})
elif provider == "opencode":
    row = (session, 0, json.dumps({"text": prompt}))
    execute(".local/share/opencode/opencode.db", "insert into part values (?, ?, ?)", *row)
wait_if("slow")

if "fail" in behaviour:
    sys.exit(f"Error: usage limit reached for {os.environ['ANTHROPIC_API_KEY']}")
if "deny" in behaviour:
    use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "git push"}}
    say(type="assistant", message={"content": [use]})
    say(type="system", subtype="permission_denied", tool_use_id="t")
    say(type="user", message={"content": [{"type": "tool_result", "tool_use_id": "t", "is_error": True}]})
for _ in range(300 if "chatty" in behaviour else 0):
    say(type="assistant", message={"content": [{"type": "text", "text": "x" * 10_000}]})
    print("y" * 1000, file=sys.stderr)
if provider == "opencode":
    say(type="step_finish", sessionID=session, part={"tokens": {"input": 1}})
else:
    say(type="turn.completed" if provider == "codex" else "result")
