import pytest

from t3poll.service.list import list_watches
from tests.world import comment, only, op

DAMAGE = {
    "zeroed": "body = CAST(zeroblob(length(body)) AS TEXT)",
    "still JSON": "body = replace(body, 'rename', 'delete')",
    "not UTF-8": "body = CAST(x'fffe' AS TEXT)",
    "description": "about = substr(about, 5)",
    "missing": "body = NULL, used_at = NULL",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entries_are_read_again(world, damage):
    world.pull.apply(comment("old"))
    world.watch()
    with world.cache.database.write() as db:
        db.execute(f"UPDATE entries SET {DAMAGE[damage]}")
    assert world.watch(to="other")["current"]["feedback"]["comments"] == 1
    message = only(world.step(op("review", id="r", by="bob", state="APPROVED")))
    assert ("alice" in message, "bob" in message) == (False, True)
    assert [watch["error"] for watch in list_watches()["watches"]] == [None, None]


def test_changed_entry_is_absent(world):
    world.cache.remember("key", "about", "body")
    assert world.cache.cached("key") == ("about", "body")
    with world.cache.database.write() as db:
        db.execute("UPDATE entries SET body = 'bodz'")
    assert world.cache.cached("key") is None


def test_damaged_budget_is_begun_again(world, home):
    with world.cache.budget("account") as record:
        record["mark"] = "UNDAMAGED"
    world.cache.database.close()
    path = home / "cache.sqlite"
    path.write_bytes(path.read_bytes().replace(b"UNDAMAGED", bytes(9)))
    with world.cache.budget("account") as record:
        assert record == {}
