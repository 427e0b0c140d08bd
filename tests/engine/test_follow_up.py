"""Whose move it is, on the moved clock. The agent is a stand-in whose state each test sets."""

import json
from pathlib import Path

import pytest

from t3poll.destinations.protocol import Activity, Conversation, Doing, Uncertain
from t3poll.engine import notify
from t3poll.ledger import transitions, watches
from t3poll.service.list import list_watches
from tests.checkout import Git
from tests.world import comment, green, job, only, op, run, running

MINUTE = 60
SLOW = 600  # An interval for tests of hours. Most verdicts ask for the read that they need.
RED = (run("failure"), job("test", "failure"))
FAILED = Activity(Doing.FAILED, "API Error: 529 Overloaded.")
DENIED = Activity(Doing.IDLE, denied=[{"tool": "Bash", "detail": "git push"}])
REPLY = comment("reply", "me", "This is the runner's fault.\n<!-- t3poll -->")
REQUEST = op("review", id="r", by="alice", state="CHANGES_REQUESTED", body="No.")


@pytest.fixture
def told(world, monkeypatch):
    """The notifications so far."""
    world.follows_up = True
    world.pull.apply(op("require", contexts=["test"], approvals=1), *green())
    monkeypatch.setattr(notify, "send", lambda notice, **_: sent.append(notice) or [])
    sent = []
    return sent


def shown():
    return list_watches()["watches"][0]


def need():
    return shown().get("needsYou", {})


def woken_by(world, *changes, interval=SLOW, then=Activity(Doing.IDLE)):  # noqa: B008
    """Returns as the wake arrives."""
    world.watch(interval=interval)
    world.inbox.doing = then
    world.sleep(5)
    world.pull.apply(*changes)
    with world.ledger.write() as db:
        transitions.nudge(db, watches.with_url(db, world.pull.url)[0], world.now)
    return only(world.run(2))


def fails_again(world, name):
    return world.step(op("push"), run("failure", name), job("test", "failure", name), seconds=SLOW / 4)


def ask(world, unattended=False, by_person=True):
    with world.ledger.write() as db:
        transitions.ask_for_wake(
            db, watches.live(db)[0], world.now, unattended=unattended, by_person=by_person
        )
    return world.run(2)


def test_list_says_who_is_waited_for_at_each_stage(world, told):
    def after(*changes):
        world.step(*changes, seconds=70)
        return tuple(shown()[name] for name in ("ci", "review", "waitsFor"))

    world.watch()
    assert shown()["title"] == "Retry failed uploads"
    assert after(op("push"), *running("test", name="b")) == ("running", "review required", "ci")
    assert after(*green("b")) == ("passed", "review required", "reviewers")
    assert after(REQUEST) == ("passed", "changes requested", "agent")
    assert after(op("push"), *green("c")) == ("passed", "changes requested", "reviewers")
    assert after(op("merge"))[2] is None
    assert told == []


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ((op("push"), run("failure", "b"), job("test", "failure", "b")), 'CI failed: "CI / test".'),
        ((op("mergeable", value=False),), 'It conflicts with "main".'),
        ((REQUEST,), "Changes are requested by alice."),
    ],
)
def test_what_the_agent_leaves_is_yours_after_15_minutes_and_notified_once(world, told, trouble, reason):
    woken_by(world, *trouble, then=Activity(Doing.WORKING))
    world.run(30 * MINUTE)
    world.inbox.doing, world.inbox.said = Activity(Doing.IDLE), Conversation("I give\nup.\x1b[2J")
    world.run(14 * MINUTE)
    assert (shown()["waitsFor"], told) == ("agent", [])
    world.run(2 * MINUTE)
    assert (shown()["waitsFor"], need()["kind"], need()["lastWords"]) == ("you", "stalled", "I give up.")
    assert need()["reason"].startswith(reason)
    assert need()["command"] == f"t3poll wake {shown()['id'][:8]}"
    assert world.run(60 * MINUTE) == []
    assert only(told)["since"] == need()["since"]
    world.step(op("push"), op("mergeable", value=True), *running("test", name="c"), seconds=SLOW / 2)
    assert (shown()["waitsFor"], need()) == ("ci", {})


def test_reply_hands_a_failure_to_others_but_not_for_the_night(world, told):
    woken_by(world, op("rerun", run="a"), *RED)
    world.step(REPLY, seconds=60 * MINUTE)
    assert (shown()["waitsFor"], told) == ("reviewers", [])
    world.run(125 * MINUTE)
    assert "Nothing has moved for 3 hours" in only(told)["reason"]


@pytest.mark.parametrize("choice", [{"mute": ["ci"]}, {"pushes": True}, {"ignore_checks": ["test"]}])
def test_failure_that_is_not_the_agents_business_is_not_yours(world, told, choice):
    world.pull.apply(op("rerun", run="a"), *RED)
    world.watch(interval=SLOW, **choice)
    world.run(30 * MINUTE)
    assert told == []


def test_what_is_known_from_before_a_nights_sleep_is_read_again_first(world, told):
    woken_by(world, op("rerun", run="a"), *RED)
    world.run(5 * MINUTE)
    world.pull.apply(op("push"), *running("test", name="b"), op("outage", path="/pulls/"))
    world.sleep(8 * 3600)
    world.run(10 * MINUTE)
    assert told == []


def test_ready_pull_request_is_yours_once_the_agent_has_left_it(world, told):
    woken_by(world, op("review", id="r", by="alice", state="APPROVED"), then=Activity(Doing.WORKING))
    world.run(20 * MINUTE)
    world.inbox.doing = Activity(Doing.IDLE)
    assert told == []
    world.run(3 * MINUTE)
    assert (only(told)["kind"], need()["command"]) == ("ready", f"gh pr merge {world.pull.url}")
    world.step(comment("c"), seconds=20 * MINUTE)
    assert (len(told), need()["kind"]) == (1, "ready")
    world.step(op("merge"), seconds=SLOW)
    assert need() == {}


class TestFailedTurn:
    def test_is_tried_three_more_times_and_is_then_yours(self, world, told):
        woken_by(world, comment("c"), then=FAILED)
        wakes = world.run(2 * 3600)
        gaps = [
            later - sooner for sooner, later in zip(world.inbox.times, world.inbox.times[1:], strict=False)
        ]
        assert [round(gap / MINUTE) for gap in gaps] == [1, 5, 25]
        assert all(wake.startswith("[t3poll] Carry on") and "alice" not in wake for wake in wakes)
        assert (
            only(told)["reason"]
            == "The agent's turn failed: API Error: 529 Overloaded. It was tried again 3 times."
        )
        assert len(world.step(comment("d"), seconds=3600)) == 1
        assert len(told) == 1

    def test_is_tried_at_the_reset_of_its_limit(self, world, told):
        reset = world.now + 3600
        woken_by(world, comment("c"), then=FAILED._replace(resets_at=reset))
        assert world.run(reset - world.now) == []
        assert "Carry on" in only(world.run(30))
        world.inbox.doing = Activity(Doing.IDLE)
        assert (world.run(3600), told, shown()["waitsFor"]) == ([], [], "reviewers")

    def test_is_yours_if_the_reset_is_days_away(self, world, told):
        woken_by(world, comment("c"), then=FAILED._replace(resets_at=world.now + 3 * 86400))
        world.run(MINUTE)
        assert "It is tried again at" in only(told)["reason"]

    def test_is_not_tried_again_once_its_news_is_out_of_date(self, world, told):
        woken_by(world, op("rerun", run="a"), *RED, then=FAILED)
        assert world.step(op("push"), *running("test", name="b"), seconds=10 * MINUTE) == []
        assert (told, shown()["waitsFor"]) == ([], "ci")

    def test_try_that_waits_is_withdrawn_with_its_news(self, world, told):
        woken_by(world, op("mergeable", value=False), then=FAILED)
        world.inbox.held = True
        world.run(2 * MINUTE)
        assert shown()["pendingChanges"] == 1
        world.step(op("push"), op("mergeable", value=True), *running("test", name="b"), seconds=3 * MINUTE)
        assert shown()["pendingChanges"] == 0

    def test_that_would_only_fail_again_is_yours_at_once(self, world, told):
        woken_by(world, comment("c"), then=FAILED._replace(may_retry=False))
        assert (world.run(10 * MINUTE), only(told)["kind"]) == ([], "failed")


class TestDeniedTurn:
    def test_is_yours_once_however_often_it_is_woken(self, world, told):
        woken_by(world, op("rerun", run="a"), *RED, then=DENIED)
        world.run(MINUTE)
        assert need()["reason"] == "The agent was denied Bash (git push). It pushed nothing."
        assert need()["command"].endswith(" --unattended")
        world.step(comment("c"), seconds=20 * MINUTE)
        world.inbox.doing = Activity(Doing.IDLE)
        world.run(20 * MINUTE)
        assert (need()["kind"], only(told)["kind"]) == ("stalled", "denied")

    def test_that_pushed_all_the_same_is_not(self, world, told):
        woken_by(world, comment("c"), then=DENIED)
        world.step(op("push"), *running("test", name="b"), seconds=5 * MINUTE)
        assert told == []


class TestHeldWake:
    def test_is_yours_after_10_minutes_and_clears_when_it_goes(self, world, told):
        world.watch(interval=SLOW)
        for spell in (1, 2):
            world.inbox.held = True
            world.step(comment(f"c{spell}"), seconds=10 * MINUTE)
            assert need() == {}
            world.run(5 * MINUTE)
            assert (len(told), need()["kind"]) == (spell, "held")
            assert "approval" in need()["reason"]
            world.inbox.held = False
            assert (len(world.run(10)), need()) == (1, {})

    def test_by_a_delivery_that_keeps_failing_is_too(self, world, told):
        world.watch(interval=SLOW)
        world.inbox.outcomes = [Uncertain("Cannot reach T3.")] * 100
        world.step(comment("c"), seconds=15 * MINUTE)
        assert "Cannot reach T3." in only(told)["reason"]

    def test_question_in_the_woken_turn_and_the_wake_behind_it_are_told_as_one(self, world, told):
        woken_by(world, comment("c"), then=Activity(Doing.ASKING, "It has a question."))
        world.run(11 * MINUTE)
        world.inbox.held = True
        world.step(comment("d"), seconds=15 * MINUTE)
        assert only(told)["reason"] == "It has a question."


def test_fix_that_never_works_is_yours_as_a_problem(world, told):
    world.watch(interval=SLOW)
    for attempt in range(13):
        fails_again(world, f"try {attempt}")
    world.run(30 * MINUTE)
    assert (only(told)["kind"], need()["reason"]) == ("problem", "10 pushes have not made CI pass.")


def test_unreadable_pull_request_is_yours_until_it_can_be_read(world, told):
    world.watch(interval=SLOW)
    world.step(op("outage", path="/pulls/"), seconds=65 * MINUTE)
    assert (only(told)["kind"], need()["command"]) == ("problem", "t3poll doctor")
    world.step(op("outage", path=None), seconds=20 * MINUTE)
    assert need() == {}


class TestPause:
    @pytest.fixture(autouse=True)
    def paused(self, world, told):
        world.watch(interval=SLOW)
        with world.ledger.write() as db:  # As if 28 had gone before.
            db.execute(
                "UPDATE watches SET unanswered_wakes = 28, recent_wakes = ?", [json.dumps({"at": [1] * 28})]
            )
        assert [len(fails_again(world, f"try {attempt}")) for attempt in range(3)] == [1, 1, 0]
        assert (only(told)["kind"], shown()["paused"]) == ("paused", True)

    def test_lasts_until_the_pull_request_ends(self, world, told):
        assert (world.run(4 * 3600), len(told)) == ([], 1)
        assert "Merged" in only(world.step(op("merge"), seconds=SLOW))

    def test_ends_with_a_word_on_github(self, world):
        assert "CI failed, 1 comment" in only(world.step(comment("c"), seconds=SLOW / 2))
        assert need() == {}

    def test_ends_with_a_word_to_the_agent(self, world):
        world.inbox.said = Conversation(person_wrote_at=world.now)
        assert "CI failed" in only(world.run(2 * MINUTE))

    def test_ends_with_one_wake_when_that_is_asked_for(self, world):
        assert only(ask(world)).count("- CI failed") == 1
        assert "paused" not in shown()

    def test_only_a_persons_asking_lifts_the_hourly_cap_too(self, world):
        with world.ledger.write() as db:
            db.execute("UPDATE watches SET recent_wakes = ?", [json.dumps({"at": [world.now] * 30})])
        assert ask(world, by_person=False) == []
        assert "CI failed" in only(ask(world))


class TestAskingForAWake:
    def test_tells_again_all_that_stands_and_only_once(self, world, told):
        woken_by(world, op("rerun", run="a"), *RED, REQUEST, op("mergeable", value=False))
        wake = only(ask(world))
        assert wake.startswith("[t3poll] Carry on, Merge conflict, CI failed, Changes requested:")
        assert world.run(10 * MINUTE) == []

    def test_costs_no_turn_if_nothing_needs_doing_and_grants_none_later(self, world, told):
        world.watch(interval=SLOW)
        assert ask(world, unattended=True) == []
        world.step(comment("c"), seconds=SLOW)
        assert not only(world.inbox.tries).unattended

    def test_unattended_covers_that_turn_and_its_retries_alone(self, world, told):
        woken_by(world, comment("c"), then=DENIED)
        world.run(MINUTE)
        world.inbox.doing = FAILED
        ask(world, unattended=True)
        world.run(90)
        world.inbox.doing = Activity(Doing.IDLE)
        world.step(comment("d"), seconds=SLOW)
        assert [command.unattended for command in world.inbox.tries] == [False, True, True, False]


class TestFolder:
    @pytest.fixture
    def git(self, world, told):
        git = Git()
        git.commit()
        world.inbox.works_in = Path.cwd()
        return git

    def test_own_branch_needs_no_word_whatever_is_uncommitted(self, world, git):
        Path("draft.py").touch()
        assert "folder" not in woken_by(world, comment("c"))

    def test_other_branch_is_named_and_with_changes_holds(self, world, told, git):
        git("switch", "-c", "other")
        assert 'Your folder is on "other", not on "feature-12". Switch' in woken_by(world, comment("c"))
        Path("draft.py").touch()
        assert world.step(comment("d"), seconds=13 * MINUTE) == []
        assert "uncommitted changes" in only(told)["reason"]
        git("stash", "--include-untracked")
        assert len(world.run(20)) == 1

    def test_worktree_within_is_no_change_and_is_pointed_to(self, world, git):
        git("switch", "-c", "other")
        git("worktree", "add", "trees/a", "feature-12")
        assert 'trees/a".' in woken_by(world, comment("c"))

    def test_branch_pushed_under_another_name_is_its_own(self, world, git):
        git("branch", "-m", "mine")
        git.commit()
        git.push("origin", "HEAD:feature-12")
        assert "folder" not in woken_by(world, comment("c"))

    def test_checkout_of_another_repository_is_left_alone(self, world, git):
        git("switch", "-c", "other")
        git("remote", "set-url", "origin", "https://github.com/acme/notes")
        Path("draft.py").touch()
        assert "folder" not in woken_by(world, comment("c"))

    def test_checkout_with_no_remote_counts_only_if_it_has_the_branch(self, world, git):
        git("switch", "-c", "other")
        git("remote", "remove", "origin")
        assert "folder" in woken_by(world, comment("c"))
        git("branch", "-D", "feature-12")
        assert "folder" not in only(world.step(comment("d"), seconds=SLOW / 4))

    def test_hold_of_one_pull_request_keeps_back_neither_another_nor_the_end(self, world, git):
        Path("draft.py").touch()
        second = world.github.add_pull(13)
        world.watch(second, interval=SLOW)
        second.apply(comment("c"))
        assert "pull/13" not in woken_by(world, comment("c"))
        assert world.run(SLOW) == []
        second.do("merge")
        assert "Merged, 1 comment" in only(world.run(SLOW))
