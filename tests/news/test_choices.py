import pytest

from t3poll.service.list import list_watches
from t3poll.support.errors import T3pollError
from tests.world import comment, green, job, only, op, run, running


@pytest.mark.parametrize("spelling", ["ci-passed", "CI passed", "ci_passed", "passed", "ci", "comments, CI"])
def test_muted_kind_is_silent(world, spelling):
    world.watch(mute=[spelling])
    assert world.step(*green()) == []
    only(world.step(op("mergeable", value=False)))


def test_muted_failure_still_gives_the_summary(world):
    world.pull.apply(*running("test"))
    world.watch(mute=["ci-failed"])
    assert "CI finished" in only(world.step(job("test", "failure"), run("failure")))


@pytest.mark.parametrize(
    "choices", [{"mute_authors": ["@Robot"]}, {"mute_authors": ["robot[bot]"]}, {"mute": ["bots"]}]
)
def test_muted_author_does_not_even_ride_along(world, choices):
    world.watch(**choices)
    assert world.step(comment("a", "robot[bot]")) == []
    assert "robot" not in only(world.step(comment("b")))


def test_muted_ending_completes_the_watch(world):
    world.watch(mute=["merged"])
    assert world.step(op("merge")) == []
    assert list_watches()["watches"][0]["status"] == "completed"


def test_stranger_shows_in_list_and_wakes_only_with_anyone(world):
    world.watch()
    assert world.step(comment("a", "stranger1")) == []
    assert list_watches()["watches"][0]["ridingAlong"] == ["Comment by stranger1 (outside the repository)."]
    world.watch(anyone=True)
    assert "stranger2 (outside the repository)" in only(world.step(comment("b", "stranger2")))


def test_repeating_watch_keeps_the_baseline_and_the_other_options(world):
    first = world.watch(interval=30, mute=["approved"], lifetime="2d")
    world.pull.apply(comment("c"))
    again = world.watch(remind="1h 30m")
    assert again["remindSeconds"] == 5400
    for field in ("id", "intervalSeconds", "mute", "expiresAt"):
        assert again[field] == first[field]
    assert "alice" in only(world.run(31))
    assert "mute" not in world.watch(mute=["none"])


def test_watch_tells_what_has_already_happened(world):
    world.pull.apply(run("failure"), job("test", "failure"), comment("c"), op("mergeable", value=False))
    world.pull.do("review", id="r", by="bob", state="CHANGES_REQUESTED")
    current = world.watch()["current"]
    assert (current["ci"], current["failing"], current["conflict"]) == ("failed", ["CI / test"], True)
    assert current["review"] == "changes requested"
    assert current["feedback"] == {"reviews": 1, "inlineComments": 0, "comments": 1}
    assert world.run(300) == []


def test_strangers_approval_is_not_the_review_state(world):
    world.pull.do("review", id="r", by="stranger1", state="APPROVED")
    assert world.watch()["current"]["review"] == "none"


def test_watch_notes_what_the_token_cannot_see(world):
    world.pull.do("forbid_checks")
    assert "may not read check runs" in only(world.watch()["notes"])


@pytest.mark.parametrize(
    ("choices", "says"),
    [
        ({"interval": "0"}, "1 to 3600"),
        ({"interval": "1.5"}, "whole seconds"),
        ({"interval": "nan"}, "whole seconds"),
        ({"lifetime": "7 months"}, "such as"),
        ({"lifetime": "-1d"}, "such as"),
        ({"remind": "30ms"}, "such as"),
        ({"mute": ["merge"]}, "kinds are"),
        ({"mute_authors": ["a b"]}, "not a GitHub login"),
    ],
)
def test_bad_option_is_refused_before_any_request(world, choices, says):
    with pytest.raises(T3pollError, match=says):
        world.watch(**choices)
    assert world.github.served == []


@pytest.mark.parametrize("name", ["e2e (linux)", "E2E", "CI / e2e", ' "CI / e2e (linux)" ', "ci"])
@pytest.mark.parametrize("state", ["in_progress", "failure"])
def test_ignored_job_neither_fails_nor_holds_ci(world, name, state):
    world.pull.apply(*running("e2e (linux)"), run("in_progress", "b", workflow="Unit"))
    world.watch(ignore_checks=[name])
    assert "CI passed: 1 passed." in only(world.step(job("e2e (linux)", state), run(state), *green("b")))


def test_ignoring_a_pending_status_later_releases_the_verdict(world):
    world.pull.apply(*green(), op("status", context="design sign-off", state="pending"))
    world.watch(ignore_checks=["design"])
    assert world.step() == []
    assert world.watch(ignore_checks=["Design sign-off"])["current"]["merge"] == "Ready to merge."
    assert "CI passed" in only(world.step())
