"""The machine for the proof of automatic watching, with stand-ins for `gh` and GitHub's MCP server.

Pushes go over an SSH alias to a bare repository. The model only ever runs the steps that a turn is given.
"""

import json
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from proof.machine import Machine, program
from proof.sandbox import Sandbox, check, until
from proof.scripted_model import Asked, Part, Say
from t3poll.simulator.github import Pull
from t3poll.simulator.server import LoopbackServer, Request, Response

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


class Stage(Machine):
    def __init__(self, sandbox: Sandbox, programs: dict[str, Path]) -> None:
        super().__init__(sandbox, programs, self._script)
        self.github.add_pull(1000).do("merge")  # So that the repository exists.
        self.pulls: dict[str, Pull] = {}  # By branch.
        self._steps: dict[str, list[Part]] = {}
        self._owners_task: dict[str, str] = {}
        self._numbers = count(1)
        opens = _OPENS.replace("URL", repr(LoopbackServer(self._open_pull).url))
        program(sandbox.programs / "gh", opens + _GH)
        self._add_githubs_mcp_server(program(sandbox.scratch / "github-mcp", opens + _GITHUBS_MCP_SERVER))
        self._make_checkout()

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
        pushing = ["-s", "danger-full-access"] if provider == "codex" else []
        return self.first_turn(provider, folder, self.prompt(*steps), *pushing)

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
        transport = program(self.sandbox.scratch / "transport", serve)
        self.run("git", "init", "-q", "--bare", bare)
        self.run("git", "init", "-q", "-b", "main")
        self.run("git", "config", "ssh.variant", "simple")
        self.run("git", "config", "core.sshCommand", transport)
        self.run("git", "remote", "add", "origin", "github-work:acme/widgets.git")
        self.run("git", "commit", "-q", "--allow-empty", "-m", "Start")

    def _add_githubs_mcp_server(self, server: Path) -> None:
        home = self.sandbox.home
        for name, entry in (
            (
                ".claude/.claude.json",
                {"mcpServers": {"github": {"command": str(server), "alwaysLoad": True}}},
            ),
            (
                ".config/opencode/opencode.json",
                {"mcp": {"github": {"type": "local", "command": [str(server)]}}},
            ),
        ):
            (home / name).write_text(json.dumps(json.loads((home / name).read_text()) | entry))
        with (home / ".codex/config.toml").open("a") as config:
            config.write(
                f'\n[mcp_servers.github]\ncommand = "{server}"\ndefault_tools_approval_mode = "approve"\n'
            )
        (home / ".claude/settings.json").write_text(
            json.dumps({"permissions": {"allow": ["Bash", "mcp__github"]}})
        )
