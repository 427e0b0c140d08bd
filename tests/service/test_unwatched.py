from pathlib import Path

import pytest

from t3poll.service.stop import stop
from t3poll.service.unwatched import list_unwatched
from t3poll.simulator.t3 import T3Simulator
from t3poll.simulator.t3.home import installed
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError


def commands():
    return [pull["command"] for pull in list_unwatched(Caller())["unwatched"]]


def test_only_my_open_and_unwatched_pull_requests_are_listed_newest_first(world):
    world.watch()
    world.github.add_pull(1).author = "alice"
    world.github.add_pull(2).do("merge")
    older, newer = world.github.add_pull(3), world.github.add_pull(4)
    world.sleep(5)
    newer.do("push")
    assert commands() == [f"t3poll watch {newer.url}", f"t3poll watch {older.url}"]


def test_more_than_a_page_is_listed(world):
    for number in range(100, 220):
        world.github.add_pull(number)
    assert len(set(commands())) == 121


def test_command_names_whom_the_last_watch_woke(world):
    world.watch(to="earlier")
    stop(world.pull.url, Path.cwd())
    assert commands() == [f"t3poll watch {world.pull.url} --thread earlier"]


def test_command_names_the_one_thread_that_links_it_unless_t3_watches_it(world):
    shared, covered = world.github.add_pull(1), world.github.add_pull(2)
    with T3Simulator(2) as t3, installed(t3, Path.home() / ".t3"):
        t3.add_thread("linking", pullRequests=[{"url": world.pull.url}, {"url": shared.url}])
        t3.add_thread(pullRequests=[{"url": shared.url}, {"url": covered.url, "watch": {}}])
        assert set(commands()) == {
            f"t3poll watch {world.pull.url} --thread linking",
            f"t3poll watch {shared.url}",
        }


def test_what_could_not_be_read_is_not_an_empty_list(world):
    world.pull.do("outage", path="graphql")
    with pytest.raises(T3pollError, match="503"):
        commands()
