"""A Claude Code session: its transcript, the processes that are running, and their inbox sockets."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from t3poll.agents import traces
from t3poll.agents.adapter import text_in
from t3poll.agents.claude.protocol import ALLOW_UNATTENDED
from t3poll.agents.session import MARKER, LastTurn, Presence, Session
from t3poll.news.snapshot import epoch
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import path_variable, variable
from t3poll.support.errors import T3pollError
from t3poll.support.processes import run_program

_WAITS = {"busy": "Claude Code is in a turn.", "waiting": "Claude Code is waiting for an answer from you."}
_NOT_HISTORY = ("queue-operation", "system", "last-prompt")
_TOOL_RULES = r"--((dis)?allowed(Tools|-tools)|tools|restricted)"
_RULE_TO_PUSH = re.compile(r"(^|[ ,=])Bash($|[ ,]|\((\*|git[: ]?\*|git push))")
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
        kept = (rule for rule in dict.fromkeys(map(tuple, rules)) if rule != (ALLOW_UNATTENDED,))
        return [word for rule in kept for word in rule]

    def could_push(self, mode: str) -> bool:
        project = (self.folder() or Path()) / ".claude"
        files = (_home(self.launch.environment) / "settings.json", *project.glob("settings*.json"))
        rules = list(self.launch.arguments)
        for settings in (traces.json_object(path.read_bytes()) for path in files if path.is_file()):
            match settings:
                case {"permissions": {"allow": list(allowed)}}:
                    rules += map(str, allowed)
        return super().could_push(mode) or (mode != "plan" and any(map(_RULE_TO_PUSH.search, rules)))

    def _said_by(self, role: str) -> Iterator[tuple[dict[str, Any], str]]:
        """Each row with its text, last first."""
        for row in traces.newest_rows(self._transcript(), f'"{role}"'):
            if (
                row.get("type") == role
                and not row.get("isSidechain")
                and isinstance(row.get("message"), dict)
            ):
                content = row["message"].get("content")
                blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
                yield row, text_in([block for block in blocks if block.get("type") == "text"])

    def last_turn(self) -> LastTurn | None:
        if not (newest := next(self._said_by("assistant"), None)):
            return None
        row, text = newest
        spoken = (
            text for row, text in self._said_by("assistant") if text and not row.get("isApiErrorMessage")
        )
        turn = LastTurn(epoch(str(row.get("timestamp"))), next(spoken, ""))
        match row:
            case {"isApiErrorMessage": True, "quotaLimits": {"status": "rejected", "resetsAt": int(at)}}:
                return turn._replace(error=text, resets_at=at)
            case {"isApiErrorMessage": True}:
                return turn._replace(error=text)
        return turn

    def person_wrote_at(self) -> float | None:
        # What Claude Code adds in the user's name is flagged, or begins with a tag.
        for row, text in self._said_by("user"):
            if (
                text
                and text[0] != "<"
                and MARKER not in text
                and not row.keys() & {"isMeta", "isCompactSummary"}
            ):
                return epoch(str(row.get("timestamp")))
        return None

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
        return _presence_of(entry)

    def _glance(self) -> Presence | None:
        return _presence_of(self._process())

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


def _presence_of(entry: dict[str, Any] | None) -> Presence | None:
    if not entry:
        return None
    inbox, status = entry.get("messagingSocketPath"), str(entry.get("status"))
    wait = _WAITS.get(status) or (None if inbox else "Claude Code is open, and has no inbox.")
    return Presence(
        pid=entry["pid"], inbox=inbox, wait=wait, is_busy=status == "busy", is_asking=status == "waiting"
    )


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
