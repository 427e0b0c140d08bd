"""Reading threads from T3 through whichever protocol it speaks."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import AwareDatetime, ValidationError

from t3poll.support.errors import T3pollError
from t3poll.t3 import protocol1, protocol2
from t3poll.t3.scan import sightings
from t3poll.t3.server import SHELL, T3Server, thread_path
from t3poll.t3.threads import Message, Thread, ThreadState
from t3poll.t3.wire import Model, parse


class Dialect(Protocol):
    def read_thread(self, record: object) -> Thread: ...

    def dispatch(self, server: T3Server, thread: Thread, message: Message) -> int:
        """T3's sequence number for it. Raises `NotDispatched`, or `NoAnswer` if it may have arrived."""


DIALECTS: Mapping[int, Dialect] = {1: protocol1, 2: protocol2}


class Said(Model):
    role: str
    text: str = ""
    created_at: AwareDatetime


class _Messages(Model):
    messages: list[Said]


class _Detail(Model):
    thread: _Messages | None = None
    projection: _Messages | None = None


class UnknownProtocol(T3pollError):
    pass


@dataclass(frozen=True, kw_only=True)
class Shell:
    threads: list[Thread]  # Newest first, and none that is gone.
    projects: Mapping[str, str]  # Titles by id.
    roots: Mapping[str, object]  # The projects' folders, by id.

    def folder_of(self, thread: Thread) -> Path | None:
        folder = thread.worktree or self.roots.get(thread.project_id)
        return Path(folder) if folder and isinstance(folder, str) else None


def protocol_of(server: T3Server) -> int:
    protocol = server.descriptor.orchestration_protocol_version
    if protocol not in DIALECTS:
        raise UnknownProtocol(
            f"T3 speaks protocol {protocol}, and t3poll knows only 1 and 2.", "Upgrade t3poll."
        )
    return protocol


def read_shell(server: T3Server) -> Shell:
    protocol = protocol_of(server)
    try:
        shell = json.loads(server.read(SHELL))
        threads = [_thread(protocol, each["id"], each) for each in shell["threads"] if _has_id(each)]
        projects = {each["id"]: each for each in shell.get("projects", ()) if _has_id(each)}
    except (ValueError, TypeError, KeyError):
        raise T3pollError(
            "T3 listed its threads in a form that t3poll does not know.", "Upgrade t3poll."
        ) from None
    present = [thread for thread in threads if thread.state is not ThreadState.GONE]
    return Shell(
        threads=sorted(present, key=lambda thread: -thread.updated_at),
        projects={id: str(project.get("title")) for id, project in projects.items()},
        roots={id: project.get("workspaceRoot") for id, project in projects.items()},
    )


def read_threads(server: T3Server, ids: Collection[str]) -> dict[str, Thread]:
    """Only these threads, at a fraction of what `read_shell` costs."""
    protocol = protocol_of(server)
    threads = {id: Thread(id=id, state=ThreadState.GONE) for id in ids}
    with server.reading(SHELL) as response:
        for sighting in sightings(response, ids):
            thread = _thread(protocol, sighting.id, sighting.record())
            # A project, or a reference from another thread, can bear the same id.
            if thread.state is not ThreadState.UNKNOWN or threads[thread.id].state is ThreadState.GONE:
                threads[thread.id] = thread
    return threads


def has_message(server: T3Server, thread_id: str, message_id: str) -> bool:
    with server.reading(thread_path(thread_id)) as response:
        seen = {sighting.id for sighting in sightings(response, (thread_id, message_id))}
    if thread_id not in seen:
        raise T3pollError("T3 did not show the thread's messages.", "Check its log.")
    return message_id in seen


def latest_messages(server: T3Server, thread_id: str, turns: int) -> list[Said]:
    """Oldest first. Protocol 2 gives all of them."""
    detail = parse(_Detail, server.read(f"{thread_path(thread_id)}?turnLimit={turns}"))
    found = detail and (detail.projection or detail.thread)
    return found.messages if found else []


def project_folder(server: T3Server, project_id: str) -> str | None:
    with server.reading(SHELL) as response:
        roots = ((each.record() or {}).get("workspaceRoot") for each in sightings(response, [project_id]))
        return next((root for root in roots if isinstance(root, str)), None)


def _has_id(record: object) -> bool:
    return isinstance(record, dict) and isinstance(record.get("id"), str)


def _thread(protocol: int, id: str, record: Mapping[str, object] | None) -> Thread:
    record = record or {}
    # The first builds with protocol 2 left it out of their descriptor.
    dialect = DIALECTS[2 if "activeRunId" in record else protocol]
    try:
        return dialect.read_thread(record)
    except ValidationError:
        return Thread(id=id, state=ThreadState.UNKNOWN, title=str(record.get("title", "")))
