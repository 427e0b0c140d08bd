"""The T3 that is being set up, running or not."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import psutil

from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.t3.discovery import candidate_homes, running_in
from t3poll.t3.route import choose_route, connect
from t3poll.t3.shell import read_shell
from t3poll.t3.threads import Thread, ThreadState
from t3poll.t3.wire import describe

_AT_REST = (ThreadState.IDLE, ThreadState.ERROR, ThreadState.SUBAGENT)


@dataclass(frozen=True, kw_only=True)
class T3Host:
    home: Path
    is_running: bool
    protocol: int
    environ: Mapping[str, str] = field(repr=False)  # Our own stands in for that of a T3 that is off.

    @classmethod
    def at(cls, home: Path) -> Self:
        if not (found := running_in(home)):
            protocol = 2 if any(home.glob("userdata/statev*.sqlite")) else 1
            return cls(home=home, is_running=False, protocol=protocol, environ=os.environ)
        try:
            environ = psutil.Process(found.pid).environ()
        except psutil.Error:
            raise T3pollError(
                f"Cannot read the environment of T3 (pid {found.pid}). Quit it first."
            ) from None
        protocol = describe(found.origin).orchestration_protocol_version
        return cls(home=home, is_running=True, protocol=protocol, environ=environ)

    @property
    def settings_path(self) -> Path:
        return self.home / "userdata" / "settings.json"

    def threads(self) -> list[Thread]:
        """Gets a credential if there is none."""
        if not running_in(self.home):
            return []
        caller = Caller(environ={**os.environ, "T3POLL_BASE_DIR": str(self.home), "T3POLL_URL": ""})
        return read_shell(connect(choose_route(caller))).threads

    def working_threads(self, providers: Collection[str]) -> list[Thread]:
        if not running_in(self.home) and self._names_a_live_process():
            raise T3pollError(f"A T3 seems to run from {self.home}, but not on localhost.")
        return [t for t in self.threads() if _is_working(t) and (not t.provider or t.provider in providers)]

    def _names_a_live_process(self) -> bool:
        runtime = self.home / "userdata" / "server-runtime.json"
        with suppress(T3pollError, OSError, ValueError, LookupError, TypeError, psutil.Error):
            # A process that began after the file was written has only inherited the pid.
            began = psutil.Process(json.loads(read_text(runtime))["pid"]).create_time()
            return began <= runtime.stat().st_mtime + 1
        return False


def homes(caller: Caller) -> list[Path]:
    """Those of the running servers, or failing that of the stopped ones."""
    used = [home for home in candidate_homes(caller) if (home / "userdata").is_dir()]
    return [home for home in used if running_in(home)] or used


def _is_working(thread: Thread) -> bool:
    if thread.state is ThreadState.SNOOZED:  # That hides whatever else it is doing.
        return bool(thread.active_run) or (thread.protocol == 1 and not thread.between_turns)
    return bool(thread.active_run) or thread.state not in _AT_REST
