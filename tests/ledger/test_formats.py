"""Each file in formats/ is a ledger of that version, with a watch, unsent news and a frozen command.

Until the newest format is released, `python -m tests.ledger.test_formats` writes its file again.
"""

import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from t3poll.destinations.protocol import Uncertain
from t3poll.github.access import Access
from t3poll.ledger import database, owed, transitions, unsent, watches
from t3poll.ledger.migrations import MIGRATIONS
from t3poll.news.items import Label
from t3poll.service.list import list_watches
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_file
from tests.permissions import open_to_others
from tests.world import World, comment, only

FORMATS = Path(__file__).parent / "formats"
VERSIONS = range(1, len(MIGRATIONS) + 1)


def restore(home, version):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "ledger.sqlite")) as connection:
        connection.executescript((FORMATS / f"{version}.sql").read_text())


@pytest.mark.parametrize("version", VERSIONS)
def test_ledger_of_each_version_opens_whole(home, world, version):
    restore(home, version)
    world.now = 1_800_000_200
    (watch,) = list_watches()["watches"]
    assert (watch["status"], watch["intervalSeconds"], watch["mute"]) == ("watching", 30, ["approved"])
    assert (watch["pendingChanges"], watch["pendingDelivery"]) == (1, True)

    # The dump's token is not kept, and its pull request is this test's.
    access = Access.of_this_process("github.com")
    access.save()
    with world.ledger.write() as db:
        db.execute("UPDATE watches SET access = ?, node_id = ?", (access.id, world.pull.node_id))
    frozen, unsent = world.run(60)
    assert ("alice" in frozen, "bob" in unsent) == (True, True)
    assert world.inbox.tries[0].attempts > 0
    assert "carol" in only(world.step(comment("c", "carol")))


def fill(world):
    world.now = 1_800_000_000.0
    world.watch(interval=30, mute=["approved"])
    world.step(comment("z", "zoe"), seconds=31)
    world.inbox.outcomes = [Uncertain("No answer.")] * 100
    world.step(comment("a"), seconds=10)
    world.step(comment("b", "bob"), seconds=10)


def shapes(path):
    """The version and the field names of each column that holds a JSON object."""
    columns = ("watches.options", "watches.recent_wakes", "watches.last_delivery", "destinations.command")
    with closing(sqlite3.connect(path)) as db:
        texts = [db.execute("SELECT {1} FROM {0}".format(*name.split("."))).fetchone()[0] for name in columns]
    return [(fields["format"], sorted(fields)) for fields in map(json.loads, texts)]


def test_stored_shapes_do_not_change_unnoticed(world, tmp_path):
    fill(world)
    restore(tmp_path / "dumped", VERSIONS[-1])
    assert shapes(world.ledger.path) == shapes(tmp_path / "dumped" / "ledger.sqlite")


def test_first_format_keeps_its_receipt_its_backoff_and_who_delivers(home, world):
    restore(home, 1)
    receipt = {"messageId": "m", "acceptedAt": 1_800_000_010_123, "sequence": 7, "commandId": "c"}
    with closing(sqlite3.connect(home / "ledger.sqlite")) as db, db:
        db.execute("UPDATE watches SET last_delivery = ?, recent_wakes = '[5.0]'", (json.dumps(receipt),))
        db.execute("UPDATE watches SET error = 'No answer.', due = 1800000900")
        db.execute("UPDATE news SET label = 'Left merge queue'")
        db.execute("UPDATE destinations SET kind = 'terminal'")
    world.now = 1_800_000_200
    assert list_watches()["watches"][0]["lastDelivery"] == receipt
    with world.ledger.write() as db:
        (watch,) = watches.live(db)
        assert (watch.recent_wakes, transitions.nudge(db, watch, world.now).due) == ((5.0,), 1_800_000_900)
        assert [item.label for item in unsent.of_watch(db, watch.id)] == [Label.LEFT_MERGE_QUEUE]
        assert owed.deliveries(db) == {}


def test_migration_keeps_the_rows_and_an_older_t3poll_then_refuses(home, world, monkeypatch):
    world.watch()
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", (*MIGRATIONS, ["CREATE TABLE later (id INTEGER)"]))
        assert len(list_watches()["watches"]) == 1
    with pytest.raises(T3pollError, match="written by a newer t3poll"):
        list_watches()
    with pytest.raises(database.NewerLedger):
        world.run(1)


def test_failed_migration_changes_nothing(home, world, monkeypatch):
    world.watch()
    with monkeypatch.context() as newer:
        newer.setattr(
            database,
            "MIGRATIONS",
            (*MIGRATIONS, [lambda db: db.execute("DELETE FROM watches"), "not a statement"]),
        )
        with pytest.raises(T3pollError):
            list_watches()
    assert len(list_watches()["watches"]) == 1


@pytest.mark.parametrize("damage", [lambda data: b"not a database" * 99, lambda data: data[:5000]])
def test_damaged_ledger_is_never_overwritten(home, damage):
    restore(home, 1)
    path = home / "ledger.sqlite"
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(T3pollError, match=r"ledger\.sqlite is damaged"):
        list_watches()
    assert path.read_bytes() == damaged


def test_damaged_cache_is_begun_again(home, world):
    world.watch()
    world.cache.database.close()
    for path in home.glob("cache.sqlite*"):
        path.write_bytes(b"not a database" * 99)
    assert "alice" in only(world.step(comment("c")))


def test_state_is_private_and_the_typescript_programs_is_left_alone(home, world):
    world.watch()
    private_file(home / "state.sqlite")
    world.step(comment("c"))
    assert open_to_others(home) == []
    assert (home / "state.sqlite").read_bytes() == b""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(HOME=folder, PATH=folder, T3POLL_HOME=folder)
        with World() as world:
            fill(world)
            with world.ledger.read() as db:
                lines = [
                    "PRAGMA journal_mode = WAL;",
                    f"PRAGMA user_version = {VERSIONS[-1]};",
                    *db.iterdump(),
                ]
    (FORMATS / f"{VERSIONS[-1]}.sql").write_text("\n".join(lines) + "\n")
