"""A pull request's afternoon, played on the simulators through the real consumer."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from t3poll.engine import consumer
from t3poll.ledger import history, unsent, watches
from t3poll.ledger.database import Database, open_ledger
from t3poll.service.options import Choices
from t3poll.service.stopping import stop
from t3poll.service.watching import watch
from t3poll.simulator.github import GitHubSimulator
from t3poll.simulator.t3 import T3Simulator
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.processes import bare_environment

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
        with closing(open_ledger()) as ledger:
            for step in afternoon["steps"]:
                with ledger.read() as db:
                    logged, woken = history.last_id(db), len(t3.messages(thread))
                pull.apply(*step["do"])
                wait_until_quiet(ledger, watch_id)
                with ledger.read() as db:
                    entries = [entry for entry in history.latest(db, [watch_id], 50) if entry.id > logged]
                yield Step(
                    change=_describe(step["do"]),
                    wakes=t3.messages(thread)[woken:],
                    silences=[entry.text for entry in entries if entry.kind == history.Kind.SILENT],
                )


def wait_until_quiet(ledger: Database, watch_id: str) -> None:
    """Until a poll that began after now has been judged, no rule wants another look, and all is sent."""
    changed_at = clock.now()

    def is_quiet() -> bool:
        with ledger.read() as db:
            found = watches.reload(db, watch_id)
            settled = found.last_poll > changed_at and (found.look_at or float("inf")) > clock.now() + 60
            return bool(settled or found.ending) and not unsent.would_wake(db, watch_id)

    _wait_for(is_quiet, "poll")


def _wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise T3pollError(f"The demo's consumer did not {what} within 30 s.")
        time.sleep(0.02)


@contextmanager
def _scratch_home(variables: Mapping[str, str]) -> Iterator[Path]:
    """None of the user's state, tokens or settings is read or touched."""
    with tempfile.TemporaryDirectory(prefix="t3poll-demo-", ignore_cleanup_errors=True) as folder:
        kept = bare_environment()
        os.environ.clear()
        os.environ.update(kept | dict(variables), T3POLL_HOME=folder, GH_CONFIG_DIR=folder)
        try:
            yield Path(folder)
        finally:
            stop(None, Path(folder))
            _wait_for(lambda: not consumer.running(), "exit")


def _describe(changes: list[dict[str, Any]]) -> str:
    parts = list(dict.fromkeys(_WORDING[change["op"]].format(**change) for change in changes))
    return "; ".join(parts[:3]).replace("in_progress", "running") + ("; …" if len(parts) > 3 else "")
