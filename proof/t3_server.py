"""The makers' T3 server in a sandbox, with a scripted Codex, driven as its own client would drive it."""

import json
import shlex
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from proof import t3_codex
from proof.sandbox import Sandbox, npm_package, until
from t3poll.support import clock

VERSION = "0.0.42"

_PORTS = count(3773)


def install() -> Path:
    return npm_package("@t3code/t3-linux-x64", VERSION) / "t3"


class RealT3:
    def __init__(self, executable: Path, sandbox: Sandbox, home: Path) -> None:
        self.home = home
        self.provider = sandbox.scratch / "provider"
        self.repository = sandbox.home / "widgets"
        self._executable = executable
        self._log = sandbox.scratch / "t3.log"
        self._environment = sandbox.environment(T3CODE_TELEMETRY_ENABLED="false", SHELL="/bin/sh")
        self._configure(sandbox.programs / "codex")
        self.start()
        self.token = self.cli("auth", "session", "issue", "--label", "proof", "--token-only").strip()
        self.dispatch(
            "project.create", projectId="widgets", title="widgets", workspaceRoot=str(self.repository)
        )

    def start(self) -> None:
        """Each time on another port. All are free in the sandbox's network."""
        port = next(_PORTS)
        self.url = f"http://127.0.0.1:{port}"
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [
                    self._executable,
                    "serve",
                    "--host",
                    "127.0.0.1",
                    "--port",
                    str(port),
                    "--base-dir",
                    self.home,
                ],
                env=self._environment,
                cwd=self.repository,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        runtime = self.home / "userdata" / "server-runtime.json"
        until(lambda: runtime.exists() and self.url in runtime.read_text(), "T3 to start")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(60)

    def restart(self) -> None:
        self.stop()
        self.start()

    def cli(self, *arguments: str) -> str:
        command = [str(self._executable), *arguments, "--base-dir", str(self.home)]
        return subprocess.check_output(command, env=self._environment, text=True)

    def sessions(self, label: str) -> list[dict[str, Any]]:
        listed = json.loads(self.cli("auth", "session", "list", "--json"))
        return [session for session in listed if session["client"].get("label") == label]

    def request(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"}
        response = httpx.request(
            method, self.url + path, json=body, headers=headers, timeout=60, verify=False
        )
        return response.raise_for_status().json()

    def dispatch(self, type: str, **fields: object) -> Any:
        command = {"type": type, "commandId": str(uuid.uuid4()), "createdAt": clock.iso(clock.now())}
        return self.request("POST", "/api/orchestration/dispatch", command | fields)

    def add_thread(self, title: str) -> str:
        thread = str(uuid.uuid4())
        self.dispatch(
            "thread.create",
            threadId=thread,
            projectId="widgets",
            title=title,
            modelSelection={"instanceId": "codex", "model": t3_codex.MODEL},
            runtimeMode="approval-required",
            interactionMode="default",
            branch="main",
            worktreePath=None,
        )
        return thread

    def say(self, thread: str, text: str, command_id: str = "", message_id: str = "") -> Any:
        fresh = str(uuid.uuid4())
        message = {"messageId": message_id or fresh, "role": "user", "text": text, "attachments": []}
        modes = {"runtimeMode": "approval-required", "interactionMode": "default"}
        return self.dispatch(
            "thread.turn.start", commandId=command_id or fresh, threadId=thread, message=message, **modes
        )

    @contextmanager
    def turns(self, *manners: str) -> Iterator[None]:
        """Meanwhile the provider's turns go on ("busy"), ask for an approval ("ask") or fail ("fail")."""
        for manner in manners:
            (self.provider / manner).touch()
        yield
        for manner in manners:
            (self.provider / manner).unlink()

    def run_in_turn(self, thread: str, command: list[str]) -> str:
        """The output of `command`, run by the provider with a stripped environment."""
        order = self.provider / "run"
        order.write_text(json.dumps(command))
        self.say(thread, "Run the command.")
        until(lambda: not order.exists(), "the provider to run a command")
        return (self.provider / "output").read_text()

    def await_status(self, thread: str, status: str) -> None:
        until(lambda: self.status(thread) == status, f"the thread's session to be {status}")

    def status(self, thread: str) -> str | None:
        session = self._detail(thread)["session"]
        return session["status"] if session else None

    def has_finished(self, thread: str) -> bool:
        return bool((self._detail(thread)["latestTurn"] or {}).get("state") == "completed")

    def messages(self, thread: str) -> list[dict[str, Any]]:
        return [message for message in self._detail(thread)["messages"] if message["role"] == "user"]

    def prompts(self) -> list[dict[str, Any]]:
        """What has reached the provider, from all threads."""
        return [json.loads(line) for line in (self.provider / "prompts.jsonl").read_text().splitlines()]

    def _detail(self, thread: str) -> Any:
        return self.request("GET", f"/api/orchestration/threads/{thread}")["thread"]

    def _configure(self, codex: Path) -> None:
        for folder in (self.provider, self.repository, self.home / "userdata"):
            folder.mkdir(parents=True, exist_ok=True)
        (self.provider / "prompts.jsonl").write_text("")
        script = shlex.join([sys.executable, "-I", t3_codex.__file__, str(self.provider)])
        codex.unlink(missing_ok=True)  # It may be a link to the real one.
        codex.write_text(f'#!/bin/sh\nexec {script} "$@"\n')
        codex.chmod(0o700)
        others = {name: {"enabled": False} for name in ("claudeAgent", "cursor", "grok", "opencode")}
        settings = {
            "enableProviderUpdateChecks": False,
            "providers": {"codex": {"binaryPath": str(codex)}, **others},
        }
        (self.home / "userdata" / "settings.json").write_text(json.dumps(settings))
