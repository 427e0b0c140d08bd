"""Scenes: watching a pull request, and the wakes that it sends."""

import time
from contextlib import closing
from dataclasses import replace

from playwright.sync_api import expect

from proof.sandbox import check, until
from proof.scripted_model import Say, Shell
from proof.sidebar_real.story import NARROW, WIDE, Story, shows
from t3poll.ledger import watches
from t3poll.ledger.database import open_ledger
from t3poll.ledger.watches import WAKES_UNANSWERED
from t3poll.service.change_options import change_options
from t3poll.service.options import Choices


def first_wake(story: Story) -> None:
    editor = story.editor
    editor.chat.get_by_role("button", name="Watch this branch's PR").click()
    shows(editor.chat.locator(".watch", has_text="acme/widgets#12"), "the chat shows that it is watching")
    said = editor.rows("note", "Watching").or_(editor.chat.locator("#notice:visible")).inner_text()
    check(said.startswith("Watching"), "and says how the pull request stands", said)
    with closing(open_ledger()) as ledger, ledger.write() as db:  # To spare the proof a minute's wait.
        change_options(db, watches.live(db)[0], Choices(interval=1))
    story.pull.apply(
        {"op": "run", "run": "r", "state": "failure"},
        {"op": "job", "run": "r", "name": "test", "state": "failure", "step": "Run tests"},
    )
    shows(editor.rows("wake", "CI failed"), "a failed check arrives in the chat")
    row = editor.rows("wake").inner_text()
    check("https://" not in row and "Log" in row, "as short rows with named links", row)
    shows(editor.rows("text", "expects a retry, which is missing"), "so does the agent's answer")
    editor.wait_until_idle()
    check("upload test flaky" in story.asked_about("CI failed")[0].body, "the wake has the chat's history")
    editor.resize_sidebar(NARROW)
    box = editor.chat.locator(".watch").bounding_box()
    check(box and box["height"] < 25, f"at {NARROW} px the watch bar is one line", box)
    editor.resize_sidebar(WIDE)


def wake_out_of_sight(story: Story) -> None:
    editor = story.editor
    story.on_wake = [Say("Awake out of sight.")]
    last = story.stage.watch_of(story.pull)["lastTurn"]
    editor.show_files()
    story.comment()
    shows(editor.badge.get_by_text("1"), "a wake badges the view while another is open")
    story.stage.turn_that_ended(story.pull, after=last)
    editor.show_chat()
    expect(editor.rows("text", "Awake out of sight.")).to_be_in_viewport()
    expect(editor.badge).to_be_hidden()
    check(True, "on return it is in view, and the badge is gone")

    editor.prompt.fill("A long message.\n" * 12)
    editor.settle()
    expect(editor.rows("text").last).to_be_in_viewport(ratio=1)
    check(True, "the end stays in view while the message box grows")
    editor.prompt.fill("")
    editor.rows("text").last.hover()
    editor.page.mouse.wheel(0, -400)
    jump = editor.chat.get_by_role("button", name="Jump to latest")
    expect(jump).to_be_visible()
    story.on_wake = [Say("Awake below the fold.")]
    story.comment()
    expect(answer := editor.rows("text", "Awake below the fold.")).to_be_attached()
    expect(answer).not_to_be_in_viewport()
    jump.click()
    expect(answer).to_be_in_viewport()
    check(True, "one who has scrolled up stays there, and can jump to the latest")
    editor.wait_until_idle()


def denied_wake(story: Story) -> None:
    editor, pushed = story.editor, story.project / "pushed"
    push = Shell("echo > pushed", escalated=True)
    story.plan += [push, Say("I was not allowed to.")]
    editor.show_files()
    story.comment()
    toast = editor.page.locator(".notification-toast", has_text="needs your approval")
    shows(toast, "a call that needs approval notifies while the chat is out of sight")
    toast.get_by_role("button", name="Show").click()
    shows(editor.rows("tool", "pushed").get_by_text("nobody can be asked"), "a wake's denied tool says why")
    story.photograph("denied")
    check(not pushed.exists(), "and has not run")
    story.plan += [push, Say("Now it is done.")]
    editor.card.get_by_role("button", name="Allow and go on").click()
    expect(editor.rows("text", "Now it is done.")).to_be_visible()
    check(pushed.exists(), "Allow and go on runs it, with no second question")
    editor.wait_until_idle()


def needy_watch(story: Story) -> None:
    editor = story.editor
    story.on_wake = [Say("Awake because you asked.")]
    editor.show_files()
    with closing(open_ledger()) as ledger, ledger.write() as db:  # To spare the proof thirty wakes.
        (watch,) = watches.live(db)
        recent = (time.time() + 3600,) * WAKES_UNANSWERED  # Outside the hourly cap.
        paused = replace(watch, unanswered_wakes=WAKES_UNANSWERED, recent_wakes=recent, follow_at=0)
        watches.write_changes(db, watch, paused)
    toast = editor.page.locator(".notification-toast", has_text="acme/widgets#12 needs you")
    shows(toast, "a watch that needs the user notifies too")
    toast.get_by_role("button", name="Show").click()
    expect(editor.chat.locator(".watch")).to_contain_text("Needs you: It is paused")
    story.photograph("needed")
    editor.chat.get_by_role("button", name="Wake the agent now").click()
    shows(editor.rows("text", "Awake because you asked."), "its bar says why, and can wake the agent")
    expect(editor.chat.locator(".watch")).not_to_contain_text("Needs you")
    editor.wait_until_idle()


def other_pull_requests(story: Story) -> None:
    editor = story.editor
    of_branch = editor.chat.get_by_role("button", name="Watch this branch's PR")
    expect(of_branch).to_be_hidden()
    story.stage.run("git", "checkout", "-qb", "elsewhere")
    of_branch.click()
    shows(editor.chat.get_by_text("give its URL"), "on another branch, Watch is offered beside the watch")
    other = story.stage.github.add_pull(13)
    expect(editor.chat.get_by_label("Pull request", exact=True)).to_be_focused()
    editor.page.keyboard.type(f"{other.url}\n")
    shows(editor.chat.locator(".watch", has_text="#13"), "its advice to give a URL can be followed")
    story.stage.t3poll("stop", other.url)
    shows(editor.rows("note", "stopped elsewhere"), "a watch that is stopped elsewhere is noted")
    story.stage.run("git", "checkout", "-qB", story.pull.branch)


def wake_waits_for_turn(story: Story) -> None:
    story.on_wake = [Say("Awake after the turn.")]
    story.start_stalled_turn("Think slowly about it.")
    link = story.comment()
    expect(story.editor.chat.locator(".watch")).to_contain_text("in a turn")
    check(not story.asked_about(link), "a wake waits while the chat is in a turn, and the chat says so")
    story.may_answer.set()
    shows(story.editor.rows("text", "Awake after the turn."), "it runs when that turn has ended")
    story.editor.wait_until_idle()


def wake_outlives_window(story: Story) -> None:
    editor = story.editor
    story.on_wake = [Say("Awake through a reload.")]
    story.may_answer.clear()
    link = story.comment()
    expect(story.wake_row(link)).to_be_visible()
    editor.reload()
    expect(editor.chat.locator("#stop")).to_be_visible()
    story.may_answer.set()
    expect(editor.rows("text", "Awake through a reload.")).to_be_visible()
    editor.wait_until_idle()
    once = len(story.asked_about(link)), story.wake_row(link).count()
    check(once == (1, 1), "a wake goes on through a reload, and runs and shows once", once)

    story.on_wake = [Say("Awake with no window.")]
    backend, last = story.backend(), story.stage.watch_of(story.pull)["lastTurn"]
    editor.page.get_by_role("tab", name="Explorer").click()
    editor.page.goto("about:blank")
    editor.page.close()
    until(lambda: not backend.is_running(), "the sidebar's process to end with its window")
    link = story.comment()
    story.stage.turn_that_ended(story.pull, after=last)
    editor.open_window()
    expect(editor.page.get_by_role("treeitem", name="upload.py")).to_be_visible()
    check(story.backend(), "a watching chat follows the settings before its view is opened")
    shows(editor.badge.get_by_text("1"), "and badges that view")
    editor.show_chat()
    expect(editor.rows("text", "Awake with no window.")).to_be_visible()
    once = len(story.asked_about(link)), story.wake_row(link).count()
    check(once == (1, 1), "a wake runs once while the window is closed, and shows when it opens", once)


def stopping(story: Story) -> None:
    editor = story.editor
    stops = editor.rows("note", "The turn was stopped.")
    earlier = stops.count()
    story.may_answer.clear()
    expect(story.wake_row(story.comment())).to_be_visible()
    editor.chat.locator("#stop").click()
    shows(stops.nth(earlier), "Stop ends a wake's turn")
    editor.page.get_by_role("button", name="New Chat").click()
    shows(editor.page.get_by_text("Leaving this chat stops watching"), "New Chat asks before it ends a watch")
    editor.page.get_by_role("button", name="Cancel").click()
    editor.chat.get_by_role("button", name="Stop watching").click()
    expect(editor.chat.locator(".watch")).to_have_count(0)
    check(story.stage.watch_of(story.pull)["status"] == "stopped", "the chat can stop watching")
    story.start_stalled_turn("Go on slowly.")
    editor.page.keyboard.press("Escape")
    expect(stops).to_have_count(earlier + 2)
    check(not story.backend().children(), "Escape stops a turn, and its CLI is gone")
