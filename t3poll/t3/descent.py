"""How this process comes from a T3 server: through an agent's turn, or through one of T3's terminals."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from t3poll.t3 import processes
from t3poll.t3.discovery import running_in

_OF_A_TERMINAL = "T3CODE_PROJECT_ROOT"


class Descent(NamedTuple):
    server_pid: int
    # Of the process that the server started, as far as the system tells.
    folder: Path | None = None
    is_terminal: bool = False

    def is_turn_under(self, home: Path | None) -> bool:
        found = home and not self.is_terminal and running_in(home)
        return bool(found and found.pid == self.server_pid)


def descent(environ: Mapping[str, str]) -> Descent | None:
    if not (server := processes.host(environ)):
        return None
    with suppress(psutil.Error, OSError, StopIteration):
        own = psutil.Process()
        child = next(each for each in (own, *own.parents()) if each.ppid() == server.pid)
        # A server that was itself started in such a terminal hands the variable to everything.
        is_terminal = child.environ().get(_OF_A_TERMINAL) not in (None, server.environ().get(_OF_A_TERMINAL))
        # One `opencode serve` runs many threads, and starts each one's programs in that thread's folder.
        started = own if "serve" in child.cmdline() else child
        return Descent(server.pid, Path(started.cwd()), is_terminal)
    return Descent(server.pid)
