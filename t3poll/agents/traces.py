"""Reading what the CLIs leave on disk, and reaching their processes. Nothing here writes to their files."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from t3poll.agents.child import is_alive, tree_of
from t3poll.support.errors import T3pollError
from t3poll.support.system import system

_BLOCK = 262_144
_START_SLACK = 60


def user_home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get(system.HOME_VARIABLE) or Path.home())


def newest_rows(path: Path | None, needle: str) -> Iterator[dict[str, Any]]:
    """The JSON lines that hold `needle`, last first. A transcript can be far larger than our memory."""
    if path is None:
        return
    wanted = needle.encode()
    with path.open("rb") as file:
        position, unfinished = file.seek(0, 2), b""
        while position:
            size = min(max(_BLOCK, len(unfinished)), position)
            position = file.seek(position - size)
            block = file.read(size) + unfinished
            unfinished, _, block = block.partition(b"\n") if position else (b"", b"", block)
            if wanted in block:
                lines = (line for line in reversed(block.split(b"\n")) if wanted in line)
                yield from filter(None, map(json_object, lines))


def json_object(data: bytes | str) -> dict[str, Any]:
    """Empty for anything else, such as a line that is still being written."""
    with suppress(ValueError):
        if isinstance(parsed := json.loads(data), dict):
            return parsed
    return {}


def registered_processes(registry: Path, socket_field: str) -> Iterator[dict[str, Any]]:
    """The entries of a folder in which each running CLI keeps a file. A killed one leaves its file behind."""
    for path in sorted(registry.glob("*.json")):
        with suppress(FileNotFoundError):
            entry = json_object(system.when_free(path.read_bytes))
            if not isinstance(pid := entry.get("pid"), int) or not runs(pid):
                continue
            started = entry.get("startedAt")
            same = not isinstance(started, int | float) or runs(pid, since=started / 1000)
            # A clock that has jumped makes a process look younger, but its inbox still answers.
            if same or post_lines(entry.get(socket_field)):
                yield entry


def runs(pid: int, *, since: float | None = None) -> bool:
    """`since` tells the process that is meant from a later one with the same number."""
    try:
        process = psutil.Process(pid)
        return is_alive(process) and (since is None or process.create_time() <= since + _START_SLACK)
    except (psutil.Error, ValueError):
        return False


def command_line(pid: int) -> list[str]:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).cmdline()
    return []


def environments_under(pid: int | None) -> Iterator[Mapping[str, str]]:
    """Of what this process has started, where they can be read."""
    for process in tree_of(pid)[1:] if pid else ():
        with suppress(psutil.Error, OSError):
            yield process.environ()


def is_ancestor(pid: object) -> bool:
    return any(str(parent.pid) == str(pid) for parent in psutil.Process().parents())


def post_lines(inbox: object, *messages: Mapping[str, Any]) -> bool:
    """Write a line for each to a local socket or named pipe. False if the last was not written whole."""
    if not isinstance(inbox, str):
        return False
    try:
        system.send_locally(inbox, "".join(f"{json.dumps(each)}\n" for each in messages).encode(), seconds=3)
    except OSError:
        return False
    return True


def query(database: Path, sql: str, *parameters: object) -> list[Any]:
    if not database.exists():
        return []
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=2)) as connection:
            return connection.execute(sql, parameters).fetchall()
    except sqlite3.Error as error:
        raise T3pollError(f"Cannot read {database}: {error}.") from None
