"""`setup` and `doctor` with the makers' T3, Codex, Claude Code and OpenCode: python -m proof.setup_real"""

import json
import shlex
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from proof import agents_stage, t3_server
from proof.machine import Machine, add_thread
from proof.sandbox import Sandbox, check, enter, options, until
from proof.scripted_model import Asked, Mcp, Part, Say
from proof.setup_probes import Tools, claude_tools, codex_tools
from proof.t3_server import RealT3

TOOLS = ["list", "status", "stop", "watch"]
PARTS = ("t3", "turns", "agents")


class Stage(Machine):
    """In a repository that tries to supply t3poll's modules."""

    def __init__(self, sandbox: Sandbox, programs: dict[str, Path]) -> None:
        super().__init__(sandbox, programs, self._script)
        subprocess.run(["git", "init", "-q"], cwd=self.project, check=True)
        for module in ("t3poll", "click", "mcp"):
            (self.project / f"{module}.py").write_text("raise SystemExit('imported from the repository')\n")
        self.pull = self.github.add_pull()
        self.codex_file = sandbox.home / ".codex" / "config.toml"
        own = self.codex_file.read_text().replace("mcp_optional_startup_grace_ms = 0\n", "")
        self.codex_file.write_text(f"# My own settings.\n{own}")

    def statuses(self, check: str) -> list[str]:
        return [row.partition(":")[0] for row in self.doctor(check)]

    def codex_tools(self, *arguments: str) -> Tools:
        return codex_tools(self.programs["codex"], arguments, self.environment, self.project)

    def slow_t3poll(self) -> str:
        """As on a busy machine."""
        path = self.sandbox.scratch / "slow t3poll"
        path.write_text(f'#!/bin/sh\nsleep 3\nexec {shlex.quote(str(self.sandbox.t3poll))} "$@"\n')
        path.chmod(0o700)
        return str(path)

    def _script(self, asked: Asked) -> Sequence[Part]:
        if "WATCH" in asked.prompt and not asked.after_tool:
            return [Mcp("watch", {"pr": self.pull.url})]
        return [Say("Done.")]


def contents(*paths: Path) -> list[bytes]:
    return [path.read_bytes() for path in paths]


def launch_arguments(t3: RealT3) -> list[str]:
    """What T3 itself passes to a Codex that it starts for a turn, less its own MCP server."""
    time.sleep(3)  # T3 ends a turn that begins while it takes up new settings.
    thread = t3.add_thread("Show the arguments")
    t3.say(thread, "Hello.")
    t3.await_status(thread, "ready")
    commands = []
    for process in sorted(psutil.Process(t3.process.pid).children(), key=psutil.Process.create_time):
        with suppress(psutil.Error):
            commands.append(process.cmdline())
    words = [command for command in commands if "app-server" in command][-1]
    words = words[words.index("app-server") + 1 :]
    pairs = zip(words[::2], words[1::2], strict=True)
    return [word for pair in pairs if "t3-code" not in pair[1] for word in pair]


def prove_t3(machine: Stage, t3: RealT3) -> None:
    files = (t3.home / "userdata" / "settings.json", machine.codex_file)
    before = contents(*files)
    state = machine.sandbox.home / ".local" / "share" / "t3poll"
    plan = machine.t3poll("setup", "--dry-run")
    check(
        len(plan["files"]) == 3 and contents(*files) == before and not state.exists(),
        "a dry run plans three files and writes nothing",
        plan,
    )

    thread = t3.add_thread("At work")
    with t3.turns("busy"):
        t3.say(thread, "Work.")
        t3.await_status(thread, "running")
        refused = machine.attempt(machine.sandbox.t3poll, "setup", "--yes")
        check(
            refused.returncode and "At work" in refused.stderr and contents(*files) == before,
            "setup refuses to end a running turn",
            refused.stderr,
        )
    t3.await_status(thread, "ready")

    machine.t3poll("setup", "--yes")
    check(
        len(t3.messages(thread)) == 1 and not machine.t3poll("list")["watches"],
        "it makes no watch or message",
    )
    arguments = until(lambda: launch_arguments(t3), "T3 to take up its new settings")
    print(f"        T3, not restarted, starts Codex with: {shlex.join(arguments)}")
    after = contents(*files)
    again = machine.t3poll("setup", "--yes")
    check(not again["files"] and contents(*files) == after, "a second run changes nothing", again)
    check(machine.statuses("registration") == ["ok"], "doctor finds the registration, and no fault")

    seen = machine.codex_tools()
    check(seen == {}, "the real Codex has no t3poll tools by default", seen)
    seen = machine.codex_tools(*arguments)
    check(list(seen.values()) == [TOOLS], "it has all four with T3's launch arguments", seen)

    machine.t3poll("setup", "--remove", "--yes")
    settings, codex = contents(*files)
    check(codex == before[1], "--remove restores Codex's file, byte for byte", codex)
    # T3 lays its file out anew, and adds to it, whenever it has read a change.
    providers = json.loads(settings)["providers"]
    check(providers == json.loads(before[0])["providers"], "and T3's providers", providers)
    until(lambda: not launch_arguments(t3), "T3 to start Codex without the arguments")


def prove_turns(machine: Stage, t3: RealT3) -> None:
    """T3 runs the real CLIs. The scripted model shows which tools each offers it."""
    machine.install_clis()
    own_servers = machine.sandbox.scratch / "own.json"
    own = {"command": str(machine.sandbox.t3poll), "args": ["mcp"], "alwaysLoad": True}
    own_servers.write_text(json.dumps({"mcpServers": {"own": own}}))
    variables = [{"name": name, "value": value} for name, value in machine.variables.items()]
    instances: dict[str, dict[str, Any]] = {
        "codex": {"driver": "codex"},
        "claudeAgent": {"driver": "claudeAgent"},
        "crowded": {"driver": "claudeAgent", "config": {"launchArgs": f"--mcp-config {own_servers}"}},
    }
    path = t3.home / "userdata" / "settings.json"
    settings = json.loads(path.read_text())
    settings["providerInstances"] = {id: each | {"environment": variables} for id, each in instances.items()}
    t3.stop()
    path.write_text(json.dumps(settings, indent=2))
    chosen = [word for id in instances for word in ("--provider", id)]
    machine.t3poll("setup", "--yes", "--runtime-path", machine.slow_t3poll(), *chosen)
    t3.start()

    def first_request(instance: str) -> str:
        thread, known = add_thread(t3, instance, None, "approval-required"), len(machine.model.asked)
        t3.say(thread, f"Hello from {thread}.")
        asked = until(
            lambda: [a for a in machine.model.asked[known:] if thread in a.prompt], f"{instance}'s turn"
        )
        t3.await_status(thread, "ready")
        return json.dumps(json.loads(asked[0].body)["tools"])

    check("mcp__t3poll_" in first_request("codex"), "T3's Codex waits for a server that takes 3 s")
    check("mcp__t3poll__watch" in first_request("claudeAgent"), "so does T3's Claude")
    offered = first_request("crowded")
    check(
        "mcp__own__watch" in offered and "mcp__plugin_t3poll_t3poll__watch" in offered,
        "a Claude with its own --mcp-config keeps that server and gains t3poll",
    )
    seen = claude_tools(machine.environment, machine.project)
    check(seen == {}, "Claude outside T3 has no t3poll tools", seen)
    machine.t3poll("setup", "--remove", "--yes")
    restored = json.loads(path.read_text())["providerInstances"]
    check(restored == settings["providerInstances"], "--remove restores T3's instances", restored)


def prove_agents(machine: Stage) -> None:
    machine.install_clis()
    home, place = machine.sandbox.home, (machine.environment, machine.project)
    opencode_file = home / ".config" / "opencode" / "opencode.json"
    own = json.loads(opencode_file.read_text()) | {"$schema": "https://opencode.ai/config.json"}
    opencode_file.write_text("// My own settings.\n" + json.dumps(own, indent=2))
    before = contents(machine.codex_file, opencode_file)
    agents = [word for name in machine.programs for word in ("--agent", name)]

    machine.t3poll("setup", "--yes", *agents)
    check(machine.codex_tools() == {"t3poll": TOOLS}, "after setup --agent, Codex has the tools")
    check(claude_tools(*place) == {"t3poll": TOOLS}, "Claude has the tools")
    listed = machine.attempt("opencode", "mcp", "list").stdout
    check("t3poll" in listed and "connected" in listed, "OpenCode connects to the server", listed)
    machine.attempt("opencode", "debug", "agent", "build")
    check((home / ".local/share/opencode/t3poll").is_dir(), "OpenCode runs the plugin")
    again = machine.t3poll("setup", "--yes", *agents)
    check(not again["files"], "a second run changes nothing, though each CLI has run since", again)
    check(machine.statuses("registration") == ["ok"] * 3, "doctor finds all three, and no fault")

    machine.t3poll("setup", "--yes", "--agent", "codex", "--runtime-path", machine.slow_t3poll())
    machine.attempt("codex", "exec", "WATCH")
    watches = machine.t3poll("list")["watches"]
    check(
        [watch["agent"].partition(":")[0] for watch in watches] == ["codex"],
        "`codex exec` waits for a slow server, and calls watch unasked with a token from its environment",
        machine.model.asked[-1].tool_result,
    )
    machine.t3poll("stop", "--all")
    check(machine.github.token not in machine.codex_file.read_text(), "the token is not in Codex's file")

    machine.t3poll("setup", "--remove", "--yes", *agents)
    check(
        contents(machine.codex_file, opencode_file) == before,
        "--remove restores Codex's and OpenCode's files",
    )
    check(machine.codex_tools() == claude_tools(*place) == {}, "and Codex and Claude have no tools")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    given = parser.parse_args()
    parts = [given.only] if given.only else PARTS
    executable = t3_server.install()
    programs = {name: agents_stage.install(name) for name in ("claude", "codex", "opencode")}
    sandbox = enter(given.t3poll, tools=("node", "bash"))
    machine = Stage(sandbox, programs)
    if parts != ["agents"]:
        t3 = RealT3(executable, sandbox, sandbox.home / ".t3")
        if "t3" in parts:
            prove_t3(machine, t3)
        if "turns" in parts:
            prove_turns(machine, t3)
        t3.stop()
    if "agents" in parts:
        prove_agents(machine)


if __name__ == "__main__":
    main()
