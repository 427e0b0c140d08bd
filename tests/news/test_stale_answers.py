"""A GitHub whose answers lag at random gives the same wakes as one that never does. The seeds are fixed."""

import os
from pathlib import Path
from random import Random

import pytest

from t3poll.service.stop import stop
from tests.world import comment, green, job, op, run, running

# More, for a longer search: STALE_HISTORIES=200 pytest tests/news/test_stale_answers.py
HISTORIES = int(os.environ.get("STALE_HISTORIES", 4))
LAG = 100


def history(random, length=7):
    """Steps that can follow each other on GitHub."""
    ci, name, conflict, queued, status = "running", "0", False, False, "none"
    for step in map(str, range(1, length + 1)):
        choices = {
            "comment": [comment(step)],
            "edit": [comment("old", body=f"Now {step}.")],
            "review edit": [op("review", id="old", by="bob", state="COMMENTED", body=f"Now {step}.")],
            "review": [
                op("review", id=step, by="bob", state=random.choice(["APPROVED", "CHANGES_REQUESTED"])),
                op("inline", id=step, by="bob", review=step, body="Here."),
            ],
            "conflict": [op("mergeable", value=conflict)],
            "push": [op("push"), op("mergeable", value=True), *running("test", name=step)],
            "status": [op("status", context="ci", state="success" if status == "failure" else "failure")],
            "skipped": [run("skipped", step), job("test", "skipped", step)],
        }
        if ci == "running":
            choices |= {"pass": green(name), "fail": [job("test", "failure", name), run("failure", name)]}
        else:
            choices |= {
                "rerun": [op("rerun", run=name)],
                "queue": [op("queue", state="removed" if queued else "queued")],
            }
        kind = random.choice([*choices, *[kind for kind in ("pass", "fail", "rerun") if kind in choices] * 2])
        yield choices[kind]
        ci = {"pass": "done", "fail": "done", "push": "running", "rerun": "running"}.get(kind, ci)
        name, status = (step, "none") if kind == "push" else (name, status)
        status = choices[kind][0]["state"] if kind == "status" else status
        conflict = kind != "push" and conflict != (kind == "conflict")
        queued = queued != (kind == "queue")
    yield [op("merge")]


def headlines(world, steps, *, number, stale_share):
    faults = world.github.faults
    stop(None, Path.cwd())
    faults.stale_share = faults.empty_runs_share = 0
    world.pull = world.github.add_pull(number)
    world.pull.apply(
        *running("test", name="0"),
        comment("old"),
        op("review", id="old", by="bob", state="COMMENTED", body="So."),
    )
    world.sleep(2 * LAG)
    world.watch()
    faults.stale_share, faults.empty_runs_share = stale_share, stale_share / 3
    wakes = [world.step(*changes, seconds=2 * LAG) for changes in steps]
    return [[wake.partition(": https")[0] for wake in of_step] for of_step in wakes]


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_stale_answers_add_no_wake_and_lose_none(world, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr("t3poll.engine.schedule.MOST_REQUESTS", 0)
    world.github.faults.stale_seconds = LAG
    world.github.faults.random.seed(seed)
    steps = list(history(Random(seed)))
    right = headlines(world, steps, number=20, stale_share=0)
    assert any(right[:-1])
    assert headlines(world, steps, number=21, stale_share=(0.3, 0.3, 0.1)[seed % 3]) == right, steps
