from pathlib import Path

import pytest

from t3poll.service.options import Choices
from t3poll.service.stop import stop
from t3poll.service.watch import register
from t3poll.simulator.server import Response
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from tests.destinations.agent.sessions import Claude


def test_environment_is_kept_exactly_while_a_watch_needs_it(world, home):
    session = Claude()

    def watch():
        return register(world.pull.url, Choices(), Caller(), lambda _: session.bind())

    def kept():
        return len(list((home / "agents/launches").iterdir()))

    world.github.intercept = lambda request, answer: (
        Response(502) if "reviews" in request.path else answer(request)
    )
    with pytest.raises(T3pollError, match="502"):
        watch()
    assert kept() == 0
    world.github.intercept = None
    assert watch()["id"] == watch()["id"]
    assert kept() == 1
    stop(None, Path.cwd())
    assert kept() == 0
