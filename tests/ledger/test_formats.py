"""Each file in formats/ is a ledger of that version, with a watch, unsent news and a frozen command."""

import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import pytest

from t3poll.github.access import Access
from t3poll.ledger import database, watches
from t3poll.ledger.migrations import MIGRATIONS
from t3poll.service.listing import list_watches
from t3poll.support.errors import T3pollError
from tests.world import comment, only

VERSIONS = range(1, len(MIGRATIONS) + 1)


def restore(home, version):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "ledger.sqlite")) as connection:
        connection.executescript((Path(__file__).parent / "formats" / f"{version}.sql").read_text())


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
        watches.update(db, watch["id"], access=access.id, node_id=world.pull.node_id)
    frozen, unsent = world.run(60)
    assert ("alice" in frozen, "bob" in unsent) == (True, True)
    assert world.inbox.tries[0].attempts > 0
    assert "carol" in only(world.step(comment("c", "carol")))


def test_migration_keeps_the_rows_and_an_older_t3poll_then_refuses(home, world, monkeypatch):
    world.watch()
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", (*MIGRATIONS, "CREATE TABLE later (id INTEGER)"))
        assert len(list_watches()["watches"]) == 1
    with pytest.raises(T3pollError, match="written by a newer t3poll"):
        list_watches()
    with pytest.raises(database.NewerLedger):
        world.run(1)


def test_failed_migration_changes_nothing(home, world, monkeypatch):
    world.watch()
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", (*MIGRATIONS, "DELETE FROM watches; not a statement"))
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


@pytest.mark.skipif(sys.platform == "win32", reason="no permission bits")
def test_state_is_private_and_the_typescript_programs_is_left_alone(home, world):
    world.watch()
    (home / "state.sqlite").touch(mode=0o600)
    world.step(comment("c"))
    assert [path for path in (home, *home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert (home / "state.sqlite").read_bytes() == b""
