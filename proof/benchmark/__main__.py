"""An installed t3poll beside two ways of watching with `gh`, on a simulated GitHub. About 25 minutes."""

import os
import platform
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from proof.benchmark import busy_hour, commands, logs, measuring, sizes, watching
from proof.sandbox import enter, options
from tests.stage import Stage

# These mostly wait, so they run together. The rest need the machine to themselves.
TOGETHER = (watching.failure_to_wake, watching.one_quiet_pull, watching.two_hundred_pulls)
ALONE = (
    commands.start_up,
    commands.webhook_to_wake,
    sizes.three_sizes,
    logs.huge_logs,
    watching.ten_thousand_polls,
    busy_hour.five_hundred_pulls,
)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(p.__name__ for p in TOGETHER + ALONE)}")
    given = parser.parse_args()
    if unknown := set(given.parts) - {part.__name__ for part in TOGETHER + ALONE}:
        parser.error(f"no such part: {', '.join(unknown)}")
    sandbox = enter(given.t3poll, tools=("gh",))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")

    def run(part) -> None:
        def new_stage(**options) -> Stage:
            folder = Path(tempfile.mkdtemp(dir=sandbox.scratch))
            return stages.enter_context(Stage(folder, command=[sandbox.t3poll], **options))

        if part.__name__ in given.parts or not given.parts:
            with ExitStack() as stages:
                part(new_stage)

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, TOGETHER))
    for part in ALONE:
        run(part)
    sys.exit(bool(measuring.missed))


main()
