import sys
from pathlib import Path

import pytest

from tests.stage import STOCK_CONSUMER
from tests.waiting import until
from tests.world import comment, op

SHOW_TASKS = """
import json, tasks
print(json.dumps([t.args for t in tasks.huey.scheduled() + tasks.huey.pending() if t.name == "poll"]))
"""


def test_each_live_watch_is_one_task_with_its_id(stage):
    ids = [stage.watch(stage.github.add_pull(n), "--interval", "600")["id"] for n in (1, 2, 3)]
    stage.run("stop", ids.pop())
    expected = sorted([watch_id] for watch_id in ids)
    until(lambda: sorted(stage.run("-c", SHOW_TASKS, command=[sys.executable], TZ="Asia/Tokyo")) == expected)
    assert (
        sorted(task["args"] for task in stage.run("queue")["scheduled"] if task["task"] == "poll") == expected
    )


def test_stock_consumer_takes_over_does_the_work_and_stays(stage):
    on_demand = stage.watch()["worker"]["pid"]
    stock = stage.start(
        "tasks.huey", "--quiet", command=[STOCK_CONSUMER], TZ="America/Los_Angeles", GH_TOKEN=None
    )
    until(lambda: on_demand not in [process.pid for process in stage.consumers()])
    stage.pull.apply(comment("c"), op("merge"))
    assert "Merged" in stage.messages(1)[0]
    second = stage.start("tasks.huey", command=[STOCK_CONSUMER])
    assert "already runs in the foreground" in stage.finish(second)[1]
    assert stage.run("list")["worker"]["pid"] == stage.consumer_in(stock)
    stock.terminate()
    stock.wait(20)


def test_consumer_is_detached_and_holds_no_secret_of_its_starter(stage):
    stage.watch()
    (consumer,) = stage.consumers()
    assert Path(consumer.cwd()) == stage.home.resolve()
    assert not {stage.github.token, stage.t3.url} & {*consumer.environ().values(), *consumer.cmdline()}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no folder that is in use")
def test_consumer_leaves_when_its_state_folder_is_removed(stage):
    stage.watch()
    stage.home.rename(stage.folder / "elsewhere")
    until(lambda: not stage.consumers())


def test_consumers_log_is_bounded(stage):
    stage.watch()
    log = stage.home / "consumer.log"
    log.write_bytes(bytes(2_000_000))
    until(lambda: log.stat().st_size < 1_000_000)
