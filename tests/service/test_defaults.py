import pytest

from t3poll import config
from t3poll.service.settings import change_settings
from t3poll.support import clock
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private


def test_watch_table_gives_a_new_watch_what_the_call_leaves_out(world):
    table = (
        '[watch]\ninterval = 30\nfor = "2d"\nmute = "CI passed"\nmute_authors = ["@Vercel"]\nanyone = true\n'
    )
    write_private(config.path(), table)
    first = world.watch()
    assert (first["intervalSeconds"], first["mute"], first["muteAuthors"]) == (30, ["ci-passed"], ["vercel"])
    assert (first["anyone"], first["expiresAt"]) == (True, clock.iso(world.now + 2 * 86400))
    second = world.watch(to="other", mute=["none"], anyone=False)
    assert (second["intervalSeconds"], "mute" in second, "anyone" in second) == (30, False, False)
    change_settings({"watch.interval": "5m"})
    assert world.watch()["intervalSeconds"] == 30


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("interval", 0, "whole seconds"),
        ("for", "soon", "such as 90s"),
        ("mute", ["noise"], "cannot be muted"),
    ],
)
def test_bad_default_names_its_key_and_is_not_saved(world, key, value, said):
    with pytest.raises(T3pollError, match=f"watch.{key}: .*{said}"):
        change_settings({f"watch.{key}": value})
    assert not config.path().exists()
    write_private(config.path(), f"[watch]\n{key} = {value!r}\n")
    with pytest.raises(T3pollError, match=f"config.toml: watch.{key}"):
        world.watch()
