"""Plays every timeline, and keeps what t3poll asked of the simulated GitHub and what it was told."""

import json
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

from t3poll.engine import schedule
from t3poll.github.pages import Source
from t3poll.service.status import status
from t3poll.service.unwatched import list_unwatched
from t3poll.simulator.server import Handler, Request, Response
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from tests.news.test_timelines import TIMELINES
from tests.world import World, job, op, run

# GitHub can add a value at any time, so this one uses a conclusion that no schema has.
_OUTSIDE_THE_SCHEMA = {"unknown-conclusion"}

# Shapes that no timeline needs.
_REMAINDER = {
    "start": [op("fork"), op("require", contexts=["test"], classic=True, approvals=1, resolved=True)],
    "steps": [
        {"do": [op("auto_merge"), op("inline", id="q", by="alice", body="Why?")]},
        {"do": [op("queue", state="queued")]},
        {"do": [op("queue", state="removed", job="e2e")]},
        {
            "do": [
                op("base_status", context="build", state="failure"),
                op("base_job", name="test", state="failure"),
            ]
        },
        {
            "do": [
                run("failure"),
                job("test", "failure", annotations=["It broke."], summary="One test failed."),
            ]
        },
    ],
}


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    has_preview: bool = False


@dataclass
class Traffic:
    sources: set[tuple[str, Any, str | None]] = field(default_factory=set)  # Path, model, and list's field.
    rest: set[tuple[str, bytes]] = field(default_factory=set)
    graphql: set[tuple[Query, str, bytes]] = field(default_factory=set)  # With the variables, as JSON.

    def keep(self, request: Request, answer: Handler) -> Response | None:
        response = answer(request)
        if response is None or response.status != 200 or not isinstance(response.body, bytes):
            return response
        if request.path == "/graphql":
            asked = json.loads(request.body)
            query = Query(text=asked["query"], has_preview="merge-info-preview" in request.headers["Accept"])
            self.graphql.add((query, json.dumps(asked["variables"]), response.body))
        else:
            self.rest.add((_general(request.path), response.body))
        return response


def record(*, enterprise: bool) -> Traffic:
    traffic = Traffic()
    make_source = Source.__init__

    def note_source(source: Source[Any], *arguments: Any, **options: Any) -> None:
        make_source(source, *arguments, **options)
        traffic.sources.add((_general(source.path), source.model, source.inside))

    timelines = [timeline for name, timeline in TIMELINES.items() if name not in _OUTSIDE_THE_SCHEMA]
    if enterprise:  # 3.12 has no stacks.
        timelines = [timeline for timeline in timelines if '"stack":' not in json.dumps(timeline)]
    # As one of many, a pull request is read through both APIs.
    with (
        mock.patch.object(Source, "__init__", note_source),
        mock.patch.object(schedule, "MOST_REQUESTS", 0),
    ):
        for timeline in (*timelines, _REMAINDER):
            with (
                tempfile.TemporaryDirectory() as folder,
                mock.patch.dict(os.environ, T3POLL_HOME=folder),
                World() as world,
            ):
                world.github.is_enterprise_3_12 = enterprise
                world.github.intercept = traffic.keep
                _play(world, timeline, Path(folder) / "checkout")
    return traffic


def _play(world: World, timeline: dict[str, Any], checkout: Path) -> None:
    world.step(*timeline["start"], seconds=0)
    world.watch()
    for step in timeline["steps"]:
        world.step(*step["do"])
    subprocess.run(["git", "init", "-q", "-b", world.pull.branch, checkout], check=True)
    subprocess.run(["git", "-C", checkout, "remote", "add", "origin", world.pull.site], check=True)
    with suppress(T3pollError):  # A timeline can end during an outage.
        status(None, checkout)
        list_unwatched(Caller())


def _general(path: str) -> str:
    """Without what differs from one timeline to the next, and has no bearing on the route."""
    below = re.sub(r"^/(repositories/\d+|repos/[^/]+/[^/]+)", "/repos/O/R", path.partition("?")[0])
    return re.sub(r"/([0-9a-f]{40}|\d+)(?=/|$)", "/1", below)
