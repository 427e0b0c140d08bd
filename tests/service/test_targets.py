from pathlib import Path

import pytest

from t3poll.service.stop import stop
from t3poll.support.errors import T3pollError


def test_pull_request_means_all_of_its_watches(world):
    ids = {world.watch(to=to)["id"] for to in ("main", "other")}
    world.watch(world.github.add_pull(13))
    result = stop("acme/widgets#12", Path.cwd())
    assert ({watch["id"] for watch in result["watches"]}, result["message"]) == (ids, "Stopped 2 watches.")


def test_unknown_target_names_its_cause_and_its_mend_apart(world):
    with pytest.raises(T3pollError) as failure:
        stop("acme/widgets#99", Path.cwd())
    assert failure.value.cause == 'No watch matches "acme/widgets#99".'
    assert failure.value.mend.startswith("`t3poll list`")
    assert str(failure.value) == f"{failure.value.cause} {failure.value.mend}"
