"""Bots' posts beside CI, pushes, one another and the settings."""

import json
from pathlib import Path

import pytest

from t3poll import config
from t3poll.ledger import watches
from t3poll.news.told import digest
from t3poll.service.list import list_watches
from t3poll.service.log import log
from t3poll.service.status import status
from tests.world import comment, green, job, only, op, run, running

MINUTE = 60
NOTE = comment("note", "owners[bot]", "This touches files that belong to the storage team.")
RABBIT, ACTIONS = "coderabbitai[bot]", "github-actions[bot]"


def logged():
    return "\n".join(entry["text"] for entry in log(None, Path.cwd(), 100)["entries"])


def watch_while_ci_runs(world, **choices):
    world.pull.apply(*running("test"))
    world.watch(**choices)


def test_doubtful_post_wakes_once_after_ten_minutes_of_ci(world):
    watch_while_ci_runs(world, interval=360)  # It sees a comment within a minute.
    assert world.step(NOTE, seconds=10 * MINUTE) == []
    assert "owners[bot]" in only(world.run(MINUTE))
    assert "owners[bot]" not in only(world.step(*green()))
    assert "rides along with the next wake: neither a finding nor plain noise, while CI" in logged()
    assert "It wakes: it has waited 10 minutes for CI." in logged()


def test_doubtful_post_that_rode_along_does_not_wake_again(world):
    watch_while_ci_runs(world, interval=1200)
    assert "owners[bot]" in only(world.step(NOTE, comment("c")))
    assert world.run(11 * MINUTE) == []


def test_doubtful_post_wakes_when_a_muted_verdict_would_have(world):
    watch_while_ci_runs(world, mute=["ci"])
    assert world.step(NOTE) == []
    assert "owners[bot]" in only(world.step(*green()))


def test_doubtful_post_outlives_a_wake_that_is_withdrawn(world):
    world.pull.apply(*running("test", "lint"))
    world.watch(interval=3600, mute=["ci-blocked"])  # Each step can take an hour.
    world.step(NOTE, op("mergeable", value=False), op("thread", state="approval"))
    world.step(op("mergeable", value=True))
    wakes = world.step(op("thread", state="idle"), seconds=12 * MINUTE)
    assert "[t3poll] Comment" in only(wakes)


@pytest.mark.parametrize("had_ci", [True, False])
def test_doubtful_post_waits_for_ci_that_is_not_listed_yet(world, had_ci):
    world.pull.apply(*green("old") * had_ci)
    world.watch()
    world.step(op("push"), NOTE, seconds=0)
    assert world.run(100 if had_ci else 30) == []
    assert world.step(*running("test")) == []
    assert "owners[bot]" in only(world.step(*green()))


def test_doubtful_post_that_turns_into_noise_never_wakes(world):
    watch_while_ci_runs(world, mute=["ci", "ready"])
    world.step(NOTE)
    assert world.step(comment("note", "owners[bot]", "All checks passed.")) + world.step(*green()) == []


def test_doubtful_post_is_not_lost_when_a_muted_end_comes_first(world):
    watch_while_ci_runs(world, mute=["merged"])
    world.step(NOTE)
    assert "owners[bot]" in only(world.step(op("merge")))


def test_failed_deployment_comes_with_its_check(world):
    watch_while_ci_runs(world)
    assert world.step(comment("c", "netlify[bot]", "❌ Deploy Preview failed.")) == []
    assert "netlify[bot]" in only(world.step(op("status", context="netlify", state="failure")))


def test_sticky_complaint_is_news_once_for_each_head(world):
    def complaint(commit):
        return comment("c", "lint[bot]", f"2 problems in {commit}.")

    world.pull.apply(complaint("aaa1111"))
    world.watch()
    assert world.step(complaint("bbb2222")) + world.step(op("push")) == []
    only(world.step(complaint("ccc3333")))
    assert world.step(complaint("ddd4444")) == []
    assert "It wakes: a bot's finding." in logged()


def test_repeat_on_one_head_is_news_only_if_it_was_asked_for(world):
    world.watch()
    only(world.step(comment("a", "queue[bot]", "Removed from the queue.")))
    assert world.step(comment("b", "queue[bot]", "Removed from the queue.")) == []
    world.step(comment("again", "me", "/queue\n<!-- t3poll -->"))
    only(world.step(comment("c", "queue[bot]", "Removed from the queue.")))


def test_two_tools_on_one_login_can_say_the_same(world):
    world.watch()
    for tool in ("lint", "types"):
        only(world.step(comment(tool, ACTIONS, f"<!-- {tool} -->\nThe check failed.")))


def test_finding_edited_in_just_after_a_review_is_told(world):
    world.pull.apply(comment("s", "greptile-apps[bot]", "Score: 5/5"))
    world.watch()
    review = op("review", id="r", by="greptile-apps[bot]", state="COMMENTED", body="One finding.")
    assert "edited" in only(world.step(review, comment("s", "greptile-apps[bot]", "Score: 4/5")))
    only(world.step(comment("s", "greptile-apps[bot]", "Score: 4/5\nThe test skips the timeout branch.")))


def test_pause_is_told_once_however_its_banner_changes(world):
    def paused(files):
        name = "auto-generated comment: review paused by coderabbit.ai"
        verdict = "<!-- recent_review_start -->Nothing in aaa1111.<!-- recent_review_end -->"
        return comment("s", RABBIT, f"<!-- {name} -->Paused. {files} files.<!-- end of {name} -->{verdict}")

    world.watch()
    only(world.step(paused(3)))
    assert world.step(op("push"), paused(4)) == []


def test_refusal_that_is_repeated_on_a_new_head_costs_no_turn_of_its_own(world):
    watch_while_ci_runs(world)
    only(world.step(comment("a", "ai[bot]", "You have reached your usage limit.")))
    again = comment("b", "ai[bot]", "You have reached your usage limit.")
    assert world.step(op("push"), *running("test", name="b"), again) == []
    assert "ai[bot]" in only(world.step(*green("b")))


def test_status_shows_what_wakes_or_rides_and_no_noise(world):
    world.pull.apply(
        NOTE, comment("n", "ci[bot]", "Build passed."), comment("f", "vercel[bot]", "It failed.")
    )
    for key, body in enumerate(["One tool's.", "Another's.", "<!-- state -->"]):
        world.pull.do("review", id=str(key), by=ACTIONS, state="COMMENTED", body=body)
    shown = status(world.pull.url, Path.cwd())["feedback"]
    assert sorted(finding["author"] for finding in shown) == [ACTIONS, ACTIONS, "owners[bot]", "vercel[bot]"]


def test_robot_in_the_settings_counts_from_the_next_poll(world):
    world.pull.apply(op("association", by="Jenkins", value="NONE"))
    world.watch()
    assert world.step(comment("a", "Jenkins", "The build failed.")) == []
    config.path().write_text('github.robots = ["jenkins"]')
    assert world.step(comment("b", "Jenkins", "Build passed.")) == []
    only(world.step(comment("c", "Jenkins", "2 tests failed.")))

    config.path().write_text("github.robots = 3")
    only(world.step(comment("d")))
    assert "github.robots must be a list of GitHub logins" in logged()


def test_stranger_gains_nothing_by_a_robots_name(world):
    world.watch()
    for login in ("evil-bot", "claude", "codecov"):
        world.pull.apply(op("association", by=login, value="NONE"))
        world.pull.apply(comment(login, login, "The build failed."), comment(f"{login}?", login, "Why?"))
    assert world.step() == []


@pytest.mark.parametrize(
    ("by", "body", "ends_streak"),
    [
        ("alice", "Fix it.", True),
        ("ci-bot", "Tests failed.", False),
        ("bob", "Done.\n<!-- t3poll -->", False),
    ],
)
def test_only_a_person_ends_a_streak_of_failures(world, by, body, ends_streak):
    watch_while_ci_runs(world)
    world.step(job("test", "failure"), run("failure"))
    only(world.step(comment("c", by, body)))
    with world.ledger.read() as db:
        streak = json.loads(watches.told(db, watches.live(db)[0].id))["streak"]
    assert ("unattended" not in streak) == ends_streak


def review_by(login, *, can_push):
    return [
        op("association", by=login, value="NONE", can_push=can_push),
        op("review", id=login, by=login, state="CHANGES_REQUESTED", body="Keep the flag."),
    ]


def test_reviewer_who_can_push_counts_and_is_asked_about_once(world):
    asked = []
    world.github.intercept = lambda request, answer: asked.append(request.body) or answer(request)
    world.watch(interval=600)
    assert world.step(*review_by("mallory", can_push=False)) == []
    assert "changes are requested" in only(world.step(*review_by("carol", can_push=True)))
    assert "outside" not in only(world.step(comment("c", "carol")))
    world.run(101 * MINUTE)  # Past a full read.
    assert sum(b"authorCanPush" in body for body in asked) == 2


def test_reviewer_whose_rights_are_learned_late_still_wakes_once(world):
    world.watch(interval=600)
    world.step(op("outage", path="graphql"), seconds=0)
    assert world.step(*review_by("carol", can_push=True)) == []
    wake = only(world.step(op("outage", path=None), seconds=10 * MINUTE))
    assert ("Changes requested by carol." in wake, "outside" in wake) == (True, False)


def test_pushes_wake_only_when_asked_for_and_name_the_latest_head(world):
    world.watch(pushes=True, interval=600)
    assert list_watches()["watches"][0]["pushes"] is True
    world.step(op("push"), op("thread", state="approval"))
    world.step(op("push"))
    wake = only(world.step(op("thread", state="idle")))
    assert (wake.count("- Pushed"), f"now {world.pull.head.sha[:7]}" in wake) == (1, True)
    world.watch(pushes=False)
    assert world.step(op("push")) == []


# What 0.1.0 stored for each of these after its raw digest: the digest of its substance, and its head.
OLD_POSTS = {
    "told": ("lint[bot]", "2 problems at {}.", digest("lint", "", "2 problems at ."), "abc1234"),
    "silenced": ("sonarqubecloud[bot]", "Gate passed at {}. 2 New issues", "", ""),
    "a person's": ("ci-bot", "Tests failed at {}.", digest("Tests failed at 10:00."), ""),
    "in progress": (
        RABBIT,
        "<!-- review in progress by coderabbit.ai -->\n> {}\nNo actionable comments.",
        "in progress",
        "",
    ),
}


@pytest.mark.parametrize("polled_first", [True, False])
def test_upgraded_watch_tells_no_old_post_again(world, polled_first):
    def posts(time, more=""):
        return [comment(key, by, body.format(time) + more) for key, (by, body, *_) in OLD_POSTS.items()]

    world.pull.apply(*posts("10:00"))
    watch_id = world.watch()["id"]
    stored = {
        f"comment:{world.pull.comments[key]['id']}": [digest("", body.format("10:00")), *rest]
        for key, (_, body, *rest) in OLD_POSTS.items()
    }
    ci = {"results": {}, "cycle": 0, "cycle_closed": False, "summary_needless": False, "failures": []}
    told = {"head": world.pull.head.sha, "head_seen_at": "", "ci": ci | {"since": world.now}}
    with world.ledger.write() as db:
        watches.set_told(db, watch_id, json.dumps(told | {"feedback": {"posts": stored, "settling": {}}}))
        db.execute("UPDATE watches SET version = ''")

    assert world.run(2 * MINUTE * polled_first) + world.step(*posts("10:05")) == []
    assert bool(list_watches()["watches"][0].get("ridingAlong")) != polled_first
    wake = only(world.step(*posts("10:10", "\n\nFound 3 errors.")))
    assert wake.count(", edited") == len(OLD_POSTS)
