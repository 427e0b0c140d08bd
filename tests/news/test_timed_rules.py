from t3poll.service.list import list_watches
from tests.world import comment, green, job, only, op, run, running

MINUTE = 60


def polls_in(world, seconds):
    """Those that ask about the checks."""
    before = len(world.github.served)
    assert world.run(seconds) == []
    return sum(path.endswith("/check-runs") for path in world.requests_since(before))


def test_later_failure_is_told_after_five_minutes(world):
    world.pull.apply(*running("one", "two", "three"))
    world.watch()
    only(world.step(job("one", "failure")))
    assert world.step(job("two", "failure"), seconds=4.9 * MINUTE) == []
    assert 'CI failed: "CI / two"' in only(world.run(30))


def test_unreported_required_check_blocks_after_fifteen_minutes(world):
    world.pull.apply(op("require", contexts=["deploy"]), *running("test"))
    world.watch(interval=600)
    assert world.step(*green(), seconds=15 * MINUTE) == []
    assert 'CI blocked: required, and unreported: "deploy"' in only(world.run(2 * MINUTE))
    assert polls_in(world, 60 * MINUTE) <= 7


def test_required_check_is_not_late_while_ci_still_runs(world):
    world.pull.apply(op("require", contexts=["all green"]), *running("test"))
    world.watch(interval=600)
    assert world.run(40 * MINUTE) == []


def test_missing_ci_blocks_only_where_an_earlier_head_had_some(world):
    world.watch(interval=600)
    assert world.step(op("push"), seconds=40 * MINUTE) == []
    assert "CI passed" in only(world.step(*green(), seconds=12 * MINUTE))
    assert world.step(op("push"), seconds=15 * MINUTE) == []
    assert "CI blocked: no CI has started" in only(world.run(11 * MINUTE))


def test_conflict_explains_missing_ci(world):
    world.pull.apply(*green())
    world.watch(interval=600)
    assert "CI blocked" not in only(world.step(op("push"), op("mergeable", value=False), seconds=60 * MINUTE))


def test_stalled_ci_blocks_after_two_hours_and_polling_slows(world):
    world.pull.apply(*running("test"))
    world.watch(interval=3600)
    assert polls_in(world, 119 * MINUTE) > 50
    assert "nothing has moved for 2 hours" in only(world.run(2 * MINUTE))
    assert polls_in(world, 180 * MINUTE) == 3


def test_every_list_is_asked_about_four_times_as_often_for_ten_minutes_after_a_change(world):
    world.watch()
    assert polls_in(world, 180) == 3
    world.step(op("push"), seconds=61)
    assert polls_in(world, 120) == 8
    world.run(9 * MINUTE)
    assert polls_in(world, 180) == 3


def test_bot_edit_waits_until_it_stops_changing(world):
    world.pull.apply(comment("c", "robot[bot]", "Found 0 problems."), *running("test"))
    world.watch()
    world.sleep(60)  # No glance sees an edit, so a whole read has to find the first.
    for count in range(1, 5):
        assert world.step(comment("c", "robot[bot]", f"Found {count} problems."), seconds=10) == []
    assert "robot[bot], edited" in only(world.run(11))


def test_summary_edit_long_after_the_review_is_news(world):
    world.pull.apply(comment("s", "greptile-apps[bot]", "Score: 5/5"))
    world.watch()
    only(world.step(op("review", id="r", by="greptile-apps[bot]", state="COMMENTED", body="One finding.")))
    world.run(3 * MINUTE)
    only(world.step(comment("s", "greptile-apps[bot]", "Score: 1/5")))


def test_stuck_placeholder_is_told_once(world):
    world.watch(interval=600)
    assert world.step(comment("c", "claude[bot]", "Claude Code is working…"), seconds=30 * MINUTE) == []
    assert "in progress for 30 minutes" in only(world.run(90 * MINUTE))


def test_reminder_fires_once_for_each_silence(world):
    world.watch(remind="30m", interval=3600)
    assert world.run(29 * MINUTE) == []
    assert "Reminder" in only(world.run(120 * MINUTE))
    assert "Comment" in only(world.step(comment("c"), seconds=10 * MINUTE))
    assert world.run(world.inbox.times[-1] + 29 * MINUTE - world.now) == []
    assert "Reminder" in only(world.run(2 * MINUTE))


def test_watch_ends_with_its_last_news(world):
    world.watch(lifetime="90s", interval=3600)
    message = only(world.step(comment("c"), seconds=91))
    assert "Watch ended" in message
    assert "alice" in message
    assert list_watches()["watches"][0]["status"] == "expired"


def test_unreadable_pull_request_is_a_problem_once_after_fifteen_minutes(world):
    world.watch()
    world.github.tokens.clear()
    assert world.step(comment("c"), seconds=15 * MINUTE) == []
    assert "Watch problem" in only(world.run(120 * MINUTE))
    world.github.tokens.add(world.github.token)
    assert "alice" in only(world.run(31 * MINUTE))


def test_loop_guard_trips_after_ten_bot_wakes_until_a_person_acts(world):
    world.watch()
    for number in range(10):
        only(world.step(comment(f"c{number}", "robot[bot]" if number % 2 else "me", f"Round {number}.")))
    tripped = only(world.step(comment("c10", "robot[bot]", "Round 10.")))
    assert "Watch problem" in tripped
    assert "Comment by robot[bot]" in tripped
    assert world.step(comment("c11", "robot[bot]", "Round 11.")) == []
    assert "robot[bot]" in only(world.step(comment("person")))
    only(world.step(comment("c12", "robot[bot]", "Round 12.")))


def test_push_resets_the_loop_guard(world):
    world.watch()
    for number in range(12):
        pushes = [op("push")] if number == 6 else []
        assert "Watch problem" not in only(world.step(*pushes, comment(f"c{number}", "me", "Go on.")))


def test_news_past_thirty_wakes_an_hour_is_merged_and_sent_later(world):
    world.pull.apply(*running("test"))
    world.watch(interval=600)
    world.run(50)
    wakes = [wake for number in range(33) for wake in world.step(comment(f"c{number}"), seconds=100)]
    assert len(wakes) == 30
    assert "30 wakes" in list_watches()["watches"][0]["deliveryStatus"]
    assert "3 comments" in only(world.run(10 * MINUTE))


def test_unsent_news_lapses_a_day_after_the_watch_ended(world):
    world.watch()
    world.step(op("thread", state="approval"), op("merge"))
    assert list_watches()["watches"][0]["status"] == "finishing"
    world.now += 24 * 3600
    assert world.step(op("thread", state="idle"), seconds=10) == []
    assert "lapsed" in list_watches()["watches"][0]["deliveryStatus"]
    world.now += 7 * 24 * 3600
    assert list_watches()["watches"] == []


def test_clock_set_back_delays_nothing(world):
    world.pull.apply(*running("test"))
    world.watch()
    world.step(job("test", "success"), run("success"), seconds=10)
    world.now -= 5 * 3600
    assert "CI passed" in only(world.run(11))


def test_sleep_gives_one_wake_with_all_that_happened(world):
    world.pull.apply(*running("test"))
    world.watch()
    world.now += 9 * 3600
    message = only(world.step(comment("c"), job("test", "failure"), run("failure"), seconds=30))
    assert "CI failed, 1 comment" in message
