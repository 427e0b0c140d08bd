"""A Claude Code session: its transcript, the processes that are running, and their inbox sockets."""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from t3poll.agents import traces
from t3poll.agents.session import Presence, Session
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import path_variable, variable
from t3poll.support.errors import T3pollError
from t3poll.support.processes import run_program

_WAITS = {"busy": "Claude Code is in a turn.", "waiting": "Claude Code is waiting for an answer from you."}
_NOT_HISTORY = ("queue-operation", "system", "last-prompt")
_TOOL_RULES = r"--((dis)?allowed(Tools|-tools)|tools|restricted)"
_TRANSCRIPT_LAG = 1.0
_TIME_TO_LIST = 20
_TIME_TO_APPROVE = 600  # Claude drops a held message after five minutes.
_ACCEPT = 'Set "crossSessionInbound" to "accept" in Claude\'s settings to let wakes in.'


class ClaudeSession(Session):
    client = "claude-code"
    shell_variable = "CLAUDECODE"
    is_named_early = True
    where_to_look = "Check the id, and CLAUDE_CONFIG_DIR or providers.claude.config_folder."

    @classmethod
    def identify(cls, caller: Caller) -> str | None:
        # CLAUDE_CODE_SESSION_ID is not used: it is stale after /clear and wrong with --continue.
        home = _home(caller.environ)
        if isinstance(call := caller.meta.get("claudecode/toolUseId"), str) and (found := _maker(home, call)):
            return found
        inbox = variable("CLAUDE_CODE_MESSAGING_SOCKET", caller.environ)
        parent = str(os.getppid()) if caller.client else variable("CLAUDE_PID", caller.environ)
        entries = _processes(home)
        own = [entry for entry in entries if str(entry["pid"]) == parent] or [
            entry for entry in entries if inbox and entry.get("messagingSocketPath") == inbox
        ]
        # Its variables also reach a terminal or an editor that it once started.
        if len(own) == 1 and (caller.client or traces.is_ancestor(own[0]["pid"])):
            return str(own[0]["sessionId"])
        return None

    def _transcript(self) -> Path | None:
        found = _home(self.launch.environment).glob(f"projects/*/{self.id}.jsonl")
        return max(found, key=lambda path: path.stat().st_mtime, default=None)

    def _process(self) -> dict[str, Any] | None:
        return self._own(_processes(_home(self.launch.environment)))

    def _own(self, entries: list[dict[str, Any]]) -> dict[str, Any] | None:
        own = (entry for entry in entries if entry.get("sessionId") == self.id)
        return max(own, key=lambda entry: entry.get("status") in _WAITS, default=None)

    def _listed(self) -> list[dict[str, Any]] | None:
        """What `claude agents` says is open, with the inboxes that it leaves out. None if it fails."""
        environment = self.launch.environment
        with suppress(OSError, ValueError):
            command = [self.launch.program, "agents", "--json"]
            listed = json.loads(run_program(command, seconds=_TIME_TO_LIST, environment=environment).stdout)
            if isinstance(listed, list):
                files = {entry["pid"]: entry for entry in _processes(_home(environment))}
                return [files.get(entry["pid"], {}) | entry for entry in listed if "pid" in entry]
        return None

    def exists(self) -> bool:
        return bool(self._transcript() or self._process())

    def folder(self) -> Path | None:
        """Rows follow the agent's `cd`. The session's own folder is the one that names the transcript's."""
        transcript, folder = self._transcript(), (self._process() or {}).get("cwd")
        for row in traces.newest_rows(transcript, '"cwd"'):
            folder = row.get("cwd", folder)
            if transcript and re.sub(r"[^A-Za-z0-9]", "-", str(folder)) == transcript.parent.name:
                break
        return Path(folder) if isinstance(folder, str) else None

    def title(self) -> str | None:
        return (self._process() or {}).get("name")

    def mode(self) -> str | None:
        switched = None
        for row in traces.newest_rows(self._transcript(), '"permissionMode"'):
            if not isinstance(mode := row.get("permissionMode"), str) or row.get("isSidechain"):
                continue
            if row.get("type") == "permission-mode":
                switched = switched or mode
            else:
                # A headless run repeats the terminal's last switch, though it did not run in that mode.
                switched = mode if str(row.get("entrypoint")).startswith("sdk") else switched or mode
                break
        return switched if switched in self.launch.adapter.modes else None

    def own_arguments(self) -> list[str]:
        entry = self._process()
        words = traces.command_line(entry["pid"]) if entry else []
        rules: list[list[str]] = []
        takes_more = False
        for word in takewhile(lambda word: word != "--", words):
            if re.fullmatch(_TOOL_RULES, word.partition("=")[0]):
                rules.append([word])
                takes_more = word != "--restricted" and "=" not in word  # A prompt may follow these.
            elif takes_more := takes_more and not word.startswith("-"):
                rules[-1].append(word)
        # Each once, since a woken turn may repeat `watch` with the rules that it was given.
        return [word for rule in dict.fromkeys(map(tuple, rules)) for word in rule]

    def notes(self, *, is_caller: bool) -> list[str]:
        settings = _home(self.launch.environment) / "settings.json"
        inbound = (
            traces.json_object(settings.read_bytes()).get("crossSessionInbound")
            if settings.exists()
            else None
        )
        if inbound in ("hold", "refuse") or (inbound is None and self.mode() == "bypassPermissions"):
            return [f"While this session is open, Claude Code will not take a wake without you. {_ACCEPT}"]
        return []

    def _presence(self) -> Presence | None:
        entry = self._process()
        # A wait is looked at every few seconds, so only going ahead is worth starting the CLI for.
        if not (entry and entry.get("status") in _WAITS) and (listed := self._listed()) is not None:
            entry = self._own(listed)
        if not entry:
            return None
        inbox = entry.get("messagingSocketPath")
        wait = _WAITS.get(str(entry.get("status"))) if inbox else "Claude Code is open, and has no inbox."
        return Presence(pid=entry["pid"], inbox=inbox, wait=wait)

    def post(self, text: str, opened: Presence) -> None:
        # With the id, a process that has moved on to another session drops the message.
        line = {"type": "user", "session_id": self.id, "message": {"role": "user", "content": text}}
        token = _inbox_token(_home(self.launch.environment), opened)
        auth = [{"type": "auth", "token": token}] if token else []  # Windows requires it.
        if not traces.post_lines(opened.inbox, *auth, line):
            raise T3pollError("Claude Code is open, and its inbox does not answer.")

    def has_history(self) -> bool:
        return bool(self._transcript())

    def has(self, marker: str) -> bool:
        return any(
            row.get("type") not in _NOT_HISTORY for row in traces.newest_rows(self._transcript(), marker)
        )

    def _held(self, sent_at: float) -> dict[str, Any] | None:
        rows = traces.newest_rows(self._transcript(), "Held peer message")
        held = next((row for row in rows if row.get("type") == "system"), {})
        return held if str(held.get("timestamp", "")) >= clock.iso(sent_at) else None

    def turned_down(self, sent_at: float) -> bool:
        return bool(self._held(sent_at))

    def pending(self, opened: Presence, sent_at: float) -> str | None:
        if held := self._held(sent_at):
            # Held by the user's own setting, it never expires, and a second copy would arrive beside it.
            age = clock.now() - sent_at
            lasts = opened.wait or age < _TIME_TO_APPROVE or 'is "hold"' in str(held.get("content"))
            return f"Claude Code held the wake for your approval. {_ACCEPT}" if lasts else None
        return super().pending(opened, sent_at)


def _home(environ: Mapping[str, str]) -> Path:
    return path_variable("CLAUDE_CONFIG_DIR", environ) or traces.user_home(environ) / ".claude"


def _processes(home: Path) -> list[dict[str, Any]]:
    entries = traces.registered_processes(home / "sessions", "messagingSocketPath")
    return [entry for entry in entries if "sessionId" in entry]


def _inbox_token(home: Path, opened: Presence) -> str | None:
    """Read when it is needed, since each process of a session has another."""
    for path in sorted(home.glob(f"sessions/{opened.pid}.*.key"), key=os.path.getmtime, reverse=True):
        if token := traces.json_object(path.read_bytes()).get("peerToken"):
            return str(token)
    # That file is not documented. This variable is, and Claude gives it to its MCP servers.
    for environ in traces.environments_under(opened.pid):
        if environ.get("CLAUDE_CODE_MESSAGING_SOCKET") == opened.inbox:
            return variable("CLAUDE_CODE_MESSAGING_TOKEN", environ)
    return None


def _maker(home: Path, call: str) -> str | None:
    """The session whose transcript holds this tool call."""
    deadline = time.monotonic() + _TRANSCRIPT_LAG
    while time.monotonic() < deadline:
        fresh = [path for path in home.glob("projects/*/*.jsonl") if clock.now() - path.stat().st_mtime < 600]
        if makers := {path.stem for path in fresh if any(traces.newest_rows(path, f'"{call}"'))}:
            return makers.pop() if len(makers) == 1 else None
        time.sleep(0.05)
    return None


SESSION = ClaudeSession
