"""OpenCode, over ACP. A mode is one of its agents, perhaps followed by `+` and what must be asked for."""

import json
import os
import socket
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, ClassVar
from urllib.parse import quote

from t3poll.agents.acp.protocol import Acp
from t3poll.agents.adapter import COMPACT, Assignment, OwnSetting, count
from t3poll.agents.events import Cost, Done, Error, Event, Usage
from t3poll.agents.rpc import Dialogue, Respond

# Left alone it edits, and runs any command with no sandbox.
_LIMITS = {"no-edits": {"edit": "ask", "bash": "ask"}, "no-shell": {"bash": "ask"}}
_PASSED_ON = {"pure": "", "print-logs": "", "log-level=": ""}
_OPTIONS = {**_PASSED_ON, "model=": "m", "variant=": "", "agent=": "", "auto": "", "thinking": ""}
_LOOK_EVERY = 0.5


class OpenCode(Acp):
    provider = "opencode"
    title = "OpenCode"
    program = "opencode"
    sign_in = "opencode auth login"
    session_variables = r"OPENCODE|OPENCODE_(PID|CLIENT)|T3POLL_OPENCODE_SESSION"
    own_settings: ClassVar[Mapping[str, OwnSetting]] = {}
    permission_arguments = r"--auto|--agent[= ].+"
    modes = ("plan+no-edits",)  # Agents are the user's own, and have no order.
    asking_mode = "+no-edits"
    editing_mode = "+no-shell"
    pushing_modes = r"(?!plan$)[^+]+"
    compact_command = COMPACT
    refusal = "The user has specified a rule"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._agent, _, self._limit = (assignment.mode or "").partition("+")
        self._options = dict(self.options_in(assignment.arguments, _OPTIONS))
        self._server = _Server(str(assignment.folder))
        self._before: dict[str, Any] = {}
        self._seen: set[str] = set()
        self._look_at = 0.0

    @classmethod
    def check_arguments(cls, arguments: Sequence[str]) -> None:
        cls.options_in(arguments, _OPTIONS)

    @classmethod
    def narrower(cls, one: str, other: str) -> str:
        (agent, _, limit), (other_agent, _, other_limit) = one.partition("+"), other.partition("+")
        limits = [name for name in _LIMITS if name in (limit, other_limit)]
        return "+".join(["plan" if other_agent == "plan" else agent, *limits[:1]])

    @classmethod
    def unattended_mode(cls, mode: str) -> str:
        return f"build{cls.asking_mode}" if cls.only_plans(mode) else mode

    def arguments(self) -> list[str]:
        passed_on = [
            f"{name}={value}" if value else name
            for name, value in self._options.items()
            if name[2:] + "=" * bool(value) in _PASSED_ON
        ]
        return ["acp", *passed_on, *self._server.arguments(), "--cwd", str(self.assignment.folder)]

    def variables(self) -> dict[str, str]:
        if not self._limit:
            return self._server.variables
        try:
            rules = dict(json.loads(self.assignment.environment.get("OPENCODE_PERMISSION", "{}")))
        except (ValueError, TypeError):
            rules = {}
        limits = {tool: rule for tool, rule in _LIMITS[self._limit].items() if rules.get(tool) != "deny"}
        return self._server.variables | {"OPENCODE_PERMISSION": json.dumps(rules | limits)}

    def servers(self) -> list[dict[str, object]]:
        return []  # Ours would replace the one that `setup` registered, and drop the user's variables.

    def configure(self, opened: dict[str, Any]) -> Dialogue:
        for flag, option in (("--model", "model"), ("--variant", "effort")):
            if flag in self._options:
                yield self.set_option(option, self._options[flag])
        if agent := self._agent or self._options.get("--agent"):
            yield self.set_mode(agent)
        self._before = self._server.call("GET", f"/session/{self.session_id}") or {}

    def needs_no_approval(self, name: str, tool: Mapping[str, Any]) -> bool:
        return "--auto" in self._options or super().needs_no_approval(name, tool)

    def asked(self, method: str, parameters: dict[str, Any], respond: Respond) -> Iterator[Event]:
        if method == "fs/write_text_file":
            respond({})  # It only tells an editor of a file that it writes itself.
        else:
            yield from super().asked(method, parameters, respond)

    def look_around(self) -> Iterator[Event]:
        """It passes on no subagent's request, and the subagent would wait for ever."""
        yield from super().look_around()
        if not self.has_tools_running or time.monotonic() < self._look_at:
            return
        for request in self._server.call("GET", "/permission") or []:
            if request["sessionID"] == self.session_id or request["id"] in self._seen:
                continue
            self._seen.add(request["id"])
            name, reply = request["permission"], partial(self._server.reply, request["id"])
            given = request["metadata"] or {"patterns": request["patterns"]}
            tool = {"kind": {"bash": "execute", "edit": "edit"}.get(name, "other"), "rawInput": given}
            if self.needs_no_approval(name, tool):
                reply(True)
            else:
                yield self.approval(reply, tool_id=request["id"], name=name, **self.subject(tool))
        self._look_at = time.monotonic() + _LOOK_EVERY

    def ending(self, result: dict[str, Any]) -> Done | Error:
        """Over ACP it counts only the model's last step."""
        ending = super().ending(result)
        after = self._server.call("GET", f"/session/{self.session_id}") or {}
        if isinstance(ending, Error) or not ("tokens" in after and "tokens" in self._before):
            return ending
        fresh, cached, output, usd = (
            now - then for now, then in zip(_totals(after), _totals(self._before), strict=True)
        )
        usage = Usage(input_tokens=fresh + cached, cached_tokens=cached, output_tokens=output)
        return Done(usage=usage, cost=Cost(usd=usd))


def _totals(session: dict[str, Any]) -> list[Any]:
    tokens, cache = session["tokens"], session["tokens"].get("cache")
    fresh = count(tokens, "input") + count(cache, "write")
    return [fresh, count(cache, "read"), count(tokens, "output", "reasoning"), session.get("cost", 0)]


class _Server:
    """The HTTP server that `opencode acp` always opens. Without a password, any local user could drive it."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._port = 0
        self.variables = {
            "OPENCODE_SERVER_USERNAME": "t3poll",
            "OPENCODE_SERVER_PASSWORD": os.urandom(16).hex(),
        }

    def arguments(self) -> list[str]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        return ["--hostname", "127.0.0.1", "--port", str(self._port)]

    def reply(self, request: str, allow: bool) -> None:
        self.call("POST", f"/permission/{request}/reply", {"reply": "once" if allow else "reject"})

    def call(self, method: str, path: str, body: object = None) -> Any:
        """None if it fails."""
        from http.client import (
            HTTPConnection,
            HTTPException,
        )  # Every reader of the settings loads this module.

        credentials = b64encode(":".join(self.variables.values()).encode()).decode()
        headers = {"Authorization": f"Basic {credentials}", "Content-Type": "application/json"}
        connection = HTTPConnection("127.0.0.1", self._port, timeout=10)
        with suppress(OSError, HTTPException, ValueError), closing(connection):
            target = f"{path}?directory={quote(self._folder)}"
            connection.request(method, target, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            return json.load(response) if response.status == 200 else None
        return None


ADAPTER = OpenCode
