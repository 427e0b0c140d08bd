from pathlib import Path

import pytest

from t3poll.edits.documents import Original, Plan, SettingsFile


def opened(name, text):
    return SettingsFile(Path(name), Original(target=Path(name), text=text))


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.toml", "on = 1  # why\n", "on = true  # why\n"),
        ("a.json", '{"on": 1} // why\n', '{"on": true} // why\n'),
    ],
)
def test_value_that_python_takes_for_equal_is_still_replaced(name, before, after):
    file = opened(name, before)
    file.set(("on",), True, "Switch it on.")
    assert (file.after, file.changes) == (after, ["Switch it on."])


def test_value_that_is_already_there_is_no_change():
    file = opened("a.toml", "a = { b = [ 'c' ] }\n")
    file.set(("a",), {"b": ["c"]}, "Set it.")
    assert (file.after, file.changes) == (file.before, [])


def test_two_links_to_one_file_make_one_edit():
    plan = Plan(lambda path: Original(target=Path("real.toml"), text="", is_link=True))
    plan.open(SettingsFile, Path("one.toml")).set(("a",), 1)
    plan.open(SettingsFile, Path("two.toml")).set(("b",), 2)
    assert [file.after for file in plan.edits] == ["a = 1\nb = 2\n"]
