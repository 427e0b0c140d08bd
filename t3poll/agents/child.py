"""A child process: its output as lines in bounded memory, and the end of its whole tree."""

import queue
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

import psutil

from t3poll.support.processes import startable
from t3poll.support.system import system

Pipe = Literal["stdout", "stderr"]

LINE_LIMIT = 16_000_000
MARK = "T3POLL_TURN"  # A variable that all of a turn's processes inherit, also those that leave its tree.
_TICK = 0.05
_PATIENCE_AFTER_EXIT = 1.0  # Something that it left running may hold its pipes open for ever.
_PATIENCE_BEFORE_KILL = 3.0


class Child:
    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        folder.stat()  # Windows would not say which path is missing.
        self._process = subprocess.Popen(
            startable(command, environment),
            cwd=folder,
            env=environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **system.APART,
        )
        self.pid = self._process.pid
        self._chunks: queue.Queue[tuple[Pipe, bytes]] = queue.Queue(maxsize=16)
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._feed, args=(self._process.stdin,), daemon=True).start()
        for name in ("stdout", "stderr"):
            threading.Thread(
                target=self._pump, args=(name, getattr(self._process, name)), daemon=True
            ).start()

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def write(self, text: str) -> None:
        """Without waiting for it to read."""
        self._input.put(text.encode(errors="replace"))

    def close_input(self) -> None:
        self._input.put(None)

    def lines(self) -> Iterator[tuple[Pipe, bytes] | None]:
        """Until it exits. A line past the limit is cut. None comes in between, as a chance to give up."""
        unfinished: dict[Pipe, bytearray] = {"stdout": bytearray(), "stderr": bytearray()}
        patience = _PATIENCE_AFTER_EXIT
        while unfinished and patience > 0:
            yield None
            began, exited = time.monotonic(), self.exit_code is not None
            try:
                pipe, chunk = self._chunks.get(timeout=_TICK)
            except queue.Empty:
                continue
            finally:
                patience -= min(time.monotonic() - began, _TICK) if exited else 0
            line = unfinished[pipe] if chunk else unfinished.pop(pipe)
            *ends, rest = (chunk or b"\n").split(b"\n")
            for end in ends:
                line += end[: LINE_LIMIT - len(line)]
                whole = bytes(line)
                line.clear()
                yield pipe, whole
            line += rest[: LINE_LIMIT - len(line)]
        yield from ((pipe, bytes(line)) for pipe, line in unfinished.items())
        while self.exit_code is None:
            yield None
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_TICK)

    def close(self) -> None:
        """If it still runs, end it and all that it started."""
        self._closed = True
        self.close_input()
        if self.exit_code is not None:
            return
        end_processes(tree_of(self.pid))
        system.kill_group(self.pid)
        self._process.wait()

    def _feed(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for data in iter(self._input.get, None):
                rest = memoryview(data)
                while rest:
                    rest = rest[pipe.write(rest) :]

    def _pump(self, name: Pipe, pipe: IO[bytes]) -> None:
        with pipe:
            while True:
                chunk = pipe.read(65_536)
                while not self._closed:
                    with suppress(queue.Full):
                        self._chunks.put((name, chunk), timeout=_TICK)
                        break
                if not chunk:
                    return


def tree_of(pid: int) -> list[psutil.Process]:
    """Agents give each shell command its own process group, so the group alone is not the tree."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def end_processes(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _PATIENCE_BEFORE_KILL
    while (processes := list(filter(is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in processes:
        with suppress(psutil.Error):
            for straggler in [*process.children(recursive=True), process]:
                straggler.kill()


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
