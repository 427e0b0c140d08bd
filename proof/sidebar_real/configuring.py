"""Scenes: the settings page, and the editor's own settings."""

import json
from contextlib import suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect

from proof.sandbox import check, until
from proof.scripted_model import Write
from proof.sidebar_real.story import Story, shows


def changed_setting(story: Story) -> None:
    editor, notes = story.editor, story.project / "notes.txt"
    editor.send("Write the notes.")
    editor.card.get_by_role("button", name="Deny").click()
    editor.wait_until_idle()
    check(
        story.asked_about("Write the notes.") and not notes.exists(),
        "an edit needs approval, whatever the workspace's settings say",
    )
    editor.page.get_by_role("button", name="Open Settings", exact=True).click()
    binary = editor.settings.locator(f'[id="providers.{story.provider}.binary"]')
    binary.fill("bin/agent")
    binary.press("Enter")
    shows(editor.settings.get_by_text("must be an absolute path"), "a bad setting is refused at its field")
    binary.fill("")
    editor.settings.get_by_label("Auto-accept edits").check()
    until(lambda: story.stage.t3poll("config", "get", "auto_accept_edits"), "`t3poll config` to agree")
    editor.turn("Write the notes now.")
    check(notes.exists(), "auto-accept edits, turned on in the settings page, applies to the next turn")
    story.photograph("settings")

    variables = {"FROM_EDITOR": "yes", "CLAUDE_CODE_MAX_RETRIES": "0"}
    editor.configure(
        {"t3poll.autoApprove": False, "t3poll.providers": {story.provider: {"environment": variables}}}
    )
    expect(editor.settings.get_by_label("Auto-accept edits")).to_be_disabled()
    editor.command("View: Close All Editors")
    story.on_wake = [Write(story.project / "from-wake.txt")]
    story.may_answer.clear()
    link = story.comment()
    until(lambda: story.asked_about(link), "the wake")
    marked = [p for p in story.sandbox.processes() if _variable(p, "FROM_EDITOR")]
    check(marked, "a wake runs with the environment from the editor's settings")
    story.may_answer.set()
    expect(story.wake_row(link)).to_be_visible()
    editor.wait_until_idle()
    editor.card.get_by_role("button", name="Dismiss").click()
    ended = story.stage.watch_of(story.pull)["lastTurn"]
    was_refused = ended["state"] == "finished" and not (story.project / "from-wake.txt").exists()
    check(was_refused, f"and without edits, once those turn them off (in mode {ended['mode']})", ended)


def unfinished_fields(story: Story) -> None:
    editor, arguments = story.editor, f"providers.{story.provider}.arguments"

    def type_into(key: str, text: str) -> None:
        editor.command("t3poll: Open Settings")
        editor.settings.locator(f'[id="{key}"]').press_sequentially(text, delay=50)
        editor.page.wait_for_timeout(200)  # For a hand to reach the mouse.

    type_into(arguments, "--model other-model")
    editor.page.locator(".tab.active").click(button="middle")
    until(lambda: story.stage.t3poll("config", "get", arguments), "the arguments to be saved")
    editor.turn("Which model is this?")
    model = json.loads(story.asked_about("Which model")[0].body)["model"]
    check(model == "other-model", "`--model other-model`, typed as the tab is closed, reaches the CLI", model)
    story.stage.t3poll("config", "unset", arguments)

    type_into("github.hosts", "git.acme.com")
    editor.reload()
    hosts = until(lambda: story.stage.t3poll("config", "get", "github.hosts"), "the hosts to be saved")
    check(hosts == ["git.acme.com"], "a field that is being edited is saved through a reload", hosts)

    type_into("max_turns", "many")
    editor.page.locator(".tab.active").click(button="middle")
    toast = editor.page.locator(".notification-toast", has_text="Not saved")
    toast.get_by_role("button", name="Show").click()
    shows(editor.settings.get_by_text("must be a whole number"), "one that cannot be saved comes back")
    editor.settings.locator("#max_turns").fill("")
    editor.command("View: Close All Editors")


def mended_settings(story: Story) -> None:
    editor, switch = story.editor, f"providers.{story.provider}.enabled"
    story.stage.t3poll("config", "set", switch, "false")
    editor.prompt.fill("Are you there?")
    editor.prompt.press("Enter")
    notice = editor.chat.locator("#notice", has_text="is turned off")
    notice.get_by_role("button", name="Settings").click()
    editor.settings.locator(f'[id="{switch}"]').check()
    expect(notice).to_be_hidden()
    check(True, "the notice that the provider is turned off goes when it is turned on")
    editor.command("View: Close All Editors")

    file = Path(story.stage.run(story.sandbox.t3poll, "config", "path").strip())
    valid = file.read_text()
    file.write_text("= nonsense")
    expect(editor.chat.locator("option:checked")).to_have_text("Invalid settings")
    editor.chat.locator("#problem").get_by_role("button", name="Settings").click()
    editor.settings.get_by_role("button", name="Open the file").click()
    shows(editor.page.locator(".tab.active", has_text="config.toml"), "an invalid file is named, and opens")
    file.write_text(valid)
    expect(editor.chat.locator("#problem")).to_be_hidden()
    editor.command("View: Close All Editors")


def _variable(process: psutil.Process, name: str) -> str | None:
    with suppress(psutil.Error):
        return process.environ().get(name)
    return None
