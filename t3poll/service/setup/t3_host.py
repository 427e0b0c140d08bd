"""The T3 that is being set up, running or not."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from t3poll.agents.t3_provider import T3Host
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.t3.discovery import candidate_homes, running_in
from t3poll.t3.route import choose_route, connect
from t3poll.t3.shell import read_shell
from t3poll.t3.threads import Thread, ThreadState
from t3poll.t3.wire import describe

_AT_REST = (ThreadState.IDLE, ThreadState.ERROR, ThreadState.SUBAGENT)


def host_at(home: Path) -> T3Host:
    if not (found := running_in(home)):
        protocol = 2 if any(home.glob("userdata/statev*.sqlite")) else 1
        return T3Host(home=home, is_running=False, protocol=protocol, environ=os.environ)
    try:
        environ = psutil.Process(found.pid).environ() or dict(os.environ)  # macOS may withhold it.
    except psutil.Error:
        raise T3pollError(f"Cannot read the environment of T3 (pid {found.pid}).", "Quit it first.") from None
    protocol = describe(found.origin).orchestration_protocol_version
    return T3Host(home=home, is_running=True, protocol=protocol, environ=environ)


def threads_in(home: Path) -> list[Thread]:
    """Gets a credential if there is none."""
    if not running_in(home):
        return []
    caller = Caller(environ={**os.environ, "T3POLL_BASE_DIR": str(home), "T3POLL_URL": ""})
    return read_shell(connect(choose_route(caller))).threads


def working_threads(home: Path, providers: Collection[str]) -> list[Thread]:
    if not running_in(home) and _names_a_live_process(home):
        raise T3pollError(f"A T3 seems to run from {home}, but not on localhost.")
    return [t for t in threads_in(home) if _is_working(t) and (not t.provider or t.provider in providers)]


def _names_a_live_process(home: Path) -> bool:
    runtime = home / "userdata" / "server-runtime.json"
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
