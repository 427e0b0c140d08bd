from pathlib import Path

from t3poll.service.list import list_watches
from t3poll.service.stop import stop
from tests.world import only, op


def test_completed_watch_stays_completed(world):
    watch = world.watch()
    only(world.step(op("merge")))
    result = stop(watch["id"], Path.cwd())
    assert (result["status"], result["message"]) == ("completed", "The watch is already completed.")
    assert list_watches()["watches"][0]["status"] == "completed"


def test_last_news_of_a_finishing_watch_is_cancelled(world):
    watch = world.watch()
    world.step(op("thread", state="approval"), op("merge"))
    assert stop(watch["id"], Path.cwd())["status"] == "stopped"
    assert world.step(op("thread", state="idle"), seconds=60) == []
