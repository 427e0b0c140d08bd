"""An installed t3poll beside three ways of watching with `gh`, on a simulated GitHub. About 16 minutes."""

import multiprocessing
import os
import platform
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from proof.benchmark import busy_hour, commands, costs, fleets, hardship, logs, measuring, sizes, waking
from proof.sandbox import enter, options
from tests.stage import Stage

# The parts of one round run side by side: first those that mostly wait, then those that are not timed.
ROUNDS = (
    (fleets.two_hundred_pulls, waking.changes_to_wake, costs.one_quiet_pull, costs.one_busy_pull),
    (fleets.ten_thousand_polls, busy_hour.five_hundred_pulls),
    (hardship.hung_t3, hardship.slow_pulls, commands.webhook_to_wake),
    (hardship.crowded_webhook,),
    (commands.start_up,),
    (sizes.three_sizes,),
    (logs.huge_logs,),
)


def run(part, sandbox):
    """In a process of its own, so that no other part's simulators slow its own."""

    def new_stage(command=(sandbox.t3poll,), **options) -> Stage:
        folder = Path(tempfile.mkdtemp(dir=sandbox.scratch))
        return stages.enter_context(Stage(folder, command=command, **options))

    with ExitStack() as stages:
        part(new_stage)
    sys.exit(bool(measuring.missed))


def main() -> None:
    names = [part.__name__ for parts in ROUNDS for part in parts]
    parser = options(__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(names)}")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(names):
        parser.error(f"no such part: {', '.join(unknown)}")
    sandbox = enter(given.t3poll, tools=("gh",))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    began, failed = time.monotonic(), []
    for parts in ROUNDS:
        processes = [
            multiprocessing.get_context("fork").Process(target=run, args=(part, sandbox), name=part.__name__)
            for part in parts
            if part.__name__ in (given.parts or names)
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        failed += [process.name for process in processes if process.exitcode]
    print(f"It took {(time.monotonic() - began) / 60:.0f} minutes.")
    sys.exit(f"Missed or failed: {', '.join(failed)}" if failed else 0)


main()
