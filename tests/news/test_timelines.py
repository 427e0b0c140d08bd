"""Each file is a pull request's timeline with the right wakes, played through the real reader and rules."""

import json
from pathlib import Path

import pytest

from t3poll.demo import timeline

TIMELINES = {"babysit": timeline()} | {
    path.stem: json.loads(path.read_bytes())
    for path in sorted(Path(__file__).parents[1].glob("scenarios/*.json"))
}


def play(world, scenario):
    world.step(*scenario["start"], seconds=0)
    world.sleep(2)  # GitHub's stamps cannot tell two changes within a second apart.
    world.watch()
    for number, step in enumerate(scenario["steps"], 1):
        wakes = world.step(*step["do"])
        context = f"step {number}: {scenario['why']}\n" + "\n\n".join(wakes)
        assert len(wakes) == step["wakes"], context
        assert [text for text in step.get("has", ()) if text not in "".join(wakes)] == [], context
        assert [text for text in step.get("lacks", ()) if text in "".join(wakes)] == [], context


@pytest.mark.parametrize("name", TIMELINES)
def test_timeline(world, name):
    play(world, TIMELINES[name])


# What fingerprints cannot see waits for the full read; test_fleet.py covers that.
BLIND = {"edits-and-deletions", "coderabbit-summary-after-review"}
# These are long, and only count wakes.
LOOPS = {"agent-on-another-account", "machine-user-escapes-loop-guard"}


@pytest.mark.parametrize("name", sorted(TIMELINES.keys() - BLIND - LOOPS))
def test_timeline_among_many_pull_requests(world, name, monkeypatch):
    monkeypatch.setattr("t3poll.engine.schedule.MOST_REQUESTS", 0)
    fingerprints = []

    def note_fingerprints(request, answer):
        if b"statusCheckRollup" in request.body:
            fingerprints.append(world.now)
        return answer(request)

    world.github.intercept = note_fingerprints
    play(world, TIMELINES[name])
    assert len(set(fingerprints)) > 1  # The first is taken when the watch begins.
