"""Scenes: the agent edits a file and runs the tests, with the user's approval."""

import re

from playwright.sync_api import expect

from proof.sandbox import check, until
from proof.scripted_model import Part, Say, Shell, Tool
from proof.sidebar_real.story import Story, shows

_OLD = "    return client.put(path)"
_NEW = """\
    for attempt in range(3):
        with suppress(TimeoutError):
            return client.put(path)"""


def _edit(story: Story) -> list[Part]:
    path = str(story.project / "upload.py")
    if story.provider == "claude":
        change = {"file_path": path, "old_string": _OLD, "new_string": _NEW}
        return [Tool("Read", {"file_path": path}), Tool("Edit", change)]
    added = "".join(f"+{line}\n" for line in _NEW.splitlines())
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{_OLD}\n{added}*** End Patch"
    return [Shell(f"apply_patch <<'PATCH'\n{patch}\nPATCH")]


def edit_and_test(story: Story) -> None:
    editor, source, tests = story.editor, story.project / "upload.py", Shell("pytest -q", escalated=True)
    story.plan += [*_edit(story), tests, tests, Say("It retries now, in `upload.py:2`, and the test passes.")]
    editor.send("Add the retry, and run the tests.")
    shows(editor.card.locator(".added", has_text="for attempt"), "an edit is asked about, as a diff")
    check("attempt" not in source.read_text(), "and waits for the answer")
    story.photograph("approval")

    turns = len(story.stage.model.asked)
    editor.reload()
    shows(editor.card.locator(".removed", has_text="client.put"), "the card is still there after a reload")
    editor.prompt.click()
    editor.page.keyboard.press("Control+Enter")
    expect(editor.card.locator("pre")).to_have_text("pytest -q")
    check(_NEW in source.read_text(), "Ctrl+Enter allows it, and the file is changed")
    check(len(story.stage.model.asked) == turns + 1, "in the turn that began before the reload")

    for key in ("Shift+Tab", "Shift+Tab"):
        editor.page.keyboard.press(key)
    expect(editor.card.get_by_role("button", name="Allow for this chat")).to_be_focused()
    editor.page.keyboard.press("Enter")
    expect(editor.rows("text", "the test passes")).to_be_visible()
    editor.wait_until_idle()
    results = [asked.tool_result for asked in story.stage.model.asked[-2:]]
    check(all("1 passed" in str(result) for result in results), "the activated .venv's pytest runs", results)
    commands = editor.rows("tool", "pytest").locator(".detail").all_text_contents()
    check(commands == ["pytest -q"] * 2, "twice, on one answer for the chat from the keyboard", commands)
    shows(editor.rows("tool").locator(".added", has_text="for attempt"), "the edit stays as a diff")


def stop_at_a_card(story: Story) -> None:
    editor = story.editor
    story.plan.append(Shell("git commit -am 'Retry uploads' && git push", escalated=True))
    editor.send("Push the fix.")
    expect(editor.card).to_contain_text("git push")
    story.photograph("chat")
    editor.prompt.press("Escape")
    editor.wait_until_idle()
    check(editor.card.is_hidden(), "stopping the turn withdraws its question")


def denial(story: Story) -> None:
    editor = story.editor
    hostile = "rm upload.py # <img src=x onerror=alert(1)>"
    story.plan += [Shell(hostile, escalated=True), Shell("rm -r .git", escalated=True), Say("I will not.")]
    editor.send("Tidy up.")
    expect(editor.card.locator("pre")).to_have_text(hostile)
    check(not editor.card.locator("img").count(), "markup in a card stays text")
    deny = editor.card.get_by_role("button", name="Deny")
    editor.double_click(deny, between=lambda: expect(editor.card).to_contain_text(".git"))
    editor.settle()
    shows(editor.card.get_by_text("rm -r .git"), "a double click answers one question, not two")
    deny.click()
    editor.wait_until_idle()
    check((story.project / "upload.py").exists(), "what is denied does not run")


def files_and_selection(story: Story) -> None:
    editor = story.editor
    editor.rows("text").get_by_role("link", name="upload.py:2").press("Enter")
    expect(editor.page.locator(".tab.active")).to_contain_text("upload.py")
    shows(editor.page.get_by_text("Ln 2, Col 1"), "a path in an answer opens its file, at its line")
    editor.page.keyboard.press("Shift+ArrowDown")
    editor.page.keyboard.press("Shift+ArrowDown")
    editor.command("t3poll: Add Selection to t3poll Chat")
    expect(editor.prompt).to_have_value(re.compile("upload.py:2-3"))
    expect(editor.prompt).to_be_focused()
    editor.page.keyboard.type("Is three enough?\n")
    asked = until(lambda: story.asked_about("Is three enough?"), "the model to be asked")[0].prompt
    check("```python\n    for attempt" in asked, "the editor's selection goes with a message", asked)
    editor.wait_until_idle()
    editor.command("View: Close All Editors")
