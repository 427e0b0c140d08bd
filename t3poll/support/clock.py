"""Wall time in epoch seconds, which no time zone touches. Call through the module, so it can be simulated."""

import time
from datetime import UTC, datetime

ROUNDING = 0.001  # The schedule rounds its times, so a task can begin this much before it is due.


def now() -> float:
    return time.time()


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
