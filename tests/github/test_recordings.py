"""Real responses from other projects' test suites. They are not ours to ship, so these skip without them."""

import json
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from t3poll.github import models
from t3poll.github.access import Access
from t3poll.github.client import Client
from t3poll.github.pages import Pages, Source
from t3poll.github.reader import Reader, read_pull
from t3poll.github.reference import parse_reference
from t3poll.news.current import current
from t3poll.news.items import Options
from t3poll.news.judge import assess_now
from t3poll.simulator.server import json_response
from t3poll.support.errors import T3pollError

FOLDER = Path(os.environ.get("GITHUB_RECORDINGS") or Path(__file__).parents[3] / "shared/recordings/github")
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="GITHUB_RECORDINGS names no folder of recordings")

SHAPES = {
    "pull-[cmo]*": Source("", models.Pull, listed=False),
    "reviews-*": Source("", models.Post),
    "review-submitted": Source("", models.Post, listed=False),
    "review-comments-*": Source("", models.Post),
    "issue-comments*": Source("", models.Post),
    "reactions": Source("", models.Reaction),
    "check-runs-*": Source("", models.CheckRun, inside="check_runs"),
    "check-run-annotations": Source("", models.Annotation),
    "job": Source("", models.CheckRun, listed=False),
    "status-combined": Source("", models.Status, inside="statuses"),
    "statuses-history": Source("", models.Status),
    "workflow-runs-*": Source("", models.WorkflowRun, inside="workflow_runs"),
    "workflow-run-attempt-2": Source("", models.WorkflowRun, listed=False),
    "rules-branch": Source("", models.Rule),
    "required-status-checks": Source("", models.RequiredChecks, listed=False),
}


def recording(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def serve(world, recordings):
    """Answers the paths that end so from recordings."""

    def intercept(request, answer):
        for ending, name in recordings.items():
            if request.path.endswith(ending):
                recorded = recording(name)
                headers = {key: value for key, value in recorded["headers"].items() if key != "link"}
                return json_response(recorded["body"], recorded["status"], headers)
        return answer(request)

    world.github.intercept = intercept
    return world.enter_context(closing(Client(Access.of_this_process("github.com"), world.cache)))


@pytest.mark.parametrize("pattern", SHAPES)
def test_models_read_every_fitting_recording(world, pattern):
    source, paths = SHAPES[pattern], sorted(FOLDER.glob(f"{pattern}.json"))
    assert paths
    for path in paths:
        body = recording(path.stem)["body"]
        entries = body[source.inside] if source.inside else body if source.listed else [body]
        listing = Pages(serve(world, {"": path.stem})).read(replace(source, most_pages=1))
        assert [getattr(item, "id", None) for item in listing] == [
            entry.get("id") if "id" in source.model.model_fields else None for entry in entries
        ]


def snapshot_with(world, **recordings):
    client = serve(world, {"/" + ending.replace("_", "-"): name for ending, name in recordings.items()})
    reference = parse_reference(world.pull.url)
    return Reader(client, reference).at_once(read_pull(client, reference)).snapshot()


def current_with(world, **recordings):
    return current(assess_now(None, snapshot_with(world, **recordings), Options(), world.now))


def test_recorded_states_are_understood(world):
    assert current_with(world, check_runs="check-runs-one-failure")["checks"] == {
        "passed": 3,
        "failed": 1,
    }
    assert current_with(world, runs="workflow-runs-action-required")["ci"] == "blocked"
    assert current_with(world, reviews="reviews-pending")["feedback"]["reviews"] == 0
    assert snapshot_with(world, reviews="reviews-null-user").posts[0].author is None


def test_recorded_comment_history_wakes_for_the_reply_and_the_edit_only(world):
    serve(world, {"/pulls/12/comments": "review-comments-1-initial"})
    world.watch()
    wakes = []
    for name in ("2-reactions", "3-reply", "4-edited"):
        serve(world, {"/pulls/12/comments": f"review-comments-{name}"})
        wakes.append(len(world.step()))
    assert wakes == [0, 1, 1]


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("error-401", "refuses the token"),
        ("error-403-primary-limit", "its rate limit"),
        ("error-429-secondary-limit", "secondary rate limit"),
    ],
)
def test_recorded_refusals_are_told_apart(world, name, says):
    serve(world, {"": name})
    with pytest.raises(T3pollError, match=says):
        world.watch()
