"""An OpenCode session: its database, and the inbox that `plugin.js` gives each running process."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from t3poll.agents import traces
from t3poll.agents.session import MARKER, HostProcess, LastTurn, Presence, Session
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import path_variable, variable
from t3poll.support.errors import T3pollError

_INSTALL = "Run `t3poll setup --agent opencode` to install its plugin."

_CALLS_IN_PROGRESS = """
    select distinct session_id from part
    where session_id in (select id from session where time_updated > ?1 - 86400000)
      and time_updated > ?1
      and json_extract(data, '$.tool') like '%t3poll%watch'
      and json_extract(data, '$.state.status') in ('pending', 'running')
"""
_ROOT = """
    with recursive line(id, parent_id) as (
        select id, parent_id from session where id = ?
        union select session.id, session.parent_id from session join line on session.id = line.parent_id
    ) select id from line where parent_id is null
"""
_LAST_AGENT = """
    select json_extract(data, '$.agent') from message
    where session_id = ? and json_extract(data, '$.role') = 'user' order by time_created desc limit 1
"""
_LAST_ANSWER = """
    select time_created, json_extract(data, '$.error.name'), json_extract(data, '$.error.data.message')
    from message where session_id = ? and json_extract(data, '$.role') = 'assistant'
    order by time_created desc limit 1
"""
_LAST_TEXT = """
    select {} from part join message on message.id = message_id
    where part.session_id = ? and json_extract(message.data, '$.role') = ? and not instr(part.data, ?)
      and json_extract(part.data, '$.type') = 'text' and json_extract(part.data, '$.synthetic') is null
    order by part.time_updated desc limit 1
"""


class OpenCodeSession(Session):
    client = "opencode"
    shell_variable = "OPENCODE_PID"
    is_named_early = True
    where_to_look = "Check the id with `opencode session list`, and XDG_DATA_HOME."

    @classmethod
    def identify(cls, caller: Caller) -> str | None:
        database = _database(caller.environ)
        if not caller.client:
            inside = traces.is_ancestor(variable("OPENCODE_PID", caller.environ))
            session = variable("T3POLL_OPENCODE_SESSION", caller.environ) if inside else None
        elif not (session := caller.session):
            calls = traces.query(database, _CALLS_IN_PROGRESS, (clock.now() - 120) * 1000)
            session = calls[0][0] if len(calls) == 1 else None
        # A subagent's session ends with its task. The wake is for the one that started it.
        return session and next((root for (root,) in traces.query(database, _ROOT, session)), session)

    @classmethod
    def host_of(cls, caller: Caller) -> HostProcess | None:
        pid = variable("OPENCODE_PID", caller.environ) or ""
        return {"pid": int(pid), "since": clock.now()} if pid.isdecimal() else None

    def _value(self, sql: str, *parameters: str) -> Any:
        rows = traces.query(_database(self.launch.environment), sql, self.id, *parameters)
        return rows[0][0] if rows else None

    def exists(self) -> bool:
        return bool(self._value("select 1 from session where id = ?"))

    def folder(self) -> Path | None:
        folder = self._value("select directory from session where id = ?")
        return Path(folder) if folder else None

    def title(self) -> str | None:
        return self._value("select title from session where id = ?") or None

    def mode(self) -> str | None:
        agent = self._value(_LAST_AGENT)
        return f"{agent}{super().mode() or ''}" if agent else None

    def notes(self, *, is_caller: bool) -> list[str]:
        opened = self._presence()
        if opened and opened.inbox:
            notes = []
        elif opened:
            notes = [f"Wakes wait until this OpenCode exits, since t3poll has no way into it. {_INSTALL}"]
        else:
            notes = [
                "t3poll can tell that an OpenCode session is open only through its plugin, and only once "
                "that window has used the session. Otherwise a wake resumes it in the background."
            ]
        if limit := super().mode():
            notes.append(f"Wakes keep the limit that t3poll's chat set on this session ({limit[1:]}).")
        elif not is_caller:
            notes.append("OpenCode does not record OPENCODE_PERMISSION, so wakes run with this caller's.")
        return notes

    def _presence(self) -> Presence | None:
        found = []
        for entry in traces.registered_processes(_home(self.launch.environment) / "t3poll", "inbox"):
            status = entry.get("sessions", {}).get(self.id)
            if status or self.id in traces.command_line(entry["pid"]):
                # `opencode run` exits when its own turn is over, whatever else it has been handed.
                busy = entry.get("headless") or status not in (None, "idle")
                wait = "OpenCode is in a turn." if busy else None
                found.append(
                    Presence(pid=entry["pid"], inbox=entry.get("inbox"), wait=wait, is_busy=bool(busy))
                )
        if not found and self.host and traces.runs(self.host["pid"], since=self.host["since"]):
            return Presence(wait=f"OpenCode has the session open, and t3poll has no way in. {_INSTALL}")
        return max(found, key=lambda opened: bool(opened.wait), default=None)

    def post(self, text: str, opened: Presence) -> None:
        # With no agent named, OpenCode would answer a session in `plan` with `build`.
        line = {"session": self.id, "agent": self._value(_LAST_AGENT), "text": text}
        if not traces.post_lines(opened.inbox, line):
            raise T3pollError("OpenCode is open, and its t3poll plugin does not answer.")

    def last_turn(self) -> LastTurn | None:
        for at, name, message in traces.query(_database(self.launch.environment), _LAST_ANSWER, self.id):
            words = self._value(_LAST_TEXT.format("json_extract(part.data, '$.text')"), "assistant", MARKER)
            return LastTurn(
                at / 1000, words or "", None if name == "MessageAbortedError" else message or name
            )
        return None

    def person_wrote_at(self) -> float | None:
        at: float | None = self._value(_LAST_TEXT.format("message.time_created / 1000.0"), "user", MARKER)
        return at

    def has_history(self) -> bool:
        return self.exists()

    def has(self, marker: str) -> bool:
        return bool(self._value("select 1 from part where session_id = ? and instr(data, ?) limit 1", marker))


def _home(environ: Mapping[str, str]) -> Path:
    data = path_variable("XDG_DATA_HOME", environ) or traces.user_home(environ) / ".local" / "share"
    return data / "opencode"


def _database(environ: Mapping[str, str]) -> Path:
    return _home(environ) / (variable("OPENCODE_DB", environ) or "opencode.db")


SESSION = OpenCodeSession
