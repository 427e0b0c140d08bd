"""Which client replaces which consumer, with real processes and real copies of the code."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import t3poll
from t3poll.engine import consumer
from tests.permissions import needs_links
from tests.stage import STOCK_CONSUMER, command_in, copy_of
from tests.waiting import until
from tests.world import comment


@pytest.fixture
def install(tmp_path):
    return lambda name, version=None: copy_of(Path(t3poll.__file__).parents[1], tmp_path / name, version)


def start_from(stage, packages):
    return stage.watch(command=command_in(packages))["worker"]


def seen_from(stage, packages):
    return stage.run("list", command=command_in(packages))["worker"]


def replaced_from(stage, packages):
    """The consumer that one `list` leaves in place of the running one."""
    (old,) = stage.consumers()
    seen_from(stage, packages)
    until(lambda: old not in stage.consumers(), what="the old consumer to leave")
    worker = until(lambda: "updating" not in (worker := seen_from(stage, packages)) and worker)
    assert [process.pid for process in stage.consumers()] == [worker["pid"]]
    return worker


def test_consumer_whose_code_was_removed_is_replaced_even_from_an_older_version(stage, install):
    older, removed = install("older"), install("removed", "99.0.0")
    newer = start_from(stage, removed)
    assert seen_from(stage, older) == newer
    shutil.rmtree(removed)
    assert replaced_from(stage, older)["version"] == t3poll.__version__
    stage.pull.apply(comment("c"))
    assert "alice" in stage.messages(1)[0]


def test_consumer_is_replaced_when_one_module_is_reinstalled_even_with_an_earlier_time(stage, install):
    packages = install("only")
    start_from(stage, packages)
    os.utime(packages / "t3poll" / "news" / "__init__.py", (1e9, 1e9))
    replaced_from(stage, packages)


def test_of_two_installations_of_one_version_the_later_wins_and_stays(stage, install):
    earlier, later = install("earlier"), install("later")
    start_from(stage, earlier)
    winner = replaced_from(stage, later)
    assert [seen_from(stage, packages) for packages in (earlier, later)] == [winner, winner]


def test_open_server_goes_by_its_code_on_disk_after_a_downgrade(stage, install):
    packages = install("only", "99.0.0")
    start_from(stage, packages)
    server = stage.start("mcp", command=command_in(packages))

    def ask(method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    def worker():
        return ask("tools/call", name="list", arguments={})["structuredContent"]["worker"]

    ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "a", "version": "1"})
    (packages / "t3poll" / "__init__.py").write_text('__version__ = "98.0.0"\n')
    settled = until(lambda: (now := worker()).get("version") == "98.0.0" and "updating" not in now and now)
    assert worker() == settled

    # At once, or the server's own check could find half of it, and start that.
    packages.rename(packages.with_name("gone"))
    assert worker() == settled


def test_consumer_in_the_foreground_gives_way_only_to_a_newer_version(stage, install):
    stock = stage.start("tasks.huey", "--quiet", command=[STOCK_CONSUMER])
    pid = until(lambda: stage.run("list")["worker"]["pid"])
    assert pid == stage.consumer_in(stock)
    assert start_from(stage, install("later")) == {"pid": pid, "version": t3poll.__version__}
    assert replaced_from(stage, install("newer", "99.0.0"))["version"] == "99.0.0"


@needs_links
def test_consumer_whose_interpreter_was_removed_is_replaced(stage, install, tmp_path):
    packages, environment = install("checkout"), tmp_path / "environment"
    environment.symlink_to(sys.prefix)
    python = environment / Path(sys.executable).relative_to(sys.prefix)
    worker = stage.watch(command=[python, *command_in(packages)[1:]])["worker"]
    assert seen_from(stage, packages) == worker
    environment.unlink()
    replaced_from(stage, packages)


@pytest.mark.parametrize(
    ("record", "shown"),
    [
        (
            {"format": 9, "pid": 7, "version": "99.0.0", "foreground": False, "installation": "?"},
            {"pid": 7, "version": "99.0.0"},
        ),
        ({"pid": 7}, {"pid": None, "version": t3poll.__version__}),
        ([], {"pid": None, "version": t3poll.__version__}),
    ],
)
def test_consumer_with_a_newer_or_damaged_record_is_left_alone(home, record, shown):
    lock = consumer.consumer_lock()
    assert lock.acquire(0)
    (home / "consumer.json").write_text(json.dumps(record))
    assert consumer.ensure() == shown
    lock.release()
