"""Stands in for Claude Code: it logs its call, keeps a transcript where the real one does, and answers.

Words in the prompt or in `~/behaviour` change it. `slow` waits in a tool call until `~/go` exists, and
`asks` asks for approval of the call, which is `ls` or the tool and the input in `~/call.json`. It takes a
plain prompt too, as version 0.1.0 sends it.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

home, arguments = Path(os.environ["HOME"]), sys.argv[1:]
if arguments[0] == "agents":
    print("[]")
    sys.exit()
prompt = json.loads(input())["message"]["content"] if "--input-format" in arguments else sys.stdin.read()
words = prompt.split() + ((home / "behaviour").read_text().split() if (home / "behaviour").exists() else [])


def option(name):
    return arguments[arguments.index(name) + 1] if name in arguments else None


def append(path, **row):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(row) + "\n")


def say(**line):
    print(json.dumps(line), flush=True)


def block(role, **content):
    say(type=role, message={"content": [content]})


session, mode = option("--resume") or f"s{os.getpid()}", option("--permission-mode")
append(
    home / "calls",
    prompt=prompt,
    resume=option("--resume"),
    mode=mode,
    argv=arguments,
    env=dict(os.environ),
    cwd=str(Path.cwd()),
    pid=os.getpid(),
)
say(type="system", subtype="init", session_id=session)
if "signed-out" in words:
    say(type="result", is_error=True, result="Not logged in")
    sys.exit(1)
transcript = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(Path.cwd())) / f"{session}.jsonl"
append(
    transcript, type="user", cwd=str(Path.cwd()), permissionMode=mode, entrypoint="sdk-cli", message=prompt
)

block("assistant", type="thinking", thinking="Let me look.")
call = home / "call.json"
tool, given = json.loads(call.read_bytes()) if call.exists() else ("Bash", {"command": "ls"})
block("assistant", type="tool_use", id="t", name=tool, input=given)
print("a warning", file=sys.stderr)
print("not JSON", flush=True)
deadline = time.monotonic() + 30
while "slow" in words and not (home / "go").exists() and time.monotonic() < deadline:
    time.sleep(0.01)
if "asks" in words:
    request = {"subtype": "can_use_tool", "tool_name": tool, "tool_use_id": "t", "input": given}
    say(type="control_request", request_id="r", request=request)
    append(home / "answers", **json.loads(input())["response"]["response"])
if "forbidden" in words:
    say(type="system", subtype="permission_denied", tool_use_id="t")
if "crash" in words:
    sys.exit("Error: out of memory")
block("user", type="tool_result", tool_use_id="t", content=os.environ.get("API_KEY", "a.py"))
block("assistant", type="text", text="**Done**")
say(type="result", total_cost_usd=0.25, usage={"input_tokens": 1000, "output_tokens": 20})
