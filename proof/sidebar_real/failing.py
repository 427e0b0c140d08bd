"""Scenes: crashes and refusals, which the conversation outlives."""

import re
from contextlib import suppress

import psutil
from playwright.sync_api import expect

from proof.sandbox import check
from proof.sidebar_real.story import Story, shows


def failures(story: Story) -> None:
    editor = story.editor
    story.start_stalled_turn("Once more, slowly.")
    for process in story.backend().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    shows(editor.rows("error", "before the turn was done"), "a CLI that crashes mid-turn is explained")

    story.start_stalled_turn("And again, slowly.")
    backend = story.backend()
    for process in [backend, *backend.children(recursive=True)]:
        with suppress(psutil.Error):
            process.kill()
    expect(editor.chat.get_by_text("t3poll stopped (SIGKILL)")).to_be_visible()
    story.may_answer.set()
    editor.chat.get_by_role("button", name="Reconnect").click()
    shows(editor.rows("error", "cut off during this turn"), "so is a crash of t3poll itself")

    editor.configure({"t3poll.path": str(story.sandbox.scratch / "nowhere")})
    expect(editor.chat.get_by_text("t3poll was not found at")).to_be_visible()
    editor.configure({"t3poll.path": str(story.sandbox.t3poll)})
    shows(editor.chat.locator("#send:enabled"), "the user's own t3poll.path is obeyed at once")

    editor.turn("Are you signed in?")
    shows(editor.rows("error", "to sign in"), "a CLI that the model refuses says how to sign in")
    if story.provider == "claude":  # Codex needs no sign-in for a model of one's own.
        editor.configure({"t3poll.providers": {"claude": {"environment": {"ANTHROPIC_API_KEY": ""}}}})
        editor.settle()  # Nothing shows when the editor has read this setting.
        editor.turn("And with no key at all?")
        shows(editor.rows("error", "Not logged in"), "so does one that has never signed in")
        editor.configure({"t3poll.providers": {}})
    editor.command("t3poll: Show Output")
    story.photograph("failures")
    expect(editor.rows("user").first).to_have_text("Why is the upload test flaky?")
    editor.turn("Show the page one last time.")
    check(
        "upload test flaky" in story.asked_about("last time")[0].body,
        "the conversation outlives all these",
    )


def output_channel(story: Story) -> None:
    editor = story.editor
    # For Codex, t3poll itself would refuse an unknown option.
    refused = ["-c", "no-such-flag"] if story.provider == "codex" else ["--no-such-flag"]
    editor.configure({"t3poll.providers": {story.provider: {"arguments": refused}}})
    editor.command("t3poll: Open Settings")
    expect(editor.settings.locator(f'[id="providers.{story.provider}.arguments"]')).to_be_disabled()
    editor.turn("Hello?")
    lines = editor.page.locator(".output-view .view-lines")
    shows(lines.filter(has_text=re.compile("stderr:.*no-such-flag")), "stderr is in the output")
    editor.command("View: Toggle Panel Visibility")
