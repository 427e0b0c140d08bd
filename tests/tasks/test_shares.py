"""Whoever does not answer holds only a share of the consumer's workers."""

from types import SimpleNamespace

from t3poll.ledger.owed import Counterpart, counterpart
from tasks.shares import Shares

WORKERS = 16


def taken(shares, counterpart):
    for _ in range(40):
        shares.add(SimpleNamespace(id=object()), counterpart)
    return list(iter(lambda: shares.take(WORKERS), None))


def test_each_that_hangs_leaves_workers_for_the_next():
    shares = Shares()
    hung = [("github.com", "a"), ("github.com", "b"), ("github.com", "c"), ("t3",), ("another t3",)]
    assert [len(taken(shares, Counterpart(*each))) for each in hung] == [8, 4, 0, 2, 1]


def test_task_that_was_set_aside_runs_when_one_of_its_kind_ends():
    shares = Shares()
    first, *_ = taken(shares, Counterpart("t3"))
    shares.release(first)
    assert shares.take(WORKERS)
    assert not shares.take(WORKERS)


def test_polls_of_one_token_and_wakes_by_one_route_have_one_counterpart(world, monkeypatch):
    ids = [world.watch(world.github.add_pull(number), to=str(number))["id"] for number in (1, 2)]
    world.github.tokens.add("ghp_other")
    monkeypatch.setenv("GH_TOKEN", "ghp_other")
    ids.append(world.watch()["id"])
    with world.ledger.read() as db:
        first, second, other, *threads = (counterpart(db, key) for key in (*ids, "t3:1", "t3:2"))
    assert first == second != other
    assert first.server == other.server != threads[0].server
    assert threads[0] == threads[1]
