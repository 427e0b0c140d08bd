"""The real agent CLIs with t3poll as their MCP server, a scripted model and a simulated GitHub."""

import json
import re
import shlex
import shutil
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from proof.sandbox import Sandbox, check, npm_package, until
from proof.scripted_model import Asked, Mcp, Part, Say, ScriptedModel, Shell
from t3poll.agents.opencode.installation import PLUGIN
from t3poll.simulator.github import GitHubSimulator, Pull

CLIS = {
    "claude": ("@anthropic-ai/claude-code", "2.1.358"),
    "codex": ("@openai/codex", "0.177.4"),
    "opencode": ("opencode-ai", "1.19.5"),
    "copilot": ("@github/copilot", "1.0.102"),
    "qwen": ("@qwen-code/qwen-code", "0.24.4"),
}
TOOLS = ("node", "tmux", "bash", "ps", "touch", "mkdir")

_WAKE = r"\[t3poll\](?! message)"  # Qwen Code puts the description of `watch` into its first prompt.
_HEADLESS = {
    "claude": ["-p", "--output-format", "stream-json", "--verbose"],
    "codex": ["exec", "--json"],
    "opencode": ["run", "--format", "json"],
}


def install(provider: str) -> Path:
    """The program as npm puts it on a user's PATH."""
    name, version = CLIS[provider]
    return npm_package(name, version).parents[name.count("/")] / ".bin" / provider


def opening(pull: Pull) -> str:
    return f"Remember otter-{pull.number}. WATCH {pull.url}"


def comment(pull: Pull, path: str = "src/upload.py") -> None:
    pull.do("inline", id=f"comment {len(pull.inlines)}", by="alice", body="Please rename this.", path=path)


class Stage:
    """The model calls `watch` for a prompt with `WATCH url`, and answers a wake with `on_wake`."""

    def __init__(self, sandbox: Sandbox, programs: dict[str, Path]) -> None:
        self.sandbox = sandbox
        self.project = sandbox.home / "my project"
        self.project.mkdir()
        self.github = GitHubSimulator()
        self.model = ScriptedModel(self._script)
        self.on_wake: Sequence[Part] = [Say("Awake.")]
        self.model_may_answer = threading.Event()
        self.model_may_answer.set()
        self.bare = sandbox.environment(TERM="xterm-256color", SHELL=sandbox.programs / "bash")
        self.environment = self.bare | self.model.configure(sandbox.home, self.project)
        self._numbers = count(1)
        for provider, program in programs.items():
            (sandbox.programs / provider).symlink_to(program)
        identity = ["-c", "user.name=me", "-c", "user.email=me@example.com"]
        self.run("git", "init", "-q")
        self.run("git", *identity, "commit", "-q", "--allow-empty", "-m", "Start")
        self._register_server()

    def _register_server(self) -> None:
        home, command, variables = self.sandbox.home, str(self.sandbox.t3poll), self.github.environment
        _merge(
            home / ".claude/.claude.json",
            mcpServers={
                "t3poll": {"command": command, "args": ["mcp"], "env": variables, "alwaysLoad": True}
            },
        )
        (home / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": ["mcp__t3poll"]}}))
        _merge(
            home / ".config/opencode/opencode.json",
            mcp={"t3poll": {"type": "local", "command": [command, "mcp"], "environment": variables}},
        )
        with (home / ".codex/config.toml").open("a") as config:
            config.write(
                f'\n[mcp_servers.t3poll]\ncommand = {json.dumps(command)}\nargs = ["mcp"]\n'
                'default_tools_approval_mode = "approve"\nenv_vars = ["CODEX_HOME", "SCRIPTED_API_KEY"]\n'
                + "".join(f'env.{name} = "{value}"\n' for name, value in variables.items())
            )

    def install_plugin(self) -> None:
        plugins = self.sandbox.home / ".config/opencode/plugins"
        plugins.mkdir(exist_ok=True)
        shutil.copy(PLUGIN, plugins / "t3poll.js")

    def _script(self, asked: Asked) -> Sequence[Part]:
        if asked.after_tool:
            return [Say("That is done.")]
        if delegated := re.search(r"AS A SUBAGENT, RUN (.+)", asked.prompt):
            return [Shell(delegated[1])]
        if re.search(_WAKE, asked.prompt):
            self.model_may_answer.wait()
            return self.on_wake
        if wanted := re.search(r"WATCH (https\S+\d)", asked.prompt):
            return [Mcp("watch", {"pr": wanted[1], "intervalSeconds": 1})]
        return [Say("Take your time. " * 100, pause=0.2)] if "DAWDLE" in asked.prompt else [Say("Hello.")]

    def new_pull(self) -> Pull:
        return self.github.add_pull(next(self._numbers))

    def run(self, *command: str | Path, stdin: str = "", may_fail: bool = False) -> str:
        environment = self.environment | {"PWD": str(self.project)}
        result = subprocess.run(
            command,
            input=stdin,
            env=environment,
            cwd=self.project,
            capture_output=True,
            text=True,
            timeout=180,
        )
        if result.returncode and not may_fail:
            raise SystemExit(
                f"FAILED  {shlex.join(map(str, command))}\n{result.stdout[-1500:]}{result.stderr}"
            )
        return result.stdout

    def headless(self, provider: str, prompt: str, *arguments: str) -> str:
        """Run a turn as a user would, with no t3poll in between. Gives the session's id."""
        stream = self.run(provider, *_HEADLESS[provider], *arguments, stdin=prompt)
        first = json.loads(stream.splitlines()[0])
        return str(first.get("session_id") or first.get("thread_id") or first["sessionID"])

    def t3poll_command(self, *arguments: str) -> list[str]:
        """With the way to GitHub."""
        variables = [f"{name}={value}" for name, value in self.github.environment.items()]
        return ["env", *variables, str(self.sandbox.t3poll), *arguments]

    def chat_command(self, provider: str, *arguments: str) -> list[str]:
        return self.t3poll_command("chat", "--provider", provider, *arguments)

    def piped_chat(self, provider: str, *arguments: str) -> list[dict[str, Any]]:
        stream = self.run(*self.chat_command(provider, *arguments), may_fail=True)
        return [json.loads(line) for line in stream.splitlines()]

    @contextmanager
    def settings(self, values: dict[str, list[str]]) -> Iterator[None]:
        for key, words in values.items():
            self.t3poll("config", "set", key, *words)
        yield
        for key in values:
            self.t3poll("config", "unset", key)

    def check_woken(self, pull: Pull, times: int = 1) -> None:
        """After several more polls, so that a repeat would have shown."""
        polls = len(self.github.served)
        until(lambda: len(self.github.served) > polls + 20, "more polls")
        wakes = self.wakes(pull)
        check(
            len(wakes) == times,
            f"the model got {times} wake(s) for {times} change(s)",
            [w.prompt for w in wakes],
        )
        check(f"otter-{pull.number}." in wakes[-1].body, "the wake came with the session's history")

    def t3poll(self, *arguments: str) -> Any:
        """From another folder, with no key of any model's."""
        command = [str(self.sandbox.t3poll), *arguments]
        return json.loads(subprocess.check_output(command, env=self.bare, cwd=self.sandbox.home))

    def watch_of(self, pull: Pull) -> dict[str, Any]:
        return next((watch for watch in self.t3poll("list")["watches"] if watch["pr"] == pull.url), {})

    def wakes(self, pull: Pull) -> list[Asked]:
        """The requests in which the model was handed a wake about `pull`."""
        about = re.compile(rf"{_WAKE}.*{re.escape(pull.url)}\b")
        return [asked for asked in self.model.asked if not asked.after_tool and about.search(asked.prompt)]

    def turn_that_ended(self, pull: Pull, after: dict[str, Any] | None = None) -> dict[str, Any]:
        def ended() -> dict[str, Any] | None:
            turn = self.watch_of(pull).get("lastTurn", {})
            return (
                turn if turn.get("state") in ("finished", "failed", "delivered") and turn != after else None
            )

        try:
            return until(ended, "the wake's turn to end")
        except SystemExit:
            print(self.watch_of(pull))
            raise

    @contextmanager
    def terminal(self, *command: str) -> Iterator["Terminal"]:
        terminal = Terminal(self)
        terminal.tmux("new-session", "-d", "-x", "150", "-y", "200", shlex.join(command))
        try:
            yield terminal
        except SystemExit:
            print(terminal.screen())
            raise
        finally:
            terminal.tmux("kill-server")


class Terminal:
    _names = count()

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._socket = stage.sandbox.scratch / f"tmux-{next(self._names)}"

    def tmux(self, *arguments: str) -> str:
        return self._stage.run("tmux", "-S", self._socket, *arguments)

    def screen(self) -> str:
        return re.sub(r"\n\s*\n", "\n", self.tmux("capture-pane", "-p"))

    def wait_for(self, text: str) -> None:
        until(lambda: text in self.screen(), f"{text!r} on the screen")

    def type(self, line: str) -> None:
        # As a paste, since quick keys followed by Enter are taken for one.
        self.tmux("set-buffer", line)
        self.tmux("paste-buffer", "-p")
        self.wait_for(line)
        self.tmux("send-keys", "Enter")


def _merge(path: Path, **entries: object) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))
