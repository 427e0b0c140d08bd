"""How soon a change wakes: real time, the default interval, 100 ms a request."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import mean

from proof.benchmark.baselines import Gh
from proof.benchmark.measuring import LATENCY, Session, new_token, row, sleep_until, spending, spread
from tests.waiting import until
from tests.world import comment, green, job, op, run, running

SAMPLES = 30
RUNNING = running("test")
FAILURE = [job("test", "failure"), run("failure")]
REVIEW = [op("review", id="r", by="alice", state="CHANGES_REQUESTED", body="Please rename this.")]
WARM_UP = 20
_registering = threading.Semaphore(3)


def changes_to_wake(new_stage):
    """One after the other, since together they would keep both cores busy."""
    for part in (failure_to_wake, pass_and_feedback_to_wake, ten_busy_pulls):
        part(new_stage)


def failure_to_wake(new_stage):
    with new_stage(latency=LATENCY) as ours, new_stage(latency=LATENCY) as theirs:
        gh = Gh(theirs)
        own, checks, runs, six = _mean_delays(
            (ours, partial(_t3poll, ours, "CI failed"), RUNNING, [FAILURE]),
            (theirs, lambda pull: partial(_exit_time, gh.watch_checks(pull)), RUNNING, [FAILURE]),
            (theirs, lambda pull: partial(_exit_time, gh.watch_run(pull)), RUNNING, [FAILURE]),
            (theirs, lambda pull: partial(gh.poll_until_failure, pull), RUNNING, [FAILURE]),
        )
    others = {"gh pr checks --watch": checks, "gh run watch": runs, "six calls": six}
    row(
        f"CI failure to wake, mean of {SAMPLES}",
        "; ".join([f"{own:.2f} s", *(f"{name} {s:.2f} s ({s / own:.1f}x)" for name, s in others.items())]),
        "2.5 s, and half of gh pr checks --watch",
        own <= min(2.5, checks / 2),
    )


def pass_and_feedback_to_wake(new_stage):
    with new_stage(latency=LATENCY) as stage:
        passed, feedback = _mean_delays(
            (stage, partial(_t3poll, stage, "CI passed"), RUNNING, [green()]),
            (stage, partial(_t3poll, stage, "alice"), green(), [[comment("c")], REVIEW]),
        )
    row(f"Last job passing to CI passed, mean of {SAMPLES}", f"{passed:.2f} s", "7 s", passed <= 7)
    row(
        f"Comment or review on a quiet PR to wake, mean of {SAMPLES}",
        f"{feedback:.2f} s",
        "7 s",
        feedback <= 7,
    )


def ten_busy_pulls(new_stage):
    """Three tokens with ten each."""
    with new_stage(latency=LATENCY) as stage:
        pulls = {stage.github.add_pull(100 + place): stage.t3.add_thread() for place in range(SAMPLES)}
        for place, (pull, thread) in enumerate(pulls.items()):
            if place % 10 == 0:
                session = Session(stage, GH_TOKEN=new_token(stage))
            pull.apply(*RUNNING)
            session.call("watch", pr=pull.url, threadId=thread)
        time.sleep(WARM_UP)
        requests, points = (figure * 10 / SAMPLES for figure in spending(stage, minutes=1))
        began, failed_at = time.time(), {}
        for place, (pull, thread) in enumerate(pulls.items()):
            # A token's ten are 7 s apart, so they fall evenly on a rhythm of 5 or 10 s.
            failed_at[thread] = (began + place % 10 * 7 + place // 10 / 3, pull)
        for moment, pull in sorted(failed_at.values(), key=lambda pair: pair[0]):
            sleep_until(moment)
            pull.apply(*FAILURE)
        until(lambda: all(map(stage.t3.arrivals, failed_at)), seconds=200)
        delay = mean(stage.t3.arrivals(thread)[0] - moment for thread, (moment, _) in failed_at.items())
    row(
        "Ten busy PRs",
        f"{requests:.0f} requests a minute, {points:.0f} points an hour",
        "120",
        requests <= 120,
    )
    row(f"Ten busy PRs, CI failure to wake, mean of {SAMPLES}", f"{delay:.2f} s", "5 s", delay <= 5)


def _exit_time(process):
    assert process.wait() == 1  # As it does on a failure.
    return time.time()


def _t3poll(stage, says, pull):
    """Returns at one of its polls, as `gh` begins with one."""
    thread = stage.t3.add_thread()
    # Each is the only pull request on its token, as for someone who watches one.
    with _registering:
        stage.run("watch", pull.url, "--thread", thread, GH_TOKEN=new_token(stage))
    served, own = stage.github.served, f"/pulls/{pull.number}"
    before = len(served)
    while not (polls := [each.at for each in served[before:] if each.path.endswith(own)]):
        time.sleep(1)
    sleep_until(polls[0] + 2)

    def wait():
        while not stage.t3.arrivals(thread):
            time.sleep(0.5)
        assert says in stage.t3.messages(thread)[0]
        return stage.t3.arrivals(thread)[0]

    return wait


def _delay(stage, watch, before, change, number, place):
    time.sleep(place)
    pull = stage.github.add_pull(number)
    pull.apply(*before)
    with ThreadPoolExecutor(1) as pool:
        told_at = pool.submit(watch(pull))
        time.sleep(WARM_UP + 60 * spread(place))
        pull.apply(*change)
        changed_at = time.time()
        delay = told_at.result() - changed_at
    assert delay > 0
    return delay


def _mean_delays(*kinds):
    """Each kind is a stage, a way to watch, the state before, and changes that take turns.

    A way to watch returns a function, which waits until the watcher has told and gives that time.
    """
    with ThreadPoolExecutor(len(kinds) * SAMPLES) as pool:
        samples = [
            [
                pool.submit(_delay, stage, watch, before, changes[n % len(changes)], 100 * kind + n, n)
                for n in range(SAMPLES)
            ]
            for kind, (stage, watch, before, changes) in enumerate(kinds, 1)
        ]
        return [mean(sample.result() for sample in kind) for kind in samples]
