"""A new user's machine for the proof of automatic watching: the real agent CLIs and git, and a stand-in `gh`.

Pushes go over an SSH alias to a bare repository. The model only ever runs the steps that a turn is given.
"""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from proof.sandbox import Sandbox, check, until
from proof.scripted_model import Asked, Part, Say, ScriptedModel
from t3poll.simulator.github import GitHubSimulator, Pull
from t3poll.simulator.server import LoopbackServer, Request, Response

_HEADLESS = {
    "claude": ["-p", "--output-format", "stream-json", "--verbose"],
    "codex": ["exec", "--json", "-s", "danger-full-access"],
    "opencode": ["run", "--format", "json"],
}
_OPENS = """
import json, subprocess, sys, urllib.request
def open_pull():
    branch = subprocess.check_output(["git", "branch", "--show-current"]).strip()
    return urllib.request.urlopen(URL, branch).read().decode()
"""
_GH = """
if sys.argv[1:3] == ["pr", "create"]:
    print(open_pull())
elif sys.argv[1:3] == ["pr", "view"]:
    print(f"https://github.com/acme/widgets/pull/{sys.argv[3]}")
"""
_GITHUBS_MCP_SERVER = """
for request in map(json.loads, sys.stdin):
    answer = {"error": {"code": -32601, "message": "unknown"}}
    if request["method"] == "initialize":
        about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "github", "version": "0"}}
        answer = {"result": about | {"capabilities": {"tools": {}}}}
    elif request["method"] == "tools/list":
        answer = {"result": {"tools": [{"name": "create_pull_request", "inputSchema": {"type": "object"}}]}}
    elif request["method"] == "tools/call":
        text = json.dumps({"id": "1", "url": open_pull()})
        answer = {"result": {"content": [{"type": "text", "text": text}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
"""


class Machine:
    def __init__(self, sandbox: Sandbox, programs: dict[str, Path]) -> None:
        self.sandbox, self.programs = sandbox, programs
        self.project = sandbox.home / "widgets"
        self.project.mkdir()
        self.github = GitHubSimulator()
        self.github.add_pull(1000).do("merge")  # So that the repository exists.
        self.model = ScriptedModel(self._script)
        self.variables = self.model.configure(sandbox.home, self.project) | self.github.environment
        self.environment = sandbox.environment(SHELL=sandbox.programs / "bash") | self.variables
        self.pulls: dict[str, Pull] = {}  # By branch.
        self._steps: dict[str, list[Part]] = {}
        self._owners_task: dict[str, str] = {}
        self._numbers = count(1)
        opens = _OPENS.replace("URL", repr(LoopbackServer(self._open_pull).url))
        self._program(sandbox.programs / "gh", opens + _GH)
        self._add_githubs_mcp_server(
            self._program(sandbox.scratch / "github-mcp", opens + _GITHUBS_MCP_SERVER)
        )
        # Codex and T3 start login shells, whose PATH would be the machine's.
        (sandbox.home / ".profile").write_text(f"PATH={sandbox.programs}\n")
        self._make_checkout()
        self.install_clis()

    def install_clis(self) -> None:
        for name, program in self.programs.items():
            (self.sandbox.programs / name).unlink(missing_ok=True)
            (self.sandbox.programs / name).symlink_to(program)

    def run(self, *command: str | Path, folder: Path | None = None, stdin: str = "") -> str:
        folder = folder or self.project
        environment = self.environment | {"PWD": str(folder)}
        done = subprocess.run(
            command, input=stdin, env=environment, cwd=folder, capture_output=True, text=True, timeout=300
        )
        if done.returncode:
            sys.exit(f"FAILED  {' '.join(map(str, command))}\n{done.stdout[-1500:]}{done.stderr}")
        return done.stdout

    def t3poll(self, *arguments: str) -> Any:
        return json.loads(self.run(self.sandbox.t3poll, *arguments))

    def doctor(self, name: str) -> list[str]:
        rows = self.t3poll("doctor")["checks"]
        return [f"{row['status']}: {row['summary']}" for row in rows if row["check"] == name]

    def worktree(self, branch: str) -> Path:
        folder = self.sandbox.home / "my trées" / branch
        self.run("git", "worktree", "add", "-q", "-b", branch, folder)
        return folder

    def prompt(self, *steps: Part) -> str:
        """One that the model answers with these steps."""
        self._steps[name := f"Do task-{len(self._steps)}."] = list(steps)
        return name

    def headless(self, provider: str, folder: Path, *steps: Part) -> str:
        """Run a turn as a user would. Gives PROVIDER:SESSION."""
        stream = self.run(provider, *_HEADLESS[provider], folder=folder, stdin=self.prompt(*steps))
        first = json.loads(stream.splitlines()[0])
        return f"{provider}:{first.get('session_id') or first.get('thread_id') or first['sessionID']}"

    def watchers(self, pull: Pull) -> list[str]:
        watches = self.t3poll("list")["watches"]
        return [
            w.get("agent") or w["threadId"]
            for w in watches
            if w["pr"] == pull.url and w["status"] != "stopped"
        ]

    def check_watched(self, branch: str, by: str, claim: str) -> None:
        """After the turn that `by` has just had."""
        pull, self._owners_task[branch] = self.pulls[branch], [*self._steps][-1]
        seen = self.watchers(pull)
        is_told = any(f"t3poll now watches {pull.url} " in asked.body for asked in self.model.asked)
        holds = seen == [by] and is_told
        check(holds, claim, holds or (seen, is_told, self.doctor("hook"), self.model.asked[-1].tool_result))

    def check_woken_once(self, *branches: str) -> None:
        """A check fails on each. The session that is woken is known by the task in its history."""
        owners = {self._owners_task[branch]: self.pulls[branch] for branch in branches}
        for pull in owners.values():
            pull.apply(
                {"op": "run", "run": "a", "state": "failure"},
                {"op": "job", "run": "a", "name": "test", "state": "failure"},
            )
        until(lambda: all(map(self._wakes, owners.values())), "the wakes", 400)

        def polled() -> dict[str, str]:
            urls = [pull.url for pull in owners.values()]
            return {w["pr"]: w["lastPoll"] for w in self.t3poll("list")["watches"] if w["pr"] in urls}

        before = polled()
        until(lambda: not before.items() & polled().items(), "another poll of each", 400)
        for mark, pull in owners.items():
            wakes = self._wakes(pull)
            holds = len(wakes) == 1 and "CI failed" in wakes[0].prompt and mark in wakes[0].body
            check(holds, f"a failed check on {pull.branch} wakes its session once", [w.prompt for w in wakes])

    def _wakes(self, pull: Pull) -> list[Asked]:
        about = re.compile(rf"\[t3poll\].*{re.escape(pull.url)}\b")
        return [asked for asked in self.model.asked if not asked.after_tool and about.search(asked.prompt)]

    def _script(self, asked: Asked) -> Sequence[Part]:
        # A subagent's task is named in its parent's history too, but later than the parent's own.
        task = re.search(r"Do task-\d+\.", asked.body)
        steps = self._steps[task[0]] if task else []
        return [steps.pop(0) if steps else Say("Done.")]

    def _open_pull(self, request: Request) -> Response:
        pull = self.github.add_pull(next(self._numbers))
        pull.branch = request.body.decode()
        pull.do("run", run="a", state="in_progress")
        self.pulls[pull.branch] = pull
        return Response(200, pull.url.encode())

    def _make_checkout(self) -> None:
        home, bare = self.sandbox.home, self.sandbox.scratch / "widgets.git"
        (home / ".ssh").mkdir()
        (home / ".ssh" / "config").write_text("Host github-work\n  HostName github.com\n")
        serve = f"import os; os.execvp('git', ['git', 'receive-pack', {str(bare)!r}])"
        transport = self._program(self.sandbox.scratch / "transport", serve)
        self.run("git", "init", "-q", "--bare", bare)
        self.run("git", "init", "-q", "-b", "main")
        settings = {"user.name": "me", "user.email": "me@example.com", "ssh.variant": "simple"}
        for key, value in (settings | {"core.sshCommand": str(transport)}).items():
            self.run("git", "config", key, value)
        self.run("git", "remote", "add", "origin", "github-work:acme/widgets.git")
        self.run("git", "commit", "-q", "--allow-empty", "-m", "Start")

    def _add_githubs_mcp_server(self, program: Path) -> None:
        home = self.sandbox.home
        for name, entry in (
            (
                ".claude/.claude.json",
                {"mcpServers": {"github": {"command": str(program), "alwaysLoad": True}}},
            ),
            (
                ".config/opencode/opencode.json",
                {"mcp": {"github": {"type": "local", "command": [str(program)]}}},
            ),
        ):
            (home / name).write_text(json.dumps(json.loads((home / name).read_text()) | entry))
        with (home / ".codex/config.toml").open("a") as config:
            config.write(
                f'\n[mcp_servers.github]\ncommand = "{program}"\ndefault_tools_approval_mode = "approve"\n'
            )
        (home / ".claude/settings.json").write_text(
            json.dumps({"permissions": {"allow": ["Bash", "mcp__github"]}})
        )

    @staticmethod
    def _program(path: Path, source: str) -> Path:
        path.write_text(f"#!{sys.executable} -I\n{source}")
        path.chmod(0o700)
        return path
