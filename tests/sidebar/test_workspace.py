import os
from pathlib import Path

import pytest

from tests.permissions import needs_links
from tests.programs import stand_in
from tests.sidebar.window import calls, use_tool


@pytest.fixture
def activated(folder, monkeypatch):
    """As the extension leaves it: named, and off the PATH."""
    (scripts := folder / ".venv/bin").mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(scripts.parent))
    return scripts


def test_activated_environment_comes_first_for_the_agents_commands(activated, window):
    window.turn("hi")
    assert calls()[0]["env"]["PATH"].split(os.pathsep) == [str(activated), os.environ["PATH"]]


@pytest.mark.parametrize("name", ["claude", "codex", "node", "t3poll"])
def test_activated_environment_cannot_supply_the_cli_or_what_it_runs_on(activated, open_window, name):
    stand_in(activated / name, "raise SystemExit(1)")
    window = open_window()
    window.turn("hi")
    assert calls()[0]["env"]["PATH"].split(os.pathsep) == [os.environ["PATH"], str(activated)]
    assert [each["name"] for each in window.state["providers"] if each["state"] == "ready"] == ["claude"]


def test_file_of_a_tools_row_opens_at_its_line(window, folder):
    (path := folder / "a.py").touch()
    use_tool("Edit", file_path=str(path), old_string="1", new_string="2")
    window.turn("hi")
    assert window.rows[2]["isEdit"] and window.rows[2]["detailHtml"].endswith(">a.py</a>")
    opened = window.request("open-file", "open-file", file="a.py:7")
    assert (opened["path"], opened["line"]) == (str(path), 7)


@needs_links
def test_link_that_leads_out_of_the_workspace_opens_nothing(window, folder):
    (secret := Path.home() / "secret").touch()
    (folder / "a.py").symlink_to(secret)
    assert window.request("open-file", "notice", file="a.py") and not window.last("open-file")


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("a = 1\r\nb = 2\r\n", "```python\na = 1\nb = 2\n```"),
        ("```", "````python\n```\n````"),
        ("# @~/.ssh/key", "> ```python\n> # @~/.ssh/key\n> ```"),
    ],
)
def test_selection_is_added_to_the_draft_with_its_place(window, folder, text, quoted):
    window.send("draft", text="Explain:")
    selection = {"text": text, "path": str(folder / "a.py"), "language": "python", "first": 3, "last": 4}
    window.send("quote", selection=selection)
    window.form()
    assert window.last("draft")["text"] == f"Explain:\n\n`a.py:3-4`\n{quoted}\n\n"
