"""Runs the installed t3poll with a fault laid into it. The product has no hooks of its own for this.

launch.py PACKAGES MODULE ARGUMENTS…, where PACKAGES is the folder that holds `t3poll` and `tasks`.
"""

import os
import runpy
import signal
import sys
import time
from pathlib import Path
from pkgutil import resolve_name


def die_at(place: str) -> None:
    """`before MODULE:NAME` or `after MODULE:NAME`, once the file that FAULT_ARMED names exists."""
    when, name = place.split()
    owner_name, _, attribute = name.partition(":")
    owner = resolve_name(owner_name)
    original = getattr(owner, attribute)

    def dying(*arguments, **keywords):
        armed = Path(os.environ["FAULT_ARMED"]).exists()
        if armed and when == "before":
            os.kill(os.getpid(), signal.SIGKILL)
        result = original(*arguments, **keywords)
        if armed:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, attribute, dying)


def race_watch_against_exit(url: str, thread: str, rounds: str, seed: str) -> None:
    """In one process, since a command's own start-up would hide the moment of the race."""
    import json
    import random
    import sqlite3
    from contextlib import closing

    from t3poll.engine import consumer
    from t3poll.github.reading import Reading
    from t3poll.service.options import Choices
    from t3poll.service.stop import stop
    from t3poll.service.watch import watch
    from t3poll.support.caller import Caller
    from t3poll.support.environment import state_home

    chance, stranded, consumers = random.Random(seed), 0, set()
    snapshot = Reading.snapshot

    def snapshot_as_the_consumer_leaves(*arguments, **keywords):
        """This is `watch`'s last step before it commits, as emptying the schedule is the consumer's."""
        stop(None, Path.cwd())
        gives_up_at = time.monotonic() + chance.uniform(0, 0.4)  # So that `watch` sometimes comes first.
        while time.monotonic() < gives_up_at and consumer.running() and scheduled():
            time.sleep(0.001)
        time.sleep(chance.choice([0, chance.uniform(0, 0.02)]))
        return snapshot(*arguments, **keywords)

    def scheduled():
        with closing(sqlite3.connect(state_home() / "queue.sqlite")) as queue:
            return queue.execute("SELECT 1 FROM schedule UNION SELECT 1 FROM task").fetchone()

    Reading.snapshot = snapshot_as_the_consumer_leaves
    for _ in range(int(rounds)):
        consumers.add(watch(url, Choices(interval=1), Caller(), thread=thread)["worker"]["pid"])
        time.sleep(chance.uniform(0.3, 0.5))
        stranded += consumer.running() is None
    print(json.dumps({"stranded": stranded, "consumers": len(consumers)}))


_, packages, *sys.argv = sys.argv
sys.path.insert(0, packages)
if offset_file := os.environ.get("FAULT_CLOCK"):
    # Only the wall clock moves, as when a laptop sleeps or its time is set.
    real_time = time.time
    time.time = lambda: real_time() + float(Path(offset_file).read_text())
if fatal_place := os.environ.get("FAULT_DIE"):
    die_at(fatal_place)
if sys.argv[0] == "race":
    race_watch_against_exit(*sys.argv[1:])
else:
    runpy.run_module(sys.argv[0], run_name="__main__")
