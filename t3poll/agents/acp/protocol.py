"""The Agent Client Protocol, version 1. As it stands, for the agent whose command is in the settings."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from t3poll.agents.adapter import (
    COMPACT,
    COMPACTED,
    OWN_TOOLS,
    SERVER,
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
from t3poll.agents.events import (
    Approval,
    Cost,
    Done,
    Error,
    Event,
    Reasoning,
    SessionNamed,
    Text,
    ToolStatus,
    Usage,
)
from t3poll.agents.rpc import CLIENT, Call, Dialogue, Refused, Respond, RpcAdapter
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.processes import module_command

HELLO = Call("initialize", {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": CLIENT})
_MODE = "T3POLL_ACP_MODE"
_NOT_FOUND = -32002
_OWN_TOOL = re.compile(rf"(mcp__)?{SERVER}(__|[_./-])({'|'.join(OWN_TOOLS)})")
_STOPS = {
    "max_tokens": "The answer reached the model's limit.",
    "max_turn_requests": "The turn reached the agent's limit on requests.",
    "refusal": "The model refused to go on.",
}


@dataclass
class _ToolCall:
    """Each update holds only what has changed."""

    name: str
    fields: dict[str, Any] = field(default_factory=dict)
    is_shown: bool = False


class Acp(RpcAdapter):
    provider = "acp"
    title = "ACP agent"
    program = ""
    sign_in = ""
    session_pattern = r"\w[\w./-]{0,199}"
    session_variables = ""
    own_settings: ClassVar[Mapping[str, OwnSetting]] = {
        "mode": OwnSetting("text", "The agent's mode for every turn. Unset, it is `default`.", _MODE)
    }
    permission_arguments = ""
    modes: ClassVar[tuple[str, ...]] = ("configured",)  # t3poll does not know how the agent's own compare.
    asking_mode = editing_mode = "configured"
    pushing_modes = "configured"
    compact_command: ClassVar[str | None] = None  # Where it is known that the agent has one.
    refusal: ClassVar[str | None] = None  # Starts the output of a tool that its own rules forbade.

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self.session_id = assignment.session
        self._is_prompted = False  # Until then, updates only replay the history.
        self._tool_calls: dict[str, _ToolCall] = {}
        self._message: object = None
        self._spent: Counter[str] = Counter()
        self._cost: Cost | None = None

    @property
    def has_tools_running(self) -> bool:
        return bool(self._tool_calls)

    def arguments(self) -> list[str]:
        return list(self.assignment.arguments)

    def servers(self) -> list[dict[str, object]]:
        """With the whole environment, since an agent need pass on none of it."""
        command, *arguments = module_command("t3poll", "mcp")
        environment = {**self.assignment.environment, "T3POLL_HOME": str(state_home())}
        variables = [{"name": name, "value": value} for name, value in environment.items()]
        return [{"name": SERVER, "command": command, "args": arguments, "env": variables}]

    def dialogue(self) -> Dialogue:
        hello = yield HELLO
        place = {"cwd": str(self.assignment.folder), "mcpServers": self.servers()}
        if not self.session_id:
            opened = yield Call("session/new", place)
            self.check_session(opened["sessionId"])
            self.session_id = opened["sessionId"]
        elif not hello.get("agentCapabilities", {}).get("loadSession"):
            raise T3pollError(f"This {self.title} cannot load a session.", "Start a new chat for each turn.")
        else:
            try:
                opened = yield self.about_session("session/load", **place)
            except Refused as error:
                self.session_is_gone = error.code == _NOT_FOUND
                raise
        # A session that is loaded need not have the mode that it had.
        yield from self.configure(opened)
        yield SessionNamed(self.session_id)
        self._is_prompted = True
        compaction = self.compact_command if self.assignment.prompt.strip() == COMPACT else None
        prompt = [{"type": "text", "text": compaction or self.assignment.prompt}]
        ending = self.ending((yield self.about_session("session/prompt", prompt=prompt)))
        if compaction and isinstance(ending, Done):
            yield self.passage(Text, COMPACTED)
        yield ending

    def configure(self, opened: dict[str, Any]) -> Dialogue:
        chosen = self.assignment.environment.get(_MODE)
        options = (each for each in opened.get("configOptions") or [] if each.get("category") == "mode")
        option: dict[str, Any] = next(options, {})
        listed = [mode["id"] for mode in (opened.get("modes") or {}).get("availableModes", [])]
        offered = listed or [choice["value"] for choice in option.get("options", [])]
        if not (chosen or offered):
            return
        if (mode := chosen or "default") not in offered:
            mend = f"Set providers.acp.mode to one of its modes: {', '.join(offered) or 'it has none'}."
            raise T3pollError(f"The {self.title} has no mode {mode}.", mend)
        yield self.set_mode(mode) if listed else self.set_option(option["id"], mode)

    def about_session(self, method: str, **parameters: object) -> Call:
        return Call(method, {"sessionId": self.session_id, **parameters})

    def set_mode(self, mode: str) -> Call:
        return self.about_session("session/set_mode", modeId=mode)

    def set_option(self, option: str, value: str) -> Call:
        return self.about_session("session/set_config_option", configId=option, value=value)

    def ending(self, result: dict[str, Any]) -> Done | Error:
        if (reason := result.get("stopReason")) in _STOPS:
            return Error(_STOPS[reason])
        if reason == "cancelled":
            return Error(f"{self.title} cancelled the turn.")
        if not (spent := result.get("usage") or dict(self._spent)):
            return Done(cost=self._cost)
        usage = Usage(
            input_tokens=count(spent, "inputTokens"),
            cached_tokens=count(spent, "cachedReadTokens"),
            output_tokens=count(spent, "outputTokens"),
        )
        return Done(usage=usage, cost=self._cost)

    def told(self, method: str, parameters: dict[str, Any]) -> Iterator[Event]:
        update = parameters.get("update")
        if method != "session/update" or not isinstance(update, dict):
            raise UnknownLine
        if not self._is_prompted:
            return
        match update:
            case {
                "sessionUpdate": "agent_message_chunk",
                "_meta": {"usage": dict(usage)},
                "content": {"text": ""},
            }:
                self._spent.update({name: count(usage, name) for name in usage})
            case {"sessionUpdate": "agent_message_chunk" | "agent_thought_chunk" as sort, "content": content}:
                kind: type[Text] | type[Reasoning] = Text if sort == "agent_message_chunk" else Reasoning
                is_same, self._message = update.get("messageId") == self._message, update.get("messageId")
                if text := text_in(content):
                    yield kind(text) if is_same else self.passage(kind, text)
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(call)}:
                yield from self._tool(call, update)
            case {
                "sessionUpdate": "usage_update",
                "cost": {"currency": "USD", "amount": int(usd) | float(usd)},
            }:
                self._cost = Cost(usd=usd, covers="session")

    def asked(self, method: str, parameters: dict[str, Any], respond: Respond) -> Iterator[Event]:
        match method, parameters:
            case "session/request_permission", {
                "toolCall": {"toolCallId": str(call)} as asked,
                "options": list(options),
            }:
                pass
            case _:
                raise UnknownLine

        def reply(allow: bool) -> None:
            wanted = "allow_once" if allow else "reject_once"
            chosen = next((option["optionId"] for option in options if option.get("kind") == wanted), None)
            respond(
                {
                    "outcome": {"outcome": "selected", "optionId": chosen}
                    if chosen
                    else {"outcome": "cancelled"}
                }
            )

        yield from self._tool(call, asked, is_complete=True)
        tool = self._tool_calls[call]
        if self.needs_no_approval(tool.name, tool.fields):
            reply(True)
        else:
            yield self.approval(reply, tool_id=call, name=tool.name, **self.subject(tool.fields))

    def needs_no_approval(self, name: str, tool: Mapping[str, Any]) -> bool:
        # Some agents let the model write the title of a command.
        return tool.get("kind", "other") == "other" and bool(_OWN_TOOL.fullmatch(name))

    def is_allowed_unattended(self, approval: Approval) -> bool:
        folder = self.assignment.folder.resolve()
        edits = [(folder / path).resolve().is_relative_to(folder) for path in approval.paths]
        return approval.command is not None or (bool(edits) and all(edits))

    def subject(self, tool: Mapping[str, Any]) -> dict[str, object]:
        given = tool["rawInput"] if isinstance(tool.get("rawInput"), dict) else {}
        content = [each for each in tool.get("content") or [] if isinstance(each, dict)]
        subject: dict[str, object] = {"input": given, "reason": text_in(content)}
        if tool.get("kind") == "execute" and isinstance(command := given.get("command"), str):
            folder = given.get("cwd") or given.get("workdir") or given.get("directory")
            subject["command"] = run_in(folder, self.assignment.folder, command)
        elif edits := [each for each in content if each.get("type") == "diff"]:
            diffs = (
                diff_of(str(each.get("path")), text_in(each.get("oldText")), text_in(each.get("newText")))
                for each in edits
            )
            subject |= {"diff": "\n".join(diffs), "paths": [str(each.get("path")) for each in edits]}
        elif tool.get("kind") == "edit" and isinstance(diff := given.get("diff"), str):
            subject["diff"] = diff
        elif title := tool.get("title"):  # It may be all that tells two tools apart.
            subject["input"] = {"call": title, "input": given}
        return subject

    def _tool(self, call: str, update: dict[str, Any], *, is_complete: bool = False) -> Iterator[Event]:
        tool = self._tool_calls.setdefault(call, _ToolCall(_name_of(update)))
        earlier, given = tool.fields.get("rawInput"), update.get("rawInput")
        tool.fields |= {name: value for name, value in update.items() if value is not None}
        if isinstance(earlier, dict) and isinstance(given, dict):
            tool.fields["rawInput"] = given = earlier | given
        status = tool.fields.get("status", "pending")
        # A call is announced while the model is still writing its input.
        is_complete |= status != "pending" or (isinstance(given, dict) and bool(given.keys() - {"cwd"}))
        if is_complete and not tool.is_shown:
            tool.is_shown = True
            yield tool_start(call, tool.name, tool.fields.get("rawInput"))
        if status in ("completed", "failed"):
            del self._tool_calls[call]
            output = text_in(update.get("content")) or text_in(update.get("rawOutput"))
            yield tool_end(call, self._status(status, output, update.get("rawOutput")), output)

    def _status(self, status: str, output: str, raw: object) -> ToolStatus:
        match raw:
            case {"code": "denied"}:
                return "denied"
            case {"metadata": {"exit": code}} | {"contents": [{"exitCode": code}, *_]} if code != 0:
                return "failed"
        if status == "completed":
            return "ok"
        return "denied" if self.refusal and re.match(self.refusal, output) else "failed"


def _name_of(call: dict[str, Any]) -> str:
    """The protocol has no field for a tool's name. Its first title is that, unless it is a sentence."""
    match call:
        case {"_meta": {"toolName": str(name)}}:
            return name
        case {"title": str(title)} if re.fullmatch(r"\S+", title) or "kind" not in call:
            return title
    return str(call.get("kind", "tool"))


ADAPTER = Acp
