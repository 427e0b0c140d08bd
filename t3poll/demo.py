"""A pull request's afternoon, played on the simulators through the real consumer."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from t3poll.service.list import list_watches
from t3poll.service.log import LogEntry, log
from t3poll.service.options import Choices
from t3poll.service.quiet import is_quiet
from t3poll.service.stop import stop
from t3poll.service.watch import watch
from t3poll.simulator.github import GitHubSimulator
from t3poll.simulator.t3 import T3Simulator
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_folder, write_private
from t3poll.support.processes import bare_environment
from t3poll.support.system import system

_WHOLE_LOG = 500
_WORDING = {
    "push": "a push",
    "merge": "the merge",
    "run": "the run: {state}",
    "job": "{name}: {state}",
    "status": "{context}: {state}",
    "comment": "a comment by {by}",
    "inline": "an inline comment by {by}",
    "review": "a review by {by}: {state}",
}


@dataclass(frozen=True, kw_only=True)
class Step:
    change: str
    wakes: list[str]
    silences: list[str]


def timeline() -> dict[str, Any]:
    return dict(json.loads(files("t3poll.simulator").joinpath("babysit.json").read_bytes()))


def play() -> Iterator[Step]:
    afternoon = timeline()
    with GitHubSimulator() as github, T3Simulator() as t3, _scratch_home(github.environment) as home:
        write_private(home / "t3-token", t3.token)
        os.environ.update(T3POLL_URL=t3.url, T3POLL_TOKEN_FILE=str(home / "t3-token"))
        thread, pull = t3.add_thread(), github.add_pull()
        pull.apply(*afternoon["start"])
        watch_id = watch(pull.url, Choices(interval=1), Caller(), thread=thread)["id"]
        for step in afternoon["steps"]:
            logged, woken = len(_log(home)), len(t3.messages(thread))
            pull.apply(*step["do"])
            wait_until_quiet(watch_id)
            yield Step(
                change=_describe(step["do"]),
                wakes=t3.messages(thread)[woken:],
                silences=[entry["text"] for entry in _log(home)[logged:] if entry["kind"] == "silent"],
            )


def _log(home: Path) -> list[LogEntry]:
    return log(None, home, _WHOLE_LOG)["entries"]


def wait_until_quiet(watch_id: str) -> None:
    changed_at = clock.now()
    _wait_for(lambda: is_quiet(watch_id, changed_at), "poll")


def _wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise T3pollError(f"The demo's consumer did not {what} within 30 s.")
        time.sleep(0.02)


@contextmanager
def _scratch_home(variables: Mapping[str, str]) -> Iterator[Path]:
    """None of the user's state, tokens or settings is read or touched."""
    kept = bare_environment()
    home = private_folder(Path(tempfile.gettempdir(), f"t3poll-demo-{os.urandom(6).hex()}"))
    os.environ.clear()
    os.environ.update(kept | dict(variables), T3POLL_HOME=str(home), GH_CONFIG_DIR=str(home))
    try:
        yield home
    finally:
        stop(None, home)
        _wait_for(lambda: list_watches()["worker"]["pid"] is None, "exit")
        # The consumer gives up its lock a moment before it closes its files.
        with suppress(OSError):
            system.when_free(lambda: shutil.rmtree(home))


def _describe(changes: list[dict[str, Any]]) -> str:
    parts = list(dict.fromkeys(_WORDING[change["op"]].format(**change) for change in changes))
    return "; ".join(parts[:3]).replace("in_progress", "running") + ("; …" if len(parts) > 3 else "")
