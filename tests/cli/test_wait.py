import json
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from t3poll.cli import cli
from t3poll.service.list import list_watches
from t3poll.service.options import Choices
from t3poll.service.wait import wait
from t3poll.support.caller import Caller
from tests.checkout import Git
from tests.world import comment, green, job, op, run, running

RED = (run("failure"), job("test", "failure"))
REQUEST = op("review", id="r", by="alice", state="CHANGES_REQUESTED", body="No.")


@pytest.fixture
def wait_until(world, monkeypatch):
    """The consumer works while `wait` sleeps. `later` has a step for each ten seconds."""

    def wait_until(goal, *later, timeout="5m"):
        steps = {world.now + 10 * number: step for number, step in enumerate(later, 1)}

        def sleep(_):
            for moment in [moment for moment in steps if moment <= world.now]:
                world.pull.apply(*steps.pop(moment))
            world.run(2)

        monkeypatch.setattr(
            "t3poll.service.wait.time", SimpleNamespace(monotonic=lambda: world.now, sleep=sleep)
        )
        world.sleep(1)
        done = CliRunner().invoke(cli, ["wait", world.pull.url, "--until", goal, "--timeout", timeout])
        assert not steps
        return done.exit_code, json.loads(done.stdout)["message"] if done.stdout else done.stderr

    return wait_until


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


def test_first_call_returns_what_stands_once_and_in_a_shell_users_words(world):
    world.pull.apply(*RED, REQUEST, op("mergeable", value=False))
    wake = json.loads(wait_briefly(world).stdout)
    assert wake["labels"] == ["Merge conflict", "CI failed", "Changes requested"]
    assert f"`t3poll status {world.pull.url}`" in wake["message"] and "thread" not in wake["message"]
    world.run(120)
    assert wait_briefly(world).exit_code == 124
    world.step(comment("c"), comment("d"))
    assert json.loads(wait_briefly(world).stdout)["labels"] == ["Comment"]


def test_watch_on_a_red_pull_request_says_to_fix_that_first(world):
    world.pull.apply(*RED)
    result = world.watch()
    assert result["fixFirst"] == 'CI failed: "CI / test".'
    assert "Fix this first" in result["message"] and "End your turn" not in result["message"]


@pytest.mark.parametrize(
    ("start", "goal", "code", "message"),
    [
        (green(), "green", 0, "CI has passed."),
        (green(), "ready", 0, "It is ready to merge."),
        ([*green(), op("merge")], "merged", 0, "It is merged."),
        ([*green(), op("merge")], "green", 0, "CI has passed."),
        ([*green(), REQUEST], "green", 0, "CI has passed."),
        ([*green(), REQUEST], "ready", 3, "Changes are requested by alice."),
        ([*green(), op("draft")], "merged", 3, "It is still a draft."),
        ([*green(), op("mergeable", value=False)], "green", 3, 'It conflicts with "main".'),
        (RED, "green", 3, 'CI failed: "CI / test".'),
        (RED, "merged", 3, 'CI failed: "CI / test".'),
        ([*RED, op("merge")], "green", 3, "It is already merged."),
        ([op("close")], "merged", 3, "It is already closed."),
        ([run("cancelled"), job("test", "cancelled")], "green", 3, 'CI was cancelled: "CI / test".'),
        (running("test"), "green", 124, "It is not green yet."),
        (green(), "merged", 124, "It is not merged yet."),
    ],
)
def test_until_answers_for_what_is_so_already(world, wait_until, start, goal, code, message):
    world.pull.apply(*start)
    exit_code, said = wait_until(goal, timeout="0")
    assert (exit_code, message in said) == (code, True), said


def test_until_waits_through_other_news_and_leaves_it_for_the_next_call(world, wait_until):
    world.pull.apply(op("require", contexts=["test"], approvals=1), *running("test"))
    approval = op("review", id="r", by="alice", state="APPROVED")
    assert wait_until("ready", [comment("c")], green(), [approval])[0] == 0
    assert {"Comment", "Approved"} <= {*json.loads(wait_briefly(world).stdout)["labels"]}
    assert wait_until("merged", [op("merge")])[0] == 0


def test_until_believes_nothing_from_before_the_call(world, wait_until):
    world.pull.apply(*green())
    assert wait_until("green")[0] == 0
    world.pull.apply(op("push"), *running("test", name="b"))
    assert wait_until("green", [run("failure", "b"), job("test", "failure", "b")])[0] == 3


def test_until_does_not_take_the_quickest_check_for_all_of_ci(world, wait_until):
    world.pull.apply(op("status", context="quick", state="success"))
    wait_briefly(world)
    world.sleep(1)
    world.pull.apply(*running("test"))
    assert wait_until("green", timeout="0")[0] == 124


def test_until_waits_for_a_push_that_github_does_not_show_yet(world, wait_until):
    world.pull.apply(*RED)
    git, world.now = Git(), max(world.now, time.time())
    git.commit()
    git.push("origin", "HEAD")
    assert wait_until("green", [op("push"), *green("b")])[0] == 0


def test_until_green_ends_where_no_ci_ever_comes(world, wait_until):
    assert wait_until("green") == (3, "It has no CI.")
