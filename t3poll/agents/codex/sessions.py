"""A Codex thread: its rollout file, its writer's lock, and `codex queue`."""

import json
import sys
import time
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from t3poll import __version__
from t3poll.agents import traces
from t3poll.agents.child import Child
from t3poll.agents.session import Presence, Session
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import path_variable, variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.support.processes import run_program
from t3poll.support.text import one_line

_TIME_TO_EXIT = 15
_TIME_TO_ANSWER = 60
_PASS_ON = "add it to `env_vars` of t3poll's entry in Codex's config.toml"


class CodexSession(Session):
    client = "codex-mcp-client"
    shell_variable = "CODEX_THREAD_ID"
    keeps_history = True
    where_to_look = f"Check the id. If you use CODEX_HOME, {_PASS_ON}, or set providers.codex.home."

    @classmethod
    def identify(cls, caller: Caller) -> str | None:
        if caller.client:
            return thread if isinstance(thread := caller.meta.get("threadId"), str) else None
        thread = variable("CODEX_THREAD_ID", caller.environ)
        return thread if thread and _has_writer(_home(caller.environ), thread) else None

    def _rollout(self) -> Path | None:
        found = _home(self.launch.environment).glob(f"sessions/*/*/*/rollout-*-{self.id}.jsonl")
        return max(found, default=None)

    def _payloads(self, needle: str) -> Iterator[dict[str, Any]]:
        for row in traces.newest_rows(self._rollout(), needle):
            if isinstance(payload := row.get("payload"), dict):
                yield payload.get("thread_settings", payload)

    def _setting(self, name: str) -> Any:
        return next((payload[name] for payload in self._payloads(f'"{name}"') if name in payload), None)

    def exists(self) -> bool:
        return bool(self._rollout())

    def folder(self) -> Path | None:
        return Path(folder) if isinstance(folder := self._setting("cwd"), str) else None

    def title(self) -> str | None:
        index = _home(self.launch.environment) / "session_index.jsonl"
        return next(traces.newest_rows(index, self.id), {}).get("thread_name") if index.exists() else None

    def mode(self) -> str | None:
        settings = (
            payload for payload in self._payloads('"approval_policy"') if "approval_policy" in payload
        )
        latest = next(settings, {})
        match latest:
            case {"active_permission_profile": {"id": str(name)}} if not name.startswith(":"):
                mode = f"profile:{name}"
            case {"permission_profile": {"type": "disabled"}}:
                mode = "danger-full-access"
            case {"permission_profile": {"file_system": {"entries": list(entries)}} as profile}:
                mode = "read-only"
                if any(entry.get("access") == "write" for entry in entries):
                    mode = (
                        "workspace-write+network"
                        if profile.get("network") == "enabled"
                        else "workspace-write"
                    )
            case _:
                return None
        return mode if latest.get("approvals_reviewer", "user") == "user" else f"{mode}+auto-review"

    def notes(self, *, is_caller: bool) -> list[str]:
        return []

    def obstacle(self) -> str | None:
        with suppress(T3pollError, tomllib.TOMLDecodeError, KeyError, TypeError):
            config = tomllib.loads(read_text(_home(self.launch.environment) / "config.toml"))
            key = config["model_providers"][self._setting("model_provider_id") or config["model_provider"]][
                "env_key"
            ]
            if key not in self.launch.environment:
                return f"The thread cannot be resumed without {key}: {_PASS_ON}, and repeat `watch`."
        return None

    def _presence(self) -> Presence | None:
        if not _has_writer(_home(self.launch.environment), self.id):
            return None
        if self.launch.program.lower().endswith((".cmd", ".bat")):
            # The message is an argument, and Windows would hand it to a shell.
            return Presence(wait="Codex is open. Set providers.codex.binary to codex.exe to wake it there.")
        ends = (payload.get("type") for payload in self._payloads('"turn_id"'))
        last = next(
            (kind for kind in ends if kind in ("task_started", "task_complete", "turn_aborted")), None
        )
        return Presence(wait="Codex is in a turn." if last == "task_started" or self._is_exiting() else None)

    def _is_exiting(self) -> bool:
        """After its own turn, `codex exec` may still take a queued message, only to abort it as it exits."""
        started = next(self._payloads('"task_started"'), {})
        if started.get("turn_attribution", {}).get("turn_trigger") != "exec" or not (
            rollout := self._rollout()
        ):
            return False
        return 0 <= clock.now() - rollout.stat().st_mtime < _TIME_TO_EXIT

    def post(self, text: str, opened: Presence) -> None:
        # Without --resume, which could load a thread that has just closed, in whatever mode it has saved.
        command = [self.launch.program, "queue", "--thread", self.id, f"--message={text}"]
        with suppress(TimeoutError):
            result = run_program(command, seconds=_TIME_TO_ANSWER, environment=self.launch.environment)
            if result.returncode:
                cause = one_line(self.launch.redact(result.stderr))
                raise T3pollError(f"`codex queue` failed: {cause}")

    def has(self, marker: str) -> bool:
        return any(self._payloads(marker))

    def _queued(self, marker: str) -> list[str]:
        sql = "select id from queued_items where thread_id = ? and instr(payload_json, ?)"
        queues = _home(self.launch.environment).glob("queue_*.sqlite")
        return [item for queue in queues for (item,) in traces.query(queue, sql, self.id, marker)]

    def is_queued(self, marker: str) -> bool:
        return bool(self._queued(marker))

    def withdraw(self, marker: str) -> None:
        for item in self._queued(marker):
            self._call("thread/queue/delete", {"threadId": self.id, "queuedSubmissionId": item})
        if self.is_queued(marker):
            raise T3pollError(
                "The wake is in the queue of a closed Codex thread.", "Open the thread to run it."
            )

    def _call(self, method: str, parameters: Mapping[str, str]) -> None:
        """One request to an app server of its own, which loads no thread."""
        hello = {
            "clientInfo": {"name": "t3poll", "version": __version__},
            "capabilities": {"experimentalApi": True},
        }
        requests = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": 2, "method": method, "params": parameters},
        ]
        environment, deadline = self.launch.environment, time.monotonic() + _TIME_TO_ANSWER
        with closing(Child([self.launch.program, "app-server"], _home(environment), environment)) as server:
            server.feed(
                "".join(f"{json.dumps(request)}\n" for request in requests).encode(), then_close=False
            )
            for line in server.lines():
                if time.monotonic() > deadline or (line and traces.json_object(line[1]).get("id") == 2):
                    return


def _home(environ: Mapping[str, str]) -> Path:
    return path_variable("CODEX_HOME", environ) or traces.user_home(environ) / ".codex"


def _has_writer(home: Path, thread: str) -> bool:
    # The lock is Codex's, so it is of Codex's kind and not of ours.
    try:
        with (home / "thread-writer-locks" / f"{thread}.lock").open("rb") as file:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)
    return False


SESSION = CodexSession
