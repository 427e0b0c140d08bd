"""What watching one pull request costs: real time, the default interval, 100 ms a request."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

from proof.benchmark.baselines import Gh
from proof.benchmark.measuring import LATENCY, cpu_seconds, megabytes, row, spending
from tests.waiting import until
from tests.world import comment, green, job, op, running

MINUTES = 4


def one_quiet_pull(new_stage):
    stage, theirs = new_stage(latency=LATENCY), new_stage(latency=LATENCY)
    for pull in (stage.pull, theirs.pull):
        pull.apply(*green(), op("comments", count=20, by="alice"))
    stage.run("watch", stage.pull.url, "--thread", stage.thread)
    (consumer,) = stage.consumers()
    time.sleep(65)

    with ThreadPoolExecutor(1) as pool:
        spent, seconds = pool.submit(spending, stage, minutes=MINUTES), []
        for _ in range(30 * MINUTES):
            cpu, served = cpu_seconds(consumer.pid), len(stage.github.served)
            time.sleep(2)
            seconds.append(((cpu_seconds(consumer.pid) - cpu) / 2, len(stage.github.served) > served))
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
    idle, whole = mean(cpu for cpu, polled in seconds if not polled), mean(cpu for cpu, _ in seconds)
    row("CPU between polls", f"{idle:.3%} of a core", "at most 0.14%", idle <= 0.0014)
    row("All CPU, one quiet PR", f"{whole:.3%}; six calls {six_cpu / 60:.3%}", "at most 0.2%", whole <= 0.002)
    stage.pull.apply(comment("c"))
    until(lambda: stage.t3.messages(stage.thread), seconds=70)
    memory = megabytes(consumer)
    row("Peak memory, one PR, after a wake", f"{memory:.1f} MB", "at most 50 MB", memory <= 50)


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
