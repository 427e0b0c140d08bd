"""What watching one pull request costs: real time, the default interval, 100 ms a request."""

import compileall
import itertools
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from proof.benchmark.baselines import Gh
from proof.benchmark.measuring import LATENCY, cpu_seconds, megabytes, row, spending
from proof.sandbox import CHECKOUT
from tests import release
from tests.stage import command_in
from tests.waiting import until
from tests.world import comment, green, job, op, running

MINUTES = 4
_LIBRARIES_ALONE = """\
import sys
sys.modules["anyio"] = sys.modules["httpx._main"] = None  # As in the consumer.
import httpcore, httpx, huey, pydantic, tenacity
pydantic.create_model("Any", field=int)
print(int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1024)"""


def _release_beside(stage):
    """The command of 0.1.0, on the Python and the libraries of the copy that is measured."""
    packages = release.unpack(CHECKOUT, stage.folder / "release")
    compileall.compile_dir(packages, quiet=1)
    return command_in(packages, Path(stage.command[0]).resolve().with_name("python"))


def _cpu_shares(stage):
    """Of a core: between polls, and in all."""
    (consumer,), samples = stage.consumers(), []
    for _ in range(30 * MINUTES):
        cpu, served = cpu_seconds(consumer.pid), len(stage.github.served)
        time.sleep(2)
        samples.append(((cpu_seconds(consumer.pid) - cpu) / 2, len(stage.github.served) > served))
    return mean(cpu for cpu, polled in samples if not polled), mean(cpu for cpu, _ in samples)


def _megabytes_after_a_wake(stage):
    stage.pull.apply(comment("c"))
    until(lambda: stage.t3.messages(stage.thread), seconds=70)
    return megabytes(*stage.consumers())


def one_quiet_pull(new_stage):
    stage, theirs = new_stage(latency=LATENCY), new_stage(latency=LATENCY)
    both = stage, new_stage(latency=LATENCY, command=_release_beside(stage))
    for each in (*both, theirs):
        each.pull.apply(*green(), op("comments", count=20, by="alice"))
    for each in both:
        each.run("watch", each.pull.url, "--thread", each.thread)
    time.sleep(65)

    with ThreadPoolExecutor(3) as pool:
        spent = pool.submit(spending, stage, minutes=MINUTES)
        (idle, whole), (idle_before, whole_before) = pool.map(_cpu_shares, both)
    requests, points = spent.result()
    gh, before = Gh(theirs), theirs.github.points.total()
    six_cpu = mean(gh.six_calls(theirs.pull)[1] for _ in range(5))
    six_points = 12 * (theirs.github.points.total() - before)

    row(
        "One quiet PR",
        f"{requests:.0f} requests a minute, {points:.0f} points an hour; six calls 6 and {six_points}",
        "15 and 0",
        requests <= 15 and points == 0,
    )
    row("CPU between polls", f"{idle:.3%} of a core; 0.1.0 {idle_before:.3%}", "no more", idle <= idle_before)
    row(
        "All CPU, one quiet PR",
        f"{whole:.3%}; 0.1.0 {whole_before:.3%}; six calls {six_cpu / 60:.3%}",
        "at most 0.2%",
        whole <= 0.002,
    )
    memory, memory_before = map(_megabytes_after_a_wake, both)
    libraries = float(subprocess.check_output([both[1].command[0], "-I", "-c", _LIBRARIES_ALONE]))
    row(
        "Peak memory, one PR, after a wake",
        f"{memory:.1f} MB; 0.1.0 {memory_before:.1f}; the libraries alone {libraries:.1f}",
        "1.1x 0.1.0; docs/performance.md says why not 1x",
        memory <= 1.1 * memory_before,
    )


def one_busy_pull(new_stage):
    """Each watcher has a GitHub of its own, on which CI runs and another branch is pushed to every 10 s."""
    ours, with_jobs_ending, checks, runs = stages = [new_stage(latency=LATENCY) for _ in range(4)]
    for stage in stages:
        stage.pull.apply(*running("test"))
    with_jobs_ending.pull.apply(*(job(f"shard {number}", "in_progress") for number in range(60)))
    for stage in (ours, with_jobs_ending):
        stage.run("watch", stage.pull.url, "--thread", stage.thread)
    Gh(checks).watch_checks(checks.pull)
    Gh(runs).watch_run(runs.pull)
    over = threading.Event()

    def work():
        for number in itertools.takewhile(lambda _: not over.wait(10), itertools.count()):
            for stage in stages:
                stage.pull.do("star")  # Like a push, it moves the counters in the pull request's body.
            with_jobs_ending.pull.apply(job(f"shard {number}", "success"))

    threading.Thread(target=work, daemon=True).start()
    time.sleep(65)
    (consumer,) = ours.consumers()
    cpu = cpu_seconds(consumer.pid)
    with ThreadPoolExecutor(len(stages)) as pool:
        own, ending, *others = pool.map(lambda stage: spending(stage, minutes=MINUTES), stages)
    over.set()
    theirs = zip(("gh pr checks --watch", "gh run watch"), others, strict=True)
    row(
        "One busy PR, in a repository pushed to every 10 s",
        "{:.0f} requests a minute, {:.0f} points an hour; ".format(*own)
        + "; ".join(f"{name} {requests:.0f} and {points:.0f}" for name, (requests, points) in theirs),
        "40 and 90",
        own[0] <= 40 and own[1] <= 90,
    )
    row("The same, with a job passing every 10 s", "{:.0f} and {:.0f}".format(*ending), "40", ending[0] <= 40)
    row("All CPU, one busy PR", f"{(cpu_seconds(consumer.pid) - cpu) / 60 / MINUTES:.2%} of a core")
