"""Scenes: nothing is lost to a reload, a double click or New Chat."""

from playwright.sync_api import expect

from proof.sandbox import check, until
from proof.sidebar_real.story import Story, shows


def drafts(story: Story) -> None:
    editor = story.editor
    editor.prompt.press_sequentially("Half a thought", delay=50)
    editor.page.wait_for_timeout(200)  # For a hand to reach the key.
    editor.reload()
    expect(editor.prompt).to_have_value("Half a thought")
    check(True, "a reload straight after typing keeps the draft")
    editor.send("Half a thought, finished.")
    editor.reload()
    editor.settle()
    check(not editor.prompt.input_value(), "and one straight after sending does not bring it back")
    editor.wait_until_idle()


def double_click(story: Story) -> None:
    editor, stop = story.editor, story.editor.chat.locator("#stop")
    story.may_answer.clear()
    editor.prompt.fill("Answer slowly after two clicks.")
    editor.double_click(editor.chat.locator("#send"), between=lambda: expect(stop).to_be_visible())
    until(lambda: story.asked_about("after two clicks"), "the model to be asked")
    shows(stop, "a double click on Send does not stop the turn")


def earlier_chats(story: Story) -> None:
    """It begins in a turn."""
    editor = story.editor
    editor.page.get_by_role("button", name="New Chat").click()
    shows(editor.page.get_by_text("Leaving this chat stops its turn."), "New Chat asks in a turn")
    editor.page.get_by_role("button", name="Leave").click()
    expect(editor.chat.locator(".row")).to_have_count(0)
    story.may_answer.set()
    editor.turn("Something else.")
    editor.page.get_by_role("button", name="Earlier Chats").click()
    editor.page.get_by_role("option", name="Why is the upload test flaky?").click()
    expect(editor.rows("user").first).to_have_text("Why is the upload test flaky?")
    editor.turn("Where were we?")
    history = story.asked_about("Where were we?")[0].body
    check("upload test flaky" in history and "Something else." not in history, "an earlier chat goes on")

    editor.command("t3poll: Earlier Chats")
    other = editor.page.get_by_role("option", name="Something else.")
    other.hover()
    other.get_by_role("button", name="Delete").click()
    editor.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    shows(editor.page.get_by_placeholder("This folder has no earlier chat"), "and can be deleted")
    editor.page.keyboard.press("Escape")
