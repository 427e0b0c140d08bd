"""Finding the consumer, starting it on demand, and replacing it. There is one for each state folder."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from t3poll import __version__
from t3poll.engine.installation import Installation, own_installation
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_private, write_private
from t3poll.support.locks import Lock, locked

TAKE_OVER = "--take-over"
_START_LIMIT = 60
# Every format keeps `pid`, `version` and `foreground`, since clients of every version read them.
_FORMAT = 2


class Consumer(NamedTuple):
    pid: int | None  # None if it could not announce itself, as on a full disk.
    version: str
    foreground: bool = False
    installation: Installation | None = None  # As it was when the consumer started.


class ConsumerView(TypedDict):
    """The consumer as results show it."""

    pid: int | None
    version: NotRequired[str]
    updating: NotRequired[bool]
    error: NotRequired[str]


def consumer_lock() -> Lock:
    return Lock(state_home() / "consumer.lock")


def successor_lock() -> Lock:
    """Held by a consumer that is ready to take over. The running one then steps down."""
    return Lock(state_home() / "successor.lock")


def log_path() -> Path:
    return state_home() / "consumer.log"


def _record_path() -> Path:
    return state_home() / "consumer.json"


def announce(installation: Installation | None, *, foreground: bool) -> None:
    record = {
        "format": _FORMAT,
        "pid": os.getpid(),
        "version": __version__,
        "foreground": foreground,
        "installation": installation and installation._asdict(),
    }
    try:
        write_private(_record_path(), json.dumps(record))
    except OSError:
        _record_path().unlink(missing_ok=True)  # Its predecessor's would get it replaced again and again.
        raise


def running() -> Consumer | None:
    if not consumer_lock().is_held():
        return None
    try:
        record = json.loads(read_private(_record_path()))
        consumer = Consumer(record["pid"], record["version"], record["foreground"])
        if record.get("format") == _FORMAT and record["installation"]:
            return consumer._replace(installation=Installation(**record["installation"]))
        return consumer
    except (OSError, ValueError, KeyError, TypeError):
        return Consumer(None, __version__)


def describe(consumer: Consumer | None) -> ConsumerView:
    view: ConsumerView = {"pid": consumer.pid, "version": consumer.version} if consumer else {"pid": None}
    if successor_lock().is_held():
        view["updating"] = True
    return view


def ensure() -> ConsumerView:
    """Call it after the commit that makes something owed.

    A consumer gives up its lock inside the transaction in which it finds that nothing is owed. So either it
    sees that commit and stays, or this sees its lock free.
    """
    starting = state_home() / "starting.lock"
    if not Lock(starting).is_held() and (consumer := running()) and not _is_outdated(consumer):
        return describe(consumer)
    with locked(starting, patience=_START_LIMIT) as held:
        if not held:
            raise T3pollError("The consumer is taking too long to start.", f"See {log_path()}.")
        # Looked at first, because a successor announces itself before it lets go of this lock.
        updating = successor_lock().is_held()
        consumer = running()
        if consumer is None:
            _start()
        elif not updating and _is_outdated(consumer):
            _start(TAKE_OVER)
        return describe(running())


def _start(*arguments: str) -> None:
    from t3poll.support.processes import bare_environment, start_detached
    from t3poll.support.system import desktop

    # Python's threads take turns anyway, so a heap for each would only cost memory.
    environment = bare_environment() | {"MALLOC_ARENA_MAX": "1"}
    environment |= {name: os.environ[name] for name in desktop.VARIABLES if name in os.environ}
    started = start_detached("tasks", "consume", *arguments, log=log_path(), environment=environment)
    if not started and not running():
        last_words = log_path().read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        raise T3pollError(
            f"The consumer did not start: {last_words.rstrip('.') or 'no reason given'}.",
            f"See {log_path()}.",
        )


def _is_outdated(consumer: Consumer) -> bool:
    """All clients order intact installations alike, so no two replace each other's consumer in turn."""
    ours, theirs = own_installation(), consumer.installation
    if ours is None or ours == theirs or consumer.pid is None:
        return False
    if theirs and not theirs.is_intact():
        return True
    # Somebody chose the one in the foreground, and a service manager would only start it again.
    if theirs is None or consumer.foreground:
        return _release(consumer.version) < _release(ours.version)
    return (_release(theirs.version), theirs.written_at) < (_release(ours.version), ours.written_at)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
