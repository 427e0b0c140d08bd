"""What many pull requests cost, in real time."""

import time
from collections import Counter

from proof.benchmark.measuring import (
    LATENCY,
    Session,
    cpu_seconds,
    forget_budgets,
    megabytes,
    new_token,
    row,
    sleep_until,
    spending,
    spread,
)
from tests.waiting import until
from tests.world import comment, job, op, run

SAMPLES = 30


def two_hundred_pulls(new_stage):
    stage = new_stage()
    pulls = [stage.github.add_pull(number, f"acme/project-{number % 10}") for number in range(100, 300)]
    threads = [stage.t3.add_thread() for _ in pulls]
    session = Session(stage)
    for pull, thread in zip(pulls, threads, strict=True):
        pull.apply(run("success"), job("test", "success"), op("comments", count=20, by="alice"))
        session.call("watch", pr=pull.url, threadId=thread)
        forget_budgets(stage)
    session.close()
    stage.github.latency = LATENCY
    (consumer,) = stage.consumers()

    began = (time.time() // 60 + 2) * 60 + 30
    sleep_until(began)
    minutes = 3
    for pull in pulls[:10]:
        pull.do("star")
    cpu = cpu_seconds(consumer.pid)
    served = len(stage.github.served)
    hourly = spending(stage, minutes=minutes)[1] / len(pulls)
    paths = Counter(each.path for each in stage.github.served[served:])
    # Each has one full read in ten intervals, and chance decides how many of them fall into these three.
    read = [count for path, count in paths.items() if path.endswith("/reactions")]
    assert set(read) == {1} and len(read) < 0.5 * len(pulls)
    each = paths.pop("/graphql") / minutes / len(pulls) + paths.total() / len(read) / 10
    row("All CPU, 200 quiet PRs", f"{(cpu_seconds(consumer.pid) - cpu) / 60 / minutes:.2%} of a core")
    row("Points a quiet PR an hour, at 200", f"{hourly:.1f}", "at most 2.5", hourly <= 2.5)
    row("Requests a quiet PR an interval, at 200", f"{each:.2f}", "at most 0.75", each <= 0.75)

    posted = {}
    for place in range(SAMPLES):
        sleep_until(began + 60 * minutes + 4.03 * place)
        number = int(spread(place) * len(pulls))
        pulls[number].apply(comment("c"))
        posted[threads[number]] = time.time()
    until(lambda: all(map(stage.t3.arrivals, posted)), seconds=200)
    worst = max(stage.t3.arrivals(thread)[0] - at for thread, at in posted.items())
    row(f"Comment to wake at 200 PRs, worst of {len(posted)}", f"{worst:.1f} s", "at most 65 s", worst <= 65)
    row("Peak memory, 200 PRs", f"{megabytes(consumer):.1f} MB", "at most 59 MB", megabytes(consumer) <= 59)


def ten_thousand_polls(new_stage):
    stage = new_stage()
    stage.github.hourly_limit = 10**6
    for number in range(40):
        stage.watch(stage.github.add_pull(100 + number), GH_TOKEN=new_token(stage))
    (consumer,) = stage.consumers()
    sizes, served = [], len(stage.github.served)
    for polls in (1_000, 10_000):
        while len(stage.github.served) < served + 8 * polls:
            stage.pull.do("star")
            time.sleep(1)
        sizes.append(consumer.memory_info().rss / 2**20)
    row(
        "Memory after 1,000 and 10,000 reads",
        "{:.1f} and {:.1f} MB".format(*sizes),
        "flat",
        sizes[1] < 1.05 * sizes[0],
    )
