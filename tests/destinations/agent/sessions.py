"""Sessions on disk, laid out as the real CLIs leave them."""

import json
import os
import re
import sqlite3
import sys
import threading
import time
from contextlib import closing, suppress
from multiprocessing.connection import Listener
from pathlib import Path

from t3poll.agents.traces import post_lines
from t3poll.destinations import registry
from t3poll.destinations.agent import AgentSession, binding, delivery, turns
from t3poll.destinations.protocol import Command, Uncertain
from t3poll.support.caller import Caller
from t3poll.support.locks import locked
from tests.agents.support import THREAD, install
from tests.waiting import until

FAKE_CLI = (Path(__file__).parent / "fake_cli.py").read_text()


def append(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def execute(database, sql, *values):
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("pragma synchronous = off")
        return connection.execute(sql, values).fetchall()


def wake(number=1, text="[t3poll] CI failed", attempts=0):
    return Command(
        command_id=f"c{number}", message_id=f"m{number}", text=text, created_at=0, attempts=attempts
    )


def bind_caller(caller):
    return AgentSession.bind(None, caller, "") if AgentSession.is_calling(caller) else None


def send(address, command=None):
    return registry.reach(address).send(command or wake(), {})


def send_patiently(address):
    """For a process of its own, which no fixture reaches."""
    delivery.PATIENCE = 30
    send(address)


def hold(address):
    return registry.reach(address).hold({})


def settled(address):
    return until(lambda: not isinstance(outcome := send(address), Uncertain) and outcome)


def behave(*words):
    (Path.home() / "behaviour").write_text(" ".join(words))


def go():
    (Path.home() / "go").touch()


def list_sessions(*sessions):
    (Path.home() / "listed").write_text(json.dumps(sessions))


def started_with(call):
    """A call's arguments and requests, as text to look in."""
    return " ".join([*call["argv"], json.dumps(call["requests"])])


def calls():
    path = Path.home() / "calls"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def ended(command_id="c1"):
    until(lambda: turns.outcome(command_id)["state"] in ("finished", "failed"))
    with locked(turns.lock_of(command_id), patience=10):
        return turns.outcome(command_id)


class Inbox:
    """A socket, or on Windows a named pipe, as an open CLI listens on."""

    def __init__(self):
        self._listener = Listener(backlog=100)
        self.path = self._listener.address
        self._lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        while {"mark": "end"} not in self._lines:
            with self._listener.accept() as connection:
                self._lines += map(json.loads, _all_from(connection).splitlines())

    def lines(self):
        """All that was written before this call."""
        mark = {"mark": os.urandom(4).hex()}
        assert post_lines(self.path, mark)
        until(lambda: mark in self._lines)
        return [line for line in self._lines if "mark" not in line]

    def close(self):
        if self._reader.is_alive():
            assert post_lines(self.path, {"mark": "end"})
            self._reader.join()
            self._listener.close()


def _all_from(connection):
    data = b""
    if sys.platform == "win32":
        with suppress(EOFError):
            while True:
                data += connection.recv_bytes()
        return data
    while piece := os.read(connection.fileno(), 65536):
        data += piece
    return data


class Fake:
    def __init__(self):
        self.folder = Path.home() / "my projét"
        self.folder.mkdir(exist_ok=True)
        self.program = install(self.provider, FAKE_CLI)
        self.name = f"{self.provider}:{self.id}"

    def bind(self):
        return binding.bind(self.name, Caller())


class Claude(Fake):
    provider = "claude"

    def __init__(self, session="47b12528-4ddc-4e90-8f8c-3f694691e0f8", mode="acceptEdits"):
        self.id = session
        super().__init__()
        slug = re.sub("[^A-Za-z0-9]", "-", str(self.folder))
        self.transcript = Path.home() / ".claude/projects" / slug / f"{session}.jsonl"
        self.entry = Path.home() / f".claude/sessions/{session}.json"
        self.ran_in(mode)

    def ran_in(self, mode, entrypoint="cli"):
        row = {"type": "user", "cwd": str(self.folder), "entrypoint": entrypoint}
        append(self.transcript, row | ({"permissionMode": mode} if mode else {}))

    def open(self, inbox, status="idle", pid=None, started=None):
        self.close()
        entry = {
            "pid": pid or os.getpid(),
            "sessionId": self.id,
            "startedAt": (started or time.time()) * 1000,
        }
        append(self.entry, entry | {"status": status, "messagingSocketPath": inbox})

    def close(self):
        self.entry.unlink(missing_ok=True)


class Codex(Fake):
    provider, id = "codex", THREAD

    def __init__(self, mode="workspace-write"):
        super().__init__()
        self.home = Path.home() / ".codex"
        self.rollout = self.home / f"sessions/2027/01/02/rollout-2027-01-02T06-42-57-{self.id}.jsonl"
        self.queue = self.home / "queue_1.sqlite"
        execute(self.queue, "create table queued_items (id, thread_id, payload_json)")
        self.ran_in(mode)

    def ran_in(self, mode):
        entries = [{"access": "read"}, *([{"access": "write"}] if mode == "workspace-write" else [])]
        profile = {"type": "managed", "file_system": {"entries": entries}, "network": "restricted"}
        settings = {"cwd": str(self.folder), "approval_policy": "on-request", "approvals_reviewer": "user"}
        settings["permission_profile"] = {"type": "disabled"} if mode == "danger-full-access" else profile
        append(self.rollout, {"payload": {"type": "thread_settings_applied", "thread_settings": settings}})

    def event(self, kind, trigger="user"):
        payload = {"type": kind, "turn_id": "t", "turn_attribution": {"turn_trigger": trigger}}
        append(self.rollout, {"type": "event_msg", "payload": payload})

    def open(self):
        """The thread is open until the file that this gives is closed."""
        (self.home / "thread-writer-locks").mkdir(exist_ok=True)
        lock = (self.home / f"thread-writer-locks/{self.id}.lock").open("w")
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        return lock


class OpenCode(Fake):
    provider = "opencode"

    def __init__(self, session="ses_d2b109ff5ffeLHr0DGRy4lREEM", mode="build", parent=None):
        self.id = session
        super().__init__()
        self.database = Path.home() / ".local/share/opencode/opencode.db"
        for table in (
            "session (id, parent_id, directory, title, time_updated)",
            "message (session_id, time_created, data)",
            "part (session_id, time_updated, data)",
        ):
            execute(self.database, f"create table if not exists {table}")
        row = (session, parent, str(self.folder), "Fix the upload", time.time() * 1000)
        execute(self.database, "insert into session values (?, ?, ?, ?, ?)", *row)
        self.ran_in(mode)

    def ran_in(self, mode):
        data = json.dumps({"role": "user", "agent": mode})
        execute(self.database, "insert into message values (?, ?, ?)", self.id, time.time_ns(), data)

    def add_part(self, part, age=0):
        row = (self.id, (time.time() - age) * 1000, json.dumps(part))
        execute(self.database, "insert into part values (?, ?, ?)", *row)

    def open(self, inbox, status="idle"):
        entry = {"pid": os.getpid(), "inbox": inbox, "sessions": {self.id: status}}
        (self.database.parent / "t3poll").mkdir(exist_ok=True)
        (self.database.parent / "t3poll/1.json").write_text(json.dumps(entry))


class Cursor(Fake):
    provider, id = "cursor", "00000000-0000-4000-8000-000000000001"

    def __init__(self):
        super().__init__()
        (Path.home() / ".cursor/chats/0a1b" / self.id).mkdir(parents=True)


class Qwen(Fake):
    provider, id = "qwen", "00000000-0000-4000-8000-000000000002"

    def __init__(self):
        super().__init__()
        list_sessions({"sessionId": self.id, "cwd": str(self.folder)})


class Copilot(Qwen):
    provider = "copilot"
