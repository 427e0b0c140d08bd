"""A Codex thread: what its app server tells, and `codex queue`.

Only its lock shows that another process has it, and only its rollout has that turn and the sandbox.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from t3poll.agents import traces
from t3poll.agents.adapter import text_in
from t3poll.agents.codex.options import home_of, saved
from t3poll.agents.codex.protocol import HELLO
from t3poll.agents.rpc import Call, Enquiry, Refused
from t3poll.agents.session import MARKER, LastTurn, Presence, Session
from t3poll.news.snapshot import epoch
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import variable
from t3poll.support.errors import T3pollError
from t3poll.support.processes import run_program, takes_any_text
from t3poll.support.system import system
from t3poll.support.text import one_line

_TIME_TO_EXIT = 15
_TIME_TO_ANSWER = 60
_PASS_ON = "add it to `env_vars` of t3poll's entry in Codex's config.toml"


class CodexSession(Session):
    client = "codex-mcp-client"
    shell_variable = "CODEX_THREAD_ID"
    where_to_look = f"Check the id. If you use CODEX_HOME, {_PASS_ON}, or set providers.codex.home."

    @classmethod
    def identify(cls, caller: Caller) -> str | None:
        if caller.client:
            return thread if isinstance(thread := caller.meta.get("threadId"), str) else None
        thread = variable("CODEX_THREAD_ID", caller.environ)
        return thread if thread and _has_writer(home_of(caller.environ), thread) else None

    def _rollout(self) -> Path | None:
        found = home_of(self.launch.environment).glob(f"sessions/*/*/*/rollout-*-{self.id}.jsonl")
        return max(found, default=None)

    def _payloads(self, needle: str) -> Iterator[dict[str, Any]]:
        for row in traces.newest_rows(self._rollout(), needle):
            if isinstance(payload := row.get("payload"), dict):
                yield payload.get("thread_settings", payload)

    def _setting(self, name: str) -> Any:
        return next((payload[name] for payload in self._payloads(f'"{name}"') if name in payload), None)

    @contextmanager
    def _server(self) -> Iterator[Enquiry]:
        with closing(Enquiry(self.launch, ["app-server"], home_of(self.launch.environment))) as server:
            server.call(HELLO)
            yield server

    @cached_property
    def _thread(self) -> dict[str, Any]:
        with suppress(Refused), self._server() as server:
            return dict(server.call(Call("thread/read", {"threadId": self.id}))["thread"])
        return {}

    def exists(self) -> bool:
        return bool(self._rollout())  # `thread/read` also finds an archived one, which cannot be resumed.

    def folder(self) -> Path | None:
        return Path(folder) if self.exists() and (folder := self._thread.get("cwd")) else None

    def title(self) -> str | None:
        return self._thread.get("name")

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
        config = saved(self.launch.environment)
        provider = self._setting("model_provider_id") or config.get("model_provider")
        if (key := config.get(f"model_providers.{provider}.env_key")) and key not in self.launch.environment:
            return f"The thread cannot be resumed without {key}: {_PASS_ON}, and repeat `watch`."
        return None

    def could_push(self, mode: str) -> bool:
        # A command that a rule allows runs outside the sandbox.
        rules = home_of(self.launch.environment).glob("rules/*.rules")
        return super().could_push(mode) or any(b'"push"' in path.read_bytes() for path in rules)

    def restore_mode(self, mode: str) -> None:
        """A thread saves the sandbox that it is loaded with, though not the network or further folders."""
        sandbox = mode.partition("+")[0]
        with suppress(Refused), self._server() as server:
            server.call(
                Call("thread/resume", {"threadId": self.id, "excludeTurns": True, "sandbox": sandbox})
            )

    def last_turn(self) -> LastTurn | None:
        ends = (
            end for end in self._payloads('"turn_id"') if end.get("type") in ("task_complete", "turn_aborted")
        )
        if not (end := next(ends, None)):
            return None
        words = next(filter(None, (each.get("last_agent_message") for each in chain([end], ends))), "")
        turn = LastTurn(end.get("completed_at") or 0, str(words), text_in(end.get("error")) or None)
        if not turn.error:
            return turn
        limits = self._setting("rate_limits") or {}
        windows = (limits.get(name) or {} for name in ("primary", "secondary"))
        resets = (window.get("resets_at") or 0 for window in windows if window.get("used_percent", 0) >= 100)
        return turn._replace(resets_at=max(resets, default=None))

    def person_wrote_at(self) -> float | None:
        for row in traces.newest_rows(self._rollout(), '"UserMessage"'):
            match row:
                case {"payload": {"item": {"type": "UserMessage"} as item}} if MARKER not in text_in(item):
                    return epoch(str(row.get("timestamp")))
        return None

    def _presence(self) -> Presence | None:
        if not _has_writer(home_of(self.launch.environment), self.id):
            return None
        if not takes_any_text(self.launch.program, self.launch.environment):  # The message is an argument.
            return Presence(wait="Codex is open. Set providers.codex.binary to codex.exe to wake it there.")
        ends = (payload.get("type") for payload in self._payloads('"turn_id"'))
        last = next(
            (kind for kind in ends if kind in ("task_started", "task_complete", "turn_aborted")), None
        )
        is_busy = last == "task_started" or self._is_exiting()
        return Presence(wait="Codex is in a turn." if is_busy else None, is_busy=is_busy)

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

    def has_history(self) -> bool:
        return self.exists()

    def has(self, marker: str) -> bool:
        if not self.exists():
            return False
        with self._server() as server:
            turns = server.pages(Call("thread/turns/list", {"threadId": self.id, "limit": 100}), "data")
            items = (item for turn in turns for item in turn["items"])
            return any(item["type"] == "userMessage" and marker in text_in(item) for item in items)

    def _queued(self, server: Enquiry, marker: str) -> list[str]:
        queue = server.pages(Call("thread/queue/list", {"threadId": self.id}), "data")
        return [item["id"] for item in queue if marker in text_in(item["input"])]

    def is_queued(self, marker: str) -> bool:
        if not self.exists():
            return False
        with self._server() as server:
            return bool(self._queued(server, marker))

    def withdraw(self, marker: str) -> None:
        with self._server() as server:
            for item in self._queued(server, marker):
                with suppress(Refused):
                    server.call(
                        Call("thread/queue/delete", {"threadId": self.id, "queuedSubmissionId": item})
                    )
            if self._queued(server, marker):
                raise T3pollError(
                    "The wake is in the queue of a closed Codex thread.", "Open the thread to run it."
                )


def _has_writer(home: Path, thread: str) -> bool:
    # The lock is Codex's, so it is of Codex's kind and not of ours.
    try:
        with (home / "thread-writer-locks" / f"{thread}.lock").open("rb") as file:
            return system.is_locked(file)
    except OSError as error:
        return isinstance(error, PermissionError)


SESSION = CodexSession
