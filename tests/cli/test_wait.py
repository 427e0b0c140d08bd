import pytest
from click.testing import CliRunner

from t3poll.cli import cli
from t3poll.service.list import list_watches
from t3poll.service.options import Choices
from t3poll.service.wait import wait
from t3poll.support.caller import Caller
from tests.world import comment


def wait_briefly(world, *arguments):
    return CliRunner().invoke(cli, ["wait", world.pull.url, "--timeout", "0", *arguments])


def test_each_ignored_check_takes_a_flag_of_its_own(world):
    assert (
        wait_briefly(world, "--ignore-check", "test (3.11, linux)", "--ignore-check", "lint").exit_code == 124
    )
    assert list_watches()["watches"][0]["ignoreChecks"] == ["test (3.11, linux)", "lint"]
    wait_briefly(world, "--ignore-check", "none")
    assert "ignoreChecks" not in list_watches()["watches"][0]


def test_wake_that_cannot_be_printed_ends_the_call_and_is_kept_for_the_next(world):
    wait_briefly(world)
    world.step(comment("c"))

    def closed_pipe(wake):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        wait(
            world.pull.url, Choices(), Caller(), timeout=0, follow=False, on_start=print, on_wake=closed_pipe
        )
    assert "alice" in wait_briefly(world).stdout
