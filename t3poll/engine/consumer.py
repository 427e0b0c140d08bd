"""Finding the consumer, and starting it on demand. There is one for each state folder."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from t3poll import __version__
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.locks import Lock

TAKE_OVER = "--take-over"
_START_LIMIT = 60


def consumer_lock() -> Lock:
    return Lock(state_home() / "consumer.lock")


def successor_lock() -> Lock:
    """Held by a consumer that is ready to take over. The running one then steps down."""
    return Lock(state_home() / "successor.lock")


def log_path() -> Path:
    return state_home() / "consumer.log"


def announce(*, foreground: bool) -> None:
    record = {"pid": os.getpid(), "version": __version__, "foreground": foreground}
    write_private(state_home() / "consumer.json", json.dumps(record))


def running() -> dict[str, Any] | None:
    if not consumer_lock().is_held():
        return None
    with suppress(OSError, ValueError):
        return dict(json.loads((state_home() / "consumer.json").read_bytes()))
    return {"pid": None, "version": __version__}  # It has not announced itself, as on a full disk.


def describe(record: dict[str, Any] | None) -> dict[str, Any]:
    if record is None:
        return {"pid": None}
    updating = {"updating": True} if successor_lock().is_held() else {}
    return {"pid": record["pid"], "version": record["version"]} | updating


def ensure() -> dict[str, Any]:
    """Call it after the commit that makes something owed.

    A consumer gives up its lock inside the transaction in which it finds that nothing is owed. So either it
    sees that commit and stays, or this sees its lock free.
    """
    starting = Lock(state_home() / "starting.lock")
    if not starting.is_held() and (record := running()) and not _is_outdated(record):
        return describe(record)
    if not starting.acquire(_START_LIMIT):
        raise T3pollError(f"The consumer is taking too long to start. See {log_path()}.")
    try:
        record = running()
        if record is None:
            _start()
        elif _is_outdated(record) and not successor_lock().is_held():
            _start(TAKE_OVER)
        return describe(running())
    finally:
        starting.release()


def _start(*arguments: str) -> None:
    from t3poll.support.processes import start_detached

    if not start_detached("tasks", "consume", *arguments, log=log_path()) and not running():
        last_words = log_path().read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        raise T3pollError(
            f"The consumer did not start: {last_words or 'no reason given'} (see {log_path()})."
        )


def _is_outdated(record: dict[str, Any]) -> bool:
    def release(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:3]]

    return release(record["version"]) < release(__version__)
