"""A user's machine: the real agent CLIs and git, with a scripted model and a simulated GitHub."""

import json
import shlex
import subprocess
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from proof.sandbox import Sandbox
from proof.scripted_model import Asked, Part, ScriptedModel
from proof.t3_server import RealT3
from t3poll.simulator.github import GitHubSimulator

HEADLESS = {
    "claude": ["-p", "--output-format", "stream-json", "--verbose"],
    "codex": ["exec", "--json"],
    "opencode": ["run", "--format", "json"],
}
T3_MODELS = {"codex": "scripted", "claudeAgent": "sonnet", "opencode": "scripted/scripted"}


class Machine:
    def __init__(
        self, sandbox: Sandbox, programs: dict[str, Path], script: Callable[[Asked], Sequence[Part]]
    ) -> None:
        self.sandbox, self.programs = sandbox, programs
        self.project = sandbox.home / "widgets"
        self.project.mkdir()
        self.github = GitHubSimulator()
        self.model = ScriptedModel(script)
        self.variables = self.model.configure(sandbox.home, self.project) | self.github.environment
        self.environment = sandbox.environment(SHELL=sandbox.programs / "bash") | self.variables
        # Codex and T3 start login shells, whose PATH would be the machine's.
        (sandbox.home / ".profile").write_text(f"PATH={sandbox.programs}\n")
        (sandbox.home / ".gitconfig").write_text("[user]\nname = me\nemail = me@example.com\n")
        self.install_clis()

    def install_clis(self) -> None:
        for name, program in self.programs.items():
            (self.sandbox.programs / name).unlink(missing_ok=True)
            (self.sandbox.programs / name).symlink_to(program)

    def attempt(
        self, *command: str | Path, folder: Path | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        folder = folder or self.project
        environment = self.environment | {"PWD": str(folder)}
        return subprocess.run(
            command, input=stdin, env=environment, cwd=folder, capture_output=True, text=True, timeout=300
        )

    def run(self, *command: str | Path, folder: Path | None = None, stdin: str = "") -> str:
        done = self.attempt(*command, folder=folder, stdin=stdin)
        if done.returncode:
            sys.exit(f"FAILED  {shlex.join(map(str, command))}\n{done.stdout[-1500:]}{done.stderr}")
        return done.stdout

    def t3poll(self, *arguments: str) -> Any:
        return json.loads(self.run(self.sandbox.t3poll, *arguments))

    def doctor(self, name: str) -> list[str]:
        rows = json.loads(self.attempt(self.sandbox.t3poll, "doctor").stdout)["checks"]
        return [f"{row['status']}: {row['summary']}" for row in rows if row["check"] == name]

    def first_turn(self, provider: str, folder: Path, prompt: str, *arguments: str) -> str:
        """As a user would run one, with no t3poll in between. Gives PROVIDER:SESSION."""
        stream = self.run(provider, *HEADLESS[provider], *arguments, folder=folder, stdin=prompt)
        first = json.loads(stream.splitlines()[0])
        return f"{provider}:{first.get('session_id') or first.get('thread_id') or first['sessionID']}"

    def t3_with_the_clis(self, executable: Path, instances: Sequence[str]) -> RealT3:
        """Stopped, so that `setup` can change its settings first."""
        t3 = RealT3(executable, self.sandbox, self.sandbox.home / ".t3")
        t3.stop()
        self.install_clis()
        variables = [{"name": name, "value": value} for name, value in self.environment.items()]
        chosen = {id: {"driver": id, "enabled": True, "environment": variables} for id in instances}
        settings = {"enableProviderUpdateChecks": False, "providerInstances": chosen}
        (t3.home / "userdata" / "settings.json").write_text(json.dumps(settings))
        return t3


def add_thread(t3: RealT3, instance: str, worktree: Path | None, mode: str = "full-access") -> str:
    thread = str(uuid.uuid4())
    t3.dispatch(
        "thread.create",
        threadId=thread,
        projectId="widgets",
        title=worktree.name if worktree else instance,
        modelSelection={"instanceId": instance, "model": T3_MODELS.get(instance, "sonnet")},
        runtimeMode=mode,
        interactionMode="default",
        branch=worktree and worktree.name,
        worktreePath=worktree and str(worktree),
    )
    return thread


def program(path: Path, source: str) -> Path:
    path.write_text(f"#!{sys.executable} -I\n{source}")
    path.chmod(0o700)
    return path
