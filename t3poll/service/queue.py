"""`queue`: what Huey is about to do. Only `tasks` can read that, so it is asked in a process of its own."""

import json
from typing import TypedDict

from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_folder
from t3poll.support.processes import bare_environment, module_command, run_program


class QueuedTask(TypedDict):
    id: str
    task: str
    args: list[str]
    eta: str | None


class QueueResult(TypedDict):
    pending: list[QueuedTask]
    scheduled: list[QueuedTask]


def queue() -> QueueResult:
    answer = run_program(
        module_command("tasks", "queue"),
        seconds=60,
        folder=private_folder(state_home()),
        environment=bare_environment(),
    )
    if answer.returncode:
        last_words = answer.stderr.strip().rpartition("\n")[2]
        raise T3pollError(f"The queue cannot be read: {last_words}")
    result: QueueResult = json.loads(answer.stdout)
    return result
