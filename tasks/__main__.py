"""`consume` runs the on-demand consumer. `queue` prints the queue and the schedule as JSON."""

import json
import logging
import sys
from typing import Any

from t3poll.engine.consumer import TAKE_OVER
from t3poll.support import clock
from t3poll.support.errors import T3pollError, explained
from t3poll.support.processes import report_ready
from tasks import huey
from tasks.storage import epoch


def _describe(task: Any) -> dict[str, Any]:
    eta = task.eta and clock.iso(epoch(task.eta))
    return {"id": task.id, "task": task.name, "args": list(task.args), "eta": eta}


def print_queue() -> None:
    with huey.storage.db() as cursor:
        cursor.execute("BEGIN")  # One view of both, or a task on its way between them would be missed.
        tasks = {"pending": huey.pending(), "scheduled": huey.scheduled()}
        cursor.execute("COMMIT")
    print(json.dumps({place: list(map(_describe, found)) for place, found in tasks.items()}))


def consume() -> None:
    # httpcore loads it where it is installed, for an asynchronous half that the consumer does not use.
    sys.modules.setdefault("anyio", None)  # type: ignore[arg-type]
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    huey.create_consumer(on_demand=True).serve(take_over=TAKE_OVER in sys.argv, report_ready=report_ready)


try:
    with explained():
        {"consume": consume, "queue": print_queue}[sys.argv[1]]()
except T3pollError as error:
    sys.exit(str(error))
