"""What polling costs, for one pull request and for many."""

from unittest import mock

import pytest

from t3poll.service.list import list_watches
from t3poll.simulator.server import Response
from t3poll.support import clock
from tests.world import comment, job, only, op, run, running


@pytest.fixture
def fleet(world):
    world.pull.apply(op("inline", id="i", by="alice", body="Before."))
    pulls = [world.pull, *(world.github.add_pull(number) for number in range(100, 129))]
    for pull in pulls:
        world.watch(pull)
    world.run(180)
    return pulls


def spending(world, seconds):
    requests, points = len(world.github.served), world.github.points.total()
    assert world.run(seconds) == []
    return len(world.github.served) - requests, world.github.points.total() - points


def test_quiet_pull_request_takes_thirteen_free_requests_a_minute(world):
    world.pull.apply(comment("c"), op("run", run="a", state="failure"), job("test", "failure"))
    world.watch()
    assert spending(world, 1200) == (20 * 13, 0)


def test_long_lists_do_not_make_a_quiet_poll_longer(world):
    world.pull.do("comments", count=1000, by="alice")
    world.sleep(5)
    world.watch()
    world.run(61)
    assert min(spending(world, 60) for _ in range(3)) == (13, 0)
    assert "bob" in only(world.step(comment("new", "bob")))


def test_one_read_serves_every_watch_of_a_pull_request(world):
    for name in ("main", "second", "third"):
        world.watch(to=name)
        world.sleep(7)
    world.run(60)
    assert spending(world, 600)[0] == 10 * 13
    world.step(comment("c"))
    assert [len(inbox.messages) for inbox in world.inboxes.values()] == [1, 1, 1]


def test_fleet_costs_under_one_request_a_pull_request_and_stars_are_free(world, fleet):
    world.pull.do("star")
    requests, points = spending(world, 600)
    assert requests <= 10 * len(fleet)
    assert points == 30 * 2  # Two batches every 20 s.


def test_fleet_of_two_batches_hears_a_comment_within_twenty_seconds(world, fleet):
    assert "alice" in only(world.step(comment("c"), seconds=21))


def test_full_read_covers_what_fingerprints_cannot_see(world, fleet):
    assert "edited" in only(world.step(op("inline", id="i", body="After."), seconds=660))


def test_fleet_without_graphql_misses_nothing(world, fleet):
    world.github.has_graphql = False
    assert "alice" in only(world.step(comment("c"), seconds=100))


def test_rest_that_lags_behind_the_fingerprint_is_read_again(world, fleet):
    def lag(request, answer):
        return answer(request) if request.path == "/graphql" else Response(304)

    world.github.intercept = lag
    assert world.step(comment("c"), seconds=60) == []
    world.github.intercept = None
    assert "alice" in only(world.run(61))


def test_fleet_that_is_slowed_keeps_its_batches_and_still_wakes(world, fleet):
    world.github.spent_this_hour["core"] = 3100
    for pull in fleet:
        pull.apply(op("comment", id="v", by="vercel[bot]", body="Ready."))
    before = world.github.points["graphql"]
    world.run(600)
    assert world.github.spent_this_hour["core"] < 3130
    assert world.github.points["graphql"] - before < 100
    assert "alice" in only(world.step(comment("c"), seconds=3000))


def test_no_minute_has_over_six_hundred_requests(world):
    for number in range(20, 28):
        pull = world.github.add_pull(number)
        pull.apply(*running("test"))
        world.watch(pull, interval=1)
    world.run(100)
    times = [served.at for served in world.github.served]
    assert len(times) > 800
    assert min(later - earlier for earlier, later in zip(times, times[600:], strict=False)) > 60


def test_polling_slows_so_that_forty_percent_is_left(world):
    world.github.hourly_limit = 200
    world.watch(interval=10)
    for _ in range(355):
        world.step(op("star"), seconds=10)
    assert 80 < world.github.spent_this_hour["core"] <= 120
    assert "alice" in only(world.step(comment("c"), seconds=120))


def test_polling_goes_on_when_the_user_has_spent_their_share(world):
    world.watch()
    world.github.spent_this_hour["core"] = 4000
    assert "alice" in only(world.step(comment("a")))
    assert "alice" in only(world.step(comment("b"), seconds=300))


def test_draft_on_an_early_page_of_many_reviews_is_told_when_submitted(world):
    world.pull.do("review", id="mine", by="me", state="PENDING", body="Later.")
    world.pull.do("review", id="theirs", by="bob", state="PENDING", body="Later.")
    for number in range(400):
        world.pull.do("review", id=str(number), by="alice", state="COMMENTED")
    world.watch()
    assert "by bob" in only(world.step(op("review", id="theirs", state="COMMENTED", body="Now.")))
    assert "by me" in only(world.step(op("review", id="mine", state="COMMENTED", body="Now.")))


@pytest.mark.parametrize(
    ("change", "says"), [(op("merge"), "Merged"), (op("mergeable", value=False), "Merge conflict")]
)
def test_pull_request_that_lags_for_minutes_is_read_until_it_agrees(world, fleet, change, says):
    world.github.intercept = lambda request, answer: (
        Response(304) if request.path.endswith("/pulls/12") else answer(request)
    )
    assert world.step(change, seconds=240) == []
    world.github.intercept = None
    assert says in only(world.run(61))


def test_batch_that_times_out_is_halved_and_stays_so(world, fleet):
    world.github.faults.largest_batch = 10
    assert "alice" in only(world.step(comment("c"), seconds=61))
    before = len(world.github.served)
    world.run(300)
    assert 502 not in [served.status for served in world.github.served[before:]]
    assert sum(path.endswith("/pulls/100") for path in world.requests_since(before)) == 0


def test_one_read_of_a_base_serves_all_its_pull_requests(world, fleet):
    world.pull.do("base_job", name="test", state="failure")
    world.sleep(31)  # Its last read may be just before.
    for pull in fleet[:5]:
        pull.apply(run("failure"), job("test", "failure"))
    assert "".join(world.run(61)).count('It fails on "main" too.') == 5
    world.run(700)
    before = len(world.github.served)
    assert (
        "".join(world.step(op("base_job", name="test", state="success"), seconds=60)).count("- Base rec") == 5
    )
    assert sum(path.endswith("/branches/main") for path in world.requests_since(before)) <= 2


def test_slow_answers_take_under_ninety_seconds_a_minute_and_lose_nothing(world):
    pulls = [world.github.add_pull(number) for number in range(20, 28)]
    for pull in pulls:
        world.watch(pull, interval=5)
    # Only the first look at the clock after an answer sees its 2 s, as if the reads ran side by side.
    delays = []
    world.github.intercept = lambda request, answer: delays.append(2) or answer(request)
    with mock.patch.object(clock, "now", lambda: world.now + (delays.pop() if delays else 0)):
        before = len(world.github.served)
        pulls[-1].apply(comment("c"))
        assert "alice" in only(world.run(300))
    times = [served.at for served in world.github.served[before:]]
    assert min(later - earlier for earlier, later in zip(times, times[45:], strict=False)) > 60
    assert "answering slowly" in "".join(watch["error"] or "" for watch in list_watches()["watches"])
