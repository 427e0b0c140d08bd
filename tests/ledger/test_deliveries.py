from itertools import pairwise
from pathlib import Path

from t3poll.destinations.protocol import Rejected, Uncertain
from t3poll.ledger.limits import WAKES_AN_HOUR
from t3poll.service.list import list_watches
from t3poll.service.log import log
from t3poll.service.stop import stop
from tests.world import comment, job, only, op, running


def test_uncertain_send_repeats_the_same_command_and_later_news_follows(world):
    world.watch()
    world.inbox.outcomes = [Uncertain("No answer.")] * 7
    world.step(comment("a"))
    assert list_watches()["watches"][0]["pendingDelivery"]
    first, second = world.step(comment("b", "bob"), seconds=300)
    repeated = world.inbox.tries[:8]
    assert len({(c.command_id, c.message_id, c.text, c.created_at) for c in repeated}) == 1
    assert [command.attempts for command in repeated] == list(range(8))
    assert ("alice" in first, "bob" in first, "alice" in second, "bob" in second) == (
        True,
        False,
        False,
        True,
    )


def test_retries_back_off_from_one_second_to_a_minute(world):
    world.watch(interval=3600, lifetime="1s")
    times = []
    world.inbox.send = lambda command, memo: times.append(world.now) or Uncertain("No answer.")
    world.run(900)
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert gaps[0] == 1
    assert all(30 <= gap <= 60 for gap in gaps[7:])
    assert len(set(gaps[7:])) > 1


def test_rejection_gets_new_ids_and_drops_what_a_push_has_outdated(world):
    world.pull.apply(*running("test", "lint"))
    world.watch()
    world.inbox.outcomes = [Uncertain("No answer.")] * 6
    world.step(job("test", "failure"), comment("a"), seconds=11)
    world.step(op("push"), seconds=10)
    world.inbox.outcomes = [Rejected("Refused.")]
    message = only(world.run(120))
    assert "alice" in message
    assert "CI failed" not in message
    assert world.inbox.tries[0].command_id != world.inbox.tries[-1].command_id


def test_wake_that_may_have_run_counts_in_the_hourly_cap(world):
    world.watch()
    world.inbox.outcomes = [Rejected("It did not show.", may_have_run=True)] * 100
    world.step(comment("a"), seconds=3000)
    assert len(world.inbox.tries) == WAKES_AN_HOUR


def test_destination_can_ask_for_the_token_that_it_must_hide(world):
    world.watch()
    world.step(comment("a"))
    assert world.inbox.tries[0].secrets() == [world.github.environment["GH_TOKEN"]]


def test_same_text_twice_has_different_ids(world):
    world.watch()
    wakes = []
    for mergeable in (False, True, False):
        wakes += world.step(op("mergeable", value=mergeable))
    assert len(wakes) == 2
    assert wakes[0] == wakes[1]


def test_news_of_several_watches_is_one_wake(world):
    other = world.github.add_pull(13)
    world.watch()
    world.watch(other)
    other.do("comments", count=40, by="bob")
    world.step(op("thread", state="approval"), comment("a"), seconds=61)
    assert "approval" in list_watches()["watches"][0]["deliveryStatus"]
    message = only(world.step(op("thread", state="idle"), seconds=4))
    assert message.count("[t3poll]") == 2
    assert (message.count("by alice"), message.count("by bob"), message.count("And 11 more")) == (1, 29, 1)


def test_edit_of_an_unsent_comment_is_named_once(world):
    world.watch()
    world.step(op("thread", state="approval"), comment("a"))
    world.step(comment("a", body="Changed."))
    assert only(world.step(op("thread", state="idle"))).count("alice") == 1


def test_stop_cancels_unsent_news_and_a_frozen_command(world):
    watch = world.watch()
    world.inbox.outcomes = [Uncertain("No answer.")] * 50
    world.step(comment("a"))
    stopped = stop(watch["id"][:6], Path.cwd())
    assert stopped["status"] == "stopped"
    assert "may still arrive" in stopped["message"]
    world.inbox.outcomes.clear()
    assert world.step(comment("b"), seconds=200) == []


def test_stop_leaves_another_watchs_frozen_news_alone(world):
    other = world.github.add_pull(13)
    world.watch()
    world.watch(other)
    other.apply(comment("b", "bob"))
    world.step(op("thread", state="approval"), comment("a"), seconds=61)
    world.inbox.outcomes = [Uncertain("No answer.")] * 4
    world.step(op("thread", state="idle"), seconds=4)
    stop("acme/widgets#12", Path.cwd())
    assert "bob" in only(world.run(60))
    assert len({command.command_id for command in world.inbox.tries}) == 1


def test_watch_stopped_during_a_poll_stores_nothing(world):
    world.watch()
    world.github.intercept = lambda request, answer: stop(None, Path.cwd()) and answer(request)
    assert world.step(comment("a")) == []
    assert list_watches()["watches"][0]["pendingChanges"] == 0


def test_watching_again_after_the_end_reuses_the_id_and_keeps_unsent_feedback(world):
    first = world.watch()
    world.step(op("thread", state="approval"), comment("a"), op("close"))
    world.pull.do("reopen")
    assert world.watch()["id"] == first["id"]
    message = only(world.step(op("thread", state="idle")))
    assert "alice" in message
    assert "Closed" not in message


def test_log_explains_wakes_and_silences_without_comment_text(world):
    watch = world.watch()
    world.step(op("push"), comment("v", "vercel[bot]", "Ready. <!-- SECRET -->"), comment("a", body="SECRET"))
    entries = log(watch["id"][:8], Path.cwd(), 100)["entries"]
    assert [(entry["kind"], entry["text"]) for entry in entries[2:]] == [
        ("silent", "Comment by vercel[bot]: only a preview or a link."),
        ("news", "Comment by alice."),
        ("wake", "Comment"),
    ]
    assert "a push alone wakes nobody" in entries[1]["text"]
    assert b"SECRET" not in b"".join(path.read_bytes() for path in world.ledger.path.parent.glob("ledger*"))


def test_history_is_bounded(world):
    world.watch()
    for _ in range(15):
        world.step(op("comments", count=50, by="vercel[bot]"), seconds=61)
    assert len(log(None, Path.cwd(), 10_000)["entries"]) == 500
