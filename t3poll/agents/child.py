"""A child process: its output as lines in bounded memory, and the end of its whole tree."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Literal

import psutil

Pipe = Literal["stdout", "stderr"]

LINE_LIMIT = 16_000_000
_TICK = 0.05
_PATIENCE_AFTER_EXIT = 1.0  # Something that it left running may hold its pipes open for ever.
_PATIENCE_BEFORE_KILL = 3.0


class Child:
    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self._chunks: queue.Queue[tuple[Pipe, bytes]] = queue.Queue(maxsize=16)
        self._closed = False
        for name in ("stdout", "stderr"):
            threading.Thread(
                target=self._pump, args=(name, getattr(self._process, name)), daemon=True
            ).start()

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def feed(self, data: bytes, *, then_close: bool = True) -> None:
        """Write `data` to its stdin, without waiting for it to read."""

        def write(pipe: IO[bytes]) -> None:
            rest = memoryview(data)
            with suppress(OSError), pipe if then_close else nullcontext():
                while rest:
                    rest = rest[pipe.write(rest) :]

        threading.Thread(target=write, args=(self._process.stdin,), daemon=True).start()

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
        if self.exit_code is not None:
            return
        # Agents give each shell command its own process group, so the group alone is not the tree.
        tree = []
        with suppress(psutil.Error):
            root = psutil.Process(self.pid)
            tree = [root, *root.children(recursive=True)]
        for process in tree:
            with suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + _PATIENCE_BEFORE_KILL
        while (tree := list(filter(is_alive, tree))) and time.monotonic() < deadline:
            time.sleep(0.01)
        for process in tree:
            with suppress(psutil.Error):
                for straggler in [*process.children(recursive=True), process]:
                    straggler.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()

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


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
