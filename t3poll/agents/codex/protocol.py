"""Codex's app server. A mode is a sandbox or `profile:NAME`, then any of `+network` and `+auto-review`."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from t3poll.agents.adapter import (
    COMPACT,
    COMPACTED,
    OWN_TOOLS,
    SERVER,
    UUID,
    Assignment,
    OwnSetting,
    UnknownLine,
    count,
    diff_of,
    run_in,
    text_in,
    tool_end,
    tool_start,
)
from t3poll.agents.codex import options
from t3poll.agents.events import (
    Done,
    Error,
    Event,
    Reasoning,
    SessionNamed,
    Text,
    ToolStart,
    ToolStatus,
    Usage,
)
from t3poll.agents.rpc import CLIENT, Call, Dialogue, Refused, Respond, RpcAdapter
from t3poll.agents.traces import json_object
from t3poll.support.environment import activated_prefix
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_folder

# Made ahead, so that a shadow home links to them instead of growing its own.
_SHARED_FOLDERS = ("sessions", "archived_sessions", "thread-writer-locks")
_OF_ONE_ACCOUNT = ("auth.json", "models_cache.json", "log", "tmp")
# Codex's sandbox fails a system call, and only the command's own words tell that it did.
_REFUSED_WRITE = re.compile(r"Read-only file system|Operation not permitted")
_REFUSED_NETWORK = re.compile(
    r"Could not resolve host|Network is unreachable|error connecting to|Could(n't| not) connect to server"
)
_DELTAS: dict[str, type[Text] | type[Reasoning]] = {
    "item/agentMessage/delta": Text,
    "item/reasoning/summaryTextDelta": Reasoning,
}
# The model may name any shell, so only the system's own goes without saying.
_USUAL_SHELL = re.compile(r"(/usr|/usr/local|/opt/homebrew)?/bin/(ba|z)?sh")
_NOTICES = ("error", "warning", "configWarning")
HELLO = Call("initialize", {"clientInfo": CLIENT, "capabilities": {"experimentalApi": True}})


class Codex(RpcAdapter):
    provider = "codex"
    title = "Codex"
    program = "codex"
    sign_in = "codex login"
    session_pattern = UUID  # Asked to resume anything else, it starts a new thread.
    session_variables = r"CODEX_(THREAD_ID|SESSION_ID|TOOL_CALL_ID|CI|SANDBOX\w*)"
    own_settings: ClassVar = {
        "home": OwnSetting("folder", "Codex's home (CODEX_HOME).", "CODEX_HOME"),
        "shadow_home": OwnSetting("folder", "A second home that shares all but the sign-in with the first."),
    }
    permission_arguments = (
        r"-s[= ]?[a-z-]+|--sandbox[= ].+"
        r"|--(approve-for-me|dangerously-bypass-approvals-and-sandbox|yolo)"
        r"|(-c|--config)[= ]?(sandbox_|approval|default_permissions|permissions).+"
    )
    mode_arguments = r"-s|--(sandbox|approve-for-me|dangerously-bypass-approvals|yolo)|sandbox_mode"
    modes = ("read-only", "workspace-write", "danger-full-access")
    asking_mode = "read-only"
    editing_mode = "workspace-write"
    pushing_modes = r"danger-full-access.*|profile:.*|.*\+auto-review"
    routine_stderr = r"WARNING: proceeding|.*could not find bubblewrap"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._options = self.options_in(assignment.arguments, options.KNOWN)
        self._thread: str | None = None
        self._sandbox: Mapping[str, Any] = {}
        self._rollout: _Rollout | None = None
        self._running: dict[str, dict[str, Any]] = {}
        self._shown: set[str] = set()  # Items of which some event has gone out.
        self._approved: set[str] = set()
        self._usage: Usage | None = None

    @classmethod
    def check_arguments(cls, arguments: Sequence[str]) -> None:
        cls.options_in(arguments, options.KNOWN)

    @classmethod
    def prepare_environment(cls, settings: Mapping[str, str], environment: dict[str, str]) -> None:
        super().prepare_environment(settings, environment)
        if "shadow_home" in settings:
            shadow = Path(settings["shadow_home"]).expanduser()
            _link_shadow(Path(settings.get("home", "~/.codex")).expanduser(), shadow)
            environment["CODEX_HOME"] = str(shadow)

    @classmethod
    def narrower(cls, one: str, other: str) -> str:
        (first, *extras), (second, *others) = one.split("+"), other.split("+")
        if second == "danger-full-access":
            others.append("network")
        if first == "danger-full-access":
            extras.append("network")
        sandbox = super().narrower(first, second)
        shared = {*extras} & {*others} - (set() if sandbox == "workspace-write" else {"network"})
        return "+".join([sandbox, *sorted(shared, reverse=True)])

    @classmethod
    def unattended_mode(cls, mode: str) -> str:
        sandbox, *extras = mode.split("+")
        if sandbox not in ("read-only", "workspace-write"):
            return mode
        return "+".join(dict.fromkeys(["workspace-write", "network", *extras]))

    def arguments(self) -> list[str]:
        passed_on = (word for option in self._options if option[0] in options.PASSED_ON for word in option)
        return ["app-server", *filter(None, passed_on)]

    def dialogue(self) -> Dialogue:
        yield HELLO
        self.send(method="initialized")
        # With no `cwd`: naming it beside a sandbox that writes could make Codex trust the folder for good.
        if session := self.assignment.session:
            try:
                opened = yield Call(
                    "thread/resume", {"threadId": session, "excludeTurns": True, **self._settings()}
                )
            except Refused as error:
                self.session_is_gone = "no rollout found" in str(error)
                raise
        else:
            opened = yield Call("thread/start", self._settings())
        self._thread, self._sandbox = opened["thread"]["id"], opened["sandbox"]
        self._rollout = _Rollout(Path(path)) if (path := opened["thread"].get("path")) else None
        if session not in (None, self._thread):
            yield SessionNamed(opened["thread"]["id"])
        elif self.assignment.prompt.strip() == COMPACT:
            yield Call("thread/compact/start", {"threadId": self._thread})
        else:
            prompt = [{"type": "text", "text": self.assignment.prompt}]
            yield Call("turn/start", {"threadId": self._thread, "input": prompt})

    def _settings(self) -> dict[str, object]:
        """The approval policy is the user's own: Codex would save another to the thread."""
        turn = self.assignment
        config = options.configuration(self._options, options.home_of(turn.environment), turn.folder)
        if activated_prefix(turn.environment):  # A login shell sets PATH anew, and so would deactivate it.
            config.setdefault("allow_login_shell", False)
        if self.mode:
            sandbox, *extras = self.mode.split("+")
            config["sandbox_mode"] = (
                sandbox if sandbox in self.modes else None
            )  # A thread keeps a named profile.
            if sandbox == "workspace-write":
                config["sandbox_workspace_write.network_access"] = "network" in extras
                if turn.unattended:
                    options.allow_commits(config, turn.folder, turn.environment)
            if "auto-review" not in extras:
                config["approvals_reviewer"] = "user"
        named = {
            "sandbox": "sandbox_mode",
            "approvalPolicy": "approval_policy",
            "approvalsReviewer": "approvals_reviewer",
        }
        return {**{name: config.pop(key, None) for name, key in named.items()}, "config": config}

    def told(self, method: str, parameters: dict[str, Any]) -> Iterator[Event]:
        if method in _NOTICES:
            raise UnknownLine  # Its warnings and its "Reconnecting" end nothing.
        is_own = parameters.get("threadId") == self._thread  # Otherwise it is a subagent's.
        match method, parameters:
            case _, {"itemId": str(item), "delta": str(text)} if method in _DELTAS and is_own:
                kind, passage = _DELTAS[method], f"{item} {parameters.get('summaryIndex', 0)}"
                yield kind(text) if passage in self._shown else self.passage(kind, text)
                self._shown.add(passage)
            case "item/started", {"item": {"id": str(call)} as item} if start := _start(call, item):
                self._running[call] = item
                self._shown.add(call)
                yield start
            case "item/completed", {"item": {"id": str(call)} as item} if start := _start(call, item):
                yield from [] if self._running.pop(call, None) else [start]
                self._shown.add(call)
                output = text_in(item.get("aggregatedOutput") or item.get("error") or item.get("result"))
                yield tool_end(call, self._status(call, item, output), output)
            case "item/completed", {"item": dict(item)} if is_own:
                yield from self._said(item)
            case "thread/tokenUsage/updated", {"tokenUsage": {"total": total}} if is_own:
                self._usage = Usage(
                    input_tokens=count(total, "inputTokens"),
                    cached_tokens=count(total, "cachedInputTokens"),
                    output_tokens=count(total, "outputTokens"),
                    covers="session",
                )
                yield from self._unreported()
            case "turn/completed", {"turn": dict(turn)} if is_own:
                yield from self._unreported()
                why = _readable(text_in(turn.get("error"))) or "Codex interrupted the turn."
                yield Done(usage=self._usage) if turn.get("status") == "completed" else Error(why)

    def _said(self, item: dict[str, Any]) -> Iterator[Event]:
        is_streamed = f"{item.get('id')} 0" in self._shown
        match item:
            case {"type": "userMessage"}:
                yield SessionNamed(
                    str(self._thread)
                )  # Only now, so that it also tells that the prompt is stored.
            case {"type": "contextCompaction"} if self.assignment.prompt.strip() == COMPACT:
                yield SessionNamed(str(self._thread))
                yield self.passage(Text, COMPACTED)
            case {"type": "agentMessage", "text": str(text)} if text and not is_streamed:
                yield self.passage(Text, text)
            case {"type": "reasoning", "summary": [_, *_] as parts} if not is_streamed:
                yield self.passage(Reasoning, "\n\n".join(map(str, parts)))

    def asked(self, method: str, parameters: dict[str, Any], respond: Respond) -> Iterator[Event]:
        call = str(parameters.get("itemId"))
        yes: dict[str, object] = {"decision": "accept"}
        no: dict[str, object] = {"decision": "decline"}
        subject: dict[str, object]
        match method, parameters:
            case "item/commandExecution/requestApproval", _:
                extras = ("additionalPermissions", "networkApprovalContext")
                given = {
                    name: parameters[name] for name in ("command", "cwd", *extras) if parameters.get(name)
                }
                is_plain = "command" in given and not given.keys() & set(extras)
                command = (
                    run_in(given.get("cwd"), self.assignment.folder, _script(given["command"]))
                    if is_plain
                    else None
                )
                subject = {"name": "shell", "input": given, "command": command}
            case "item/fileChange/requestApproval", _ if call in self._running:
                subject = {"name": "edit", "input": {}, **_edit(self._running[call]["changes"])}
            case "item/permissions/requestApproval", {"permissions": dict(wanted)}:
                yes, no = {"permissions": wanted, "scope": "turn"}, {"permissions": {}, "scope": "turn"}
                subject = {"name": "permissions for this turn", "input": wanted}
            case "mcpServer/elicitation/request", {
                "serverName": server,
                "_meta": {"codex_approval_kind": "mcp_tool_call"} as tool,
            }:
                yes, no = {"action": "accept", "content": {}}, {"action": "decline"}
                if server == SERVER and tool.get("tool_name") in OWN_TOOLS:
                    respond(yes)
                    return
                calls = (
                    key
                    for key, item in self._running.items()
                    if (item.get("server"), item.get("tool")) == (server, tool.get("tool_name"))
                )
                call = next(calls, call)
                subject = {
                    "name": f"{server}.{tool.get('tool_name')}",
                    "input": tool.get("tool_params") or {},
                }
            case _:
                raise UnknownLine

        def reply(allow: bool) -> None:
            self._approved.update([call] if allow else [])
            respond(yes if allow else no)

        yield self.approval(reply, tool_id=call, reason=text_in(parameters.get("reason")), **subject)

    def _status(self, call: str, item: Mapping[str, Any], output: str) -> ToolStatus:
        status = item.get("status", "completed")
        if status == "completed":
            return "ok"
        is_refused = _REFUSED_WRITE.search(output) or (
            not self._sandbox.get("networkAccess") and _REFUSED_NETWORK.search(output)
        )
        is_sandboxed = (
            item["type"] == "commandExecution" and self._is_sandboxed and call not in self._approved
        )
        return "denied" if status == "declined" or (is_refused and is_sandboxed) else "failed"

    @property
    def _is_sandboxed(self) -> bool:
        return self._sandbox.get("type") in ("readOnly", "workspaceWrite")

    def _unreported(self) -> Iterator[Event]:
        """A command that is refused at once gets no item. Only the rollout shows that it was tried."""
        for call, command, output in self._rollout.new_commands() if self._rollout else ():
            if call not in self._shown:
                is_refused = self._is_sandboxed and re.search(
                    r"exited with code [1-9]|[Rr]eject|approval", output
                )
                yield tool_start(call, "shell", {"command": command})
                yield tool_end(
                    call, "denied" if is_refused else "failed", output.partition("Output:\n")[2] or output
                )


class _Rollout:
    """The thread's own file, from where this turn begins."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = path.stat().st_size if path.exists() else 0
        self._commands: dict[str, object] = {}

    def new_commands(self) -> Iterator[tuple[str, object, str]]:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._offset)
            for line in takewhile(lambda line: line.endswith(b"\n"), file):
                self._offset += len(line)
                match json_object(line).get("payload") if b"function_call" in line else None:
                    case {"name": "exec_command", "call_id": str(call), "arguments": str(given)}:
                        self._commands[call] = json_object(given).get("cmd")
                    case {"call_id": str(call), "output": output} if call in self._commands:
                        yield call, self._commands.pop(call), text_in(output)


def _start(call: str, item: Mapping[str, Any]) -> ToolStart | None:
    match item:
        case {"type": "commandExecution", "command": str(command)}:
            return tool_start(call, "shell", {"command": _script(command)})
        case {"type": "fileChange", "changes": list(changes)}:
            listed = [{"path": change["path"], "kind": change["kind"]["type"]} for change in changes]
            paths = ", ".join(each["path"] for each in listed)
            return tool_start(
                call, "edit", {"path": paths, "changes": listed, "diff": _edit(changes)["diff"]}
            )
        case {"type": "mcpToolCall", "server": server, "tool": tool}:
            return tool_start(call, f"{server}.{tool}", item.get("arguments"))
        case {"type": "webSearch"}:
            return tool_start(call, "web_search", {"query": item.get("query")})
    return None


def _script(command: str) -> str:
    """What the model wrote, without the `/bin/bash -lc` in which Codex wraps it."""
    with suppress(ValueError):
        match shlex.split(command):
            case [shell, "-lc" | "-c", script] if _USUAL_SHELL.fullmatch(shell):
                return script
    return command


def _edit(changes: list[dict[str, Any]]) -> dict[str, object]:
    """For a file that is added or deleted, `diff` is its text."""
    diffs: list[str] = []
    paths: list[str] = []
    for change in changes:
        path, kind, text = change["path"], change["kind"], change["diff"]
        target = kind.get("move_path") or path
        paths += {path, target}
        if kind["type"] == "update":
            diffs.append(f"--- {path}\n+++ {target}\n{text.rstrip()}")
        else:
            old, new = ("", text) if kind["type"] == "add" else (text, "")
            diffs.append(f"{kind['type']} {path}\n{diff_of(path, old, new)}")
    return {"diff": "\n".join(diffs), "paths": paths}


def _readable(message: str) -> str:
    """Codex passes some API errors on as the JSON that it got."""
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(message)["error"]["message"])
    return message


def _link_shadow(home: Path, shadow: Path) -> None:
    """Let `shadow` share the threads and settings of `home`. What it already has is left alone."""
    if shadow.resolve() == home.resolve():
        raise T3pollError("providers.codex.shadow_home must be another folder than Codex's home.")
    private_folder(shadow)
    for name in _SHARED_FOLDERS:
        private_folder(home / name)
    for entry in home.iterdir():
        # SQLite follows the link to a database, and keeps its side files there.
        if entry.name not in _OF_ONE_ACCOUNT and not entry.name.endswith(("-wal", "-shm", "-journal")):
            with suppress(FileExistsError):
                (shadow / entry.name).symlink_to(entry, target_is_directory=entry.is_dir())


ADAPTER = Codex
