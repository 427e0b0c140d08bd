"""Scenes: the first turn, a follow-up, and output that tries to be more than text."""

from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from proof.sandbox import CACHE, check
from proof.sidebar_real.story import WIDE, Story, shows
from t3poll.agents import registry

_INJECT = """(body, url) => new Promise((resolve) => {
    const refused = new Set();
    document.addEventListener("securitypolicyviolation", (event) => {
        if (refused.add(event.effectiveDirective).size === 2) resolve([...refused].sort());
    });
    const holder = document.createElement("div");
    holder.innerHTML = `<img hidden src="${url}" onerror="document.body.dataset.hacked=1">`;
    body.append(holder);
    setTimeout(() => resolve([...refused]), 5000);
})"""


def missing_t3poll(story: Story) -> None:
    editor = story.editor
    shows(editor.chat.get_by_text("t3poll was not found on PATH"), "a missing t3poll is explained")
    editor.resize_sidebar(WIDE)
    (story.sandbox.programs / "t3poll").symlink_to(story.sandbox.t3poll)
    editor.chat.get_by_role("button", name="Reconnect").click()
    expect(editor.chat.get_by_label("Provider")).to_have_value(story.provider)
    path = story.backend().environ()["PATH"].split(":")
    ours = all(
        Path(entry).resolve().is_relative_to(CACHE.resolve()) or entry == str(story.sandbox.programs)
        for entry in path
    )
    check(ours, "t3poll's PATH leads neither into the workspace nor out of the sandbox", path)
    greyed = editor.chat.locator("option:disabled").all_text_contents()
    check(
        len(greyed) == len(registry.PROVIDERS) - 1,
        "the picker greys out the CLIs that are missing",
        greyed,
    )


def first_turn(story: Story) -> None:
    editor = story.editor
    editor.page.get_by_role("tab", name="Explorer").click()
    expect(editor.page.get_by_role("treeitem", name="upload.py")).to_be_visible()
    editor.command("t3poll: Focus on Chat View")
    expect(editor.chat.locator("#prompt")).to_be_focused()
    editor.page.keyboard.type("Why is the upload test flaky?\n")
    if story.provider == "claude":  # Codex sends whole messages.
        check(
            "client.put" not in editor.rows("text", "upload()").inner_text(),
            "the answer shows while it is written",
        )
    shows(editor.rows("text").locator("pre code", has_text="client.put"), "Markdown has its code block")
    editor.wait_until_idle()
    keyword = editor.rows("text").locator("pre .keyword").first
    colours = keyword.evaluate("word => [word, word.parentNode].map(each => getComputedStyle(each).color)")
    check(len(set(colours)) == 2, "which is coloured", colours)
    shows(editor.rows("reasoning"), "reasoning has its own block")
    tool = editor.chat.locator('.tool[data-status="ok"]', has_text="upload.py")
    expect(tool.get_by_text("def upload")).to_be_hidden()
    tool.locator("summary").press("Enter")
    shows(tool.get_by_text("def upload"), "a tool's row opens from the keyboard, and has its output")
    tool.locator("summary").press("Enter")
    editor.chat.get_by_role("button", name="Copy").press("Enter")
    expect(editor.chat.get_by_role("button", name="Copied")).to_be_visible()
    copied = editor.page.evaluate("navigator.clipboard.readText()")
    check(copied.startswith("for attempt"), "a code block can be copied", copied)
    shows(editor.chat.locator("#spent", has_text="tokens in"), "the footer counts the tokens")


def follow_up(story: Story) -> None:
    editor = story.editor
    before = editor.chat.locator(".row").all_text_contents()
    editor.reload()
    expect(editor.chat.locator(".row")).to_have_text(before)
    editor.turn("Show the page that you fetched.")
    history = story.asked_about("Show the page")[0].body
    check("expects a retry" in history, "after a reload the chat is whole, and a follow-up resumes it")


def hostile_output(story: Story) -> None:
    chat, answer = story.editor.chat, story.editor.rows("text").last
    expect(answer).to_contain_text("<script>")
    check(not answer.locator("img, script").count(), "raw HTML stays text, and no image is made")
    targets = answer.locator("a[href]").evaluate_all("links => links.map(link => link.protocol)")
    check(set(targets) == {"http:", "https:"}, "only web links can be followed", targets)
    refused = chat.locator("body").evaluate(_INJECT, f"{story.stage.github.url}/pixel.png")
    check(refused == ["img-src", "script-src-attr"], "the policy refuses injected markup too", refused)
    fetched = [served for served in story.stage.github.served if "pixel" in served.path]
    check(not fetched and not chat.locator("body[data-hacked]").count(), "nothing loaded or ran")


def nothing_strayed(story: Story) -> None:
    check(
        not story.trap.exists(),
        "nothing ran from the workspace",
        story.trap.exists() and story.trap.read_text(),
    )
    check(not story.editor.page_errors, "the pages threw no error", story.editor.page_errors)
    hosts = {urlsplit(url).hostname for url in story.editor.requests if url.startswith("http")}
    # The second is the editor's name for an extension's own files, which its service worker serves.
    strangers = {h for h in hosts if h and h != "127.0.0.1" and ".vscode-resource." not in h}
    check(not strangers, "the browser asked for no other host", strangers)
