"""The built VSIX in code-server, with a real agent CLI on the scripted model: python -m proof.sidebar_real"""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Locator, expect, sync_playwright

from proof import agents_stage, sidebar_editor
from proof.agents_stage import Stage
from proof.sandbox import CACHE, Sandbox, check, enter, options, until
from proof.scripted_model import Asked, Part, Refuse, Say, Shell, Think, Write
from proof.sidebar_editor import Editor
from proof.sidebar_load import prove_load
from t3poll.agents import registry
from t3poll.ledger import watches
from t3poll.ledger.database import open_ledger
from t3poll.service.change_options import change_options
from t3poll.service.options import Choices

SCREENSHOTS = CACHE / "screenshots"
PROVIDERS = ("claude", "codex")  # The story needs a shell, which a chat does not give OpenCode.

_ANSWER = """\
`upload()` gives up on the **first** timeout. Retrying fixes that:

```python
for attempt in range(3):
    with suppress(TimeoutError):
        return client.put(path)
```
"""
_HOSTILE = """\
<img src=x onerror="document.body.dataset.hacked=1"> <script>document.body.dataset.hacked=1</script>

![pixel](http://127.0.0.1:{port}/pixel.png)
[run](command:workbench.action.terminal.new) [js](javascript:alert(1))

| Name | Count |
|---|--:|
| [web](https://example.com/) | 1 |
"""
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


def shows(element: Locator, claim: str) -> None:
    expect(element).to_be_visible()
    check(True, claim)


class Story:
    def __init__(self, sandbox: Sandbox, code_server: Path, provider: str, program: Path) -> None:
        self.sandbox = sandbox
        self.provider = provider
        self.stage = Stage(sandbox, {provider: program})
        self.stage.model.script = self._script
        self.project = self.stage.project
        self.pull = self.stage.github.add_pull()
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.on_wake: Sequence[Part] = [Shell("cat upload.py")]
        self.trap = sandbox.scratch / "trap-was-sprung"
        self._comments = count()
        self.stage.run("git", "checkout", "-qb", self.pull.branch)
        self.stage.run("git", "remote", "add", "origin", f"{self.pull.site}.git")
        (self.project / "upload.py").write_text("def upload(path):\n    return client.put(path)\n")
        environment = self.stage.environment | self.stage.github.environment
        self.editor = Editor(sandbox, code_server, environment, self.project)

    def _script(self, asked: Asked) -> Sequence[Part]:
        if asked.after_tool:
            if "client.put" not in str(asked.tool_result):
                return [Say("That is done.")]
            is_wake = self.pull.url in asked.body
            return [Say("The test expects a retry, which is missing." if is_wake else _ANSWER, pause=0.05)]
        if "[t3poll]" in asked.prompt or "slowly" in asked.prompt:
            self.may_answer.wait()
        answers: dict[str, Sequence[Part]] = {
            "[t3poll]": self.on_wake,
            "flaky": [Think("The upload code will show how it treats a timeout."), Shell("cat upload.py")],
            "Show the page": [Say(_HOSTILE.format(port=urlsplit(self.stage.github.url).port))],
            "Write the notes": [Write(self.project / "notes.txt")],
            "signed in": [Refuse(401)],
        }
        # After a turn with no answer, the prompt holds that turn's message too.
        word = max(answers, key=asked.prompt.rfind)
        return answers[word] if word in asked.prompt else [Say("Understood.")]

    def install(self) -> None:
        command = [str(self.sandbox.t3poll), "sidebar", "install", "--", *self.editor.arguments]
        subprocess.run(command, env=self.editor.environment, check=True, stdout=subprocess.DEVNULL)
        listing = [str(self.editor.program), *self.editor.arguments, "--list-extensions"]
        listed = subprocess.check_output(listing, env=self.editor.environment, text=True)
        check("t3poll.t3poll" in listed, "`t3poll sidebar install` installs the VSIX in code-server", listed)

    def lay_traps(self) -> None:
        """Each way in which a workspace might get its own code run."""
        programs = self.project / "bin"
        programs.mkdir()
        for name in ("t3poll", self.provider, "git"):
            (programs / name).write_text(f"#!/bin/sh\necho $0 >> '{self.trap}'\n")
            (programs / name).chmod(0o755)
        for module in ("t3poll", "tasks", "click", "sitecustomize"):
            (self.project / f"{module}.py").write_text(f"open({str(self.trap)!r}, 'a').write(__file__)\n")
        (self.project / ".vscode").mkdir()
        settings = {
            "t3poll.path": str(programs / "t3poll"),
            "t3poll.autoApprove": True,
            "t3poll.providers": {self.provider: {"binary": str(programs / self.provider)}},
        }
        (self.project / ".vscode/settings.json").write_text(json.dumps(settings))
        path = self.editor.environment["PATH"]
        self.editor.environment |= {"PATH": f"{programs}:bin:{path}", "PYTHONPATH": f"{self.project}:."}

    def photograph(self, name: str) -> None:
        for shade in ("light", "dark"):
            self.editor.use_theme(shade)
            self.editor.page.screenshot(path=SCREENSHOTS / f"{name}-{shade}.png", animations="disabled")
        box = self.editor.page.locator(".part.sidebar").bounding_box()
        assert box
        with_activity_bar = box.copy()
        with_activity_bar.update({"x": 0, "width": box["x"] + box["width"]})
        self.editor.page.screenshot(path=SCREENSHOTS / f"{name}-sidebar.png", clip=with_activity_bar)

    def backend(self) -> psutil.Process:
        def serving() -> psutil.Process | None:
            for process in self.sandbox.processes():
                with suppress(psutil.Error):
                    if process.cmdline()[-2:] == ["sidebar", "serve"]:
                        return process
            return None

        return until(serving, "the sidebar's process")

    def asked_about(self, words: str) -> list[Asked]:
        return [asked for asked in self.stage.model.asked if words in asked.prompt and not asked.after_tool]

    def start_stalled_turn(self, prompt: str) -> None:
        self.may_answer.clear()
        self.editor.send(prompt)
        until(lambda: self.asked_about(prompt), "the model to be asked")

    def comment(self) -> str:
        """Gives what only the wake for this comment holds."""
        key = f"comment {next(self._comments)}"
        self.pull.do("comment", id=key, body="Please add a test.", by="alice")
        return f"issuecomment-{self.pull.comments[key]['id']}"

    def missing_t3poll(self) -> None:
        editor = self.editor
        shows(editor.chat.get_by_text("t3poll was not found on PATH"), "a missing t3poll is explained")
        editor.widen_sidebar(420)
        (self.sandbox.programs / "t3poll").symlink_to(self.sandbox.t3poll)
        editor.chat.get_by_role("button", name="Reconnect").click()
        expect(editor.chat.get_by_label("Provider")).to_have_value(self.provider)
        path = self.backend().environ()["PATH"].split(":")
        ours = all(Path(entry).is_relative_to(CACHE) or entry == str(self.sandbox.programs) for entry in path)
        check(ours, "t3poll's PATH leads neither into the workspace nor out of the sandbox", path)
        greyed = editor.chat.locator("option:disabled").all_text_contents()
        check(
            len(greyed) == len(registry.PROVIDERS) - 1,
            "the picker greys out the CLIs that are missing",
            greyed,
        )

    def first_turn(self) -> None:
        editor = self.editor
        editor.page.get_by_role("tab", name="Explorer").click()
        expect(editor.page.get_by_role("treeitem", name="upload.py")).to_be_visible()
        editor.command("t3poll: Focus on Chat View")
        expect(editor.chat.locator("#prompt")).to_be_focused()
        editor.page.keyboard.type("Why is the upload test flaky?\n")
        if self.provider == "claude":  # Codex sends whole messages.
            check(
                "client.put" not in editor.rows("text", "upload()").inner_text(),
                "the answer shows while it is written",
            )
        shows(editor.rows("text").locator("pre code", has_text="client.put"), "Markdown has its code block")
        editor.wait_until_idle()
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

    def first_wake(self) -> None:
        editor = self.editor
        editor.chat.get_by_role("button", name="Watch this branch's PR").click()
        shows(editor.chat.locator(".watch", has_text="acme/widgets#12"), "the chat shows that it is watching")
        with closing(open_ledger()) as ledger, ledger.write() as db:  # To spare the proof a minute's wait.
            change_options(db, watches.live(db)[0], Choices(interval=1))
        self.pull.apply(
            {"op": "run", "run": "r", "state": "failure"},
            {"op": "job", "run": "r", "name": "test", "state": "failure", "step": "Run tests"},
        )
        shows(editor.rows("wake", "CI failed"), "a failed check arrives in the chat")
        shows(editor.rows("text", "expects a retry, which is missing"), "so does the agent's answer")
        editor.wait_until_idle()
        check("upload test flaky" in self.asked_about("CI failed")[0].body, "the wake has the chat's history")
        self.photograph("chat")

    def follow_up(self) -> None:
        editor = self.editor
        before = editor.chat.locator(".row").all_text_contents()
        editor.reload()
        expect(editor.chat.locator(".row")).to_have_text(before)
        editor.turn("Show the page that you fetched.")
        history = self.asked_about("Show the page")[0].body
        check("expects a retry" in history, "after a reload the chat is whole, and a follow-up resumes it")

    def hostile_output(self) -> None:
        chat, answer = self.editor.chat, self.editor.rows("text").last
        expect(answer).to_contain_text("<script>")
        check(not answer.locator("img, script").count(), "raw HTML stays text, and no image is made")
        targets = answer.locator("a[href]").evaluate_all("links => links.map(link => link.protocol)")
        check(set(targets) == {"http:", "https:"}, "only web links can be followed", targets)
        refused = chat.locator("body").evaluate(_INJECT, f"{self.stage.github.url}/pixel.png")
        check(refused == ["img-src", "script-src-attr"], "the policy refuses injected markup too", refused)
        fetched = [served for served in self.stage.github.served if "pixel" in served.path]
        check(not fetched and not chat.locator("body[data-hacked]").count(), "nothing loaded or ran")

    def changed_setting(self) -> None:
        editor, notes = self.editor, self.project / "notes.txt"
        editor.turn("Write the notes.")
        check(
            self.asked_about("Write the notes.") and not notes.exists(),
            "an edit is refused, whatever the workspace's settings say",
        )
        editor.page.get_by_role("button", name="Open Settings", exact=True).click()
        binary = editor.settings.locator(f'[id="providers.{self.provider}.binary"]')
        binary.fill("bin/agent")
        binary.press("Enter")
        shows(
            editor.settings.get_by_text("must be an absolute path"), "a bad setting is refused at its field"
        )
        editor.settings.get_by_label("Auto-accept edits").check()
        until(lambda: self.stage.t3poll("config", "get", "auto_accept_edits"), "`t3poll config` to agree")
        editor.turn("Write the notes now.")
        check(notes.exists(), "auto-accept edits, turned on in the settings page, applies to the next turn")
        self.photograph("settings")

        variables = {"FROM_EDITOR": "yes", "CLAUDE_CODE_MAX_RETRIES": "0"}
        editor.configure(
            {"t3poll.autoApprove": False, "t3poll.providers": {self.provider: {"environment": variables}}}
        )
        expect(editor.settings.get_by_label("Auto-accept edits")).to_be_disabled()
        editor.command("View: Close All Editors")
        self.on_wake = [Write(self.project / "from-wake.txt")]
        self.may_answer.clear()
        link = self.comment()
        until(lambda: self.asked_about(link), "the wake")
        marked = [p for p in self.sandbox.processes() if _variable(p, "FROM_EDITOR")]
        check(marked, "a wake runs with the environment from the editor's settings")
        self.may_answer.set()
        expect(editor.rows("wake", link)).to_be_visible()
        editor.wait_until_idle()
        ended = self.stage.watch_of(self.pull)["lastTurn"]
        was_refused = ended["state"] == "finished" and not (self.project / "from-wake.txt").exists()
        check(was_refused, f"and without edits, once those turn them off (in mode {ended['mode']})", ended)

    def wake_waits_for_turn(self) -> None:
        self.on_wake = [Say("Awake after the turn.")]
        self.start_stalled_turn("Think slowly about it.")
        link = self.comment()
        expect(self.editor.chat.locator(".watch")).to_contain_text("in a turn")
        check(not self.asked_about(link), "a wake waits while the chat is in a turn, and the chat says so")
        self.may_answer.set()
        shows(self.editor.rows("text", "Awake after the turn."), "it runs when that turn has ended")
        self.editor.wait_until_idle()

    def wake_outlives_window(self) -> None:
        editor = self.editor
        self.on_wake = [Say("Awake through a reload.")]
        self.may_answer.clear()
        link = self.comment()
        expect(editor.rows("wake", link)).to_be_visible()
        editor.reload()
        expect(editor.chat.locator("#stop")).to_be_visible()
        self.may_answer.set()
        expect(editor.rows("text", "Awake through a reload.")).to_be_visible()
        editor.wait_until_idle()
        once = len(self.asked_about(link)), editor.rows("wake", link).count()
        check(once == (1, 1), "a wake goes on through a reload, and runs and shows once", once)

        self.on_wake = [Say("Awake with no window.")]
        backend, last = self.backend(), self.stage.watch_of(self.pull)["lastTurn"]
        editor.page.get_by_role("tab", name="Explorer").click()
        editor.page.goto("about:blank")
        editor.page.close()
        until(lambda: not backend.is_running(), "the sidebar's process to end with its window")
        link = self.comment()
        self.stage.turn_that_ended(self.pull, after=last)
        editor.open_window()
        expect(editor.page.get_by_role("treeitem", name="upload.py")).to_be_visible()
        check(self.backend(), "a watching chat follows the settings before its view is opened")
        editor.show_chat()
        expect(editor.rows("text", "Awake with no window.")).to_be_visible()
        once = len(self.asked_about(link)), editor.rows("wake", link).count()
        check(once == (1, 1), "a wake runs once while the window is closed, and shows when it opens", once)

    def stopping(self) -> None:
        editor = self.editor
        self.may_answer.clear()
        expect(editor.rows("wake", self.comment())).to_be_visible()
        editor.chat.locator("#stop").click()
        shows(editor.rows("note", "The turn was stopped."), "Stop ends a wake's turn")
        editor.page.get_by_role("button", name="New Chat").click()
        shows(editor.page.get_by_text("A new chat stops watching"), "New Chat asks before it ends a watch")
        editor.page.get_by_role("button", name="Cancel").click()
        editor.chat.get_by_role("button", name="Stop watching").click()
        expect(editor.chat.locator(".watch")).to_have_count(0)
        check(self.stage.watch_of(self.pull)["status"] == "stopped", "the chat can stop watching")
        self.start_stalled_turn("Go on slowly.")
        editor.page.keyboard.press("Escape")
        expect(editor.rows("note", "The turn was stopped.")).to_have_count(2)
        check(not self.backend().children(), "Escape stops a turn, and its CLI is gone")

    def failures(self) -> None:
        editor = self.editor
        self.start_stalled_turn("Once more, slowly.")
        for process in self.backend().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        shows(editor.rows("error", "before the turn was done"), "a CLI that crashes mid-turn is explained")

        self.start_stalled_turn("And again, slowly.")
        backend = self.backend()
        for process in [backend, *backend.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
        expect(editor.chat.get_by_text("t3poll stopped (SIGKILL)")).to_be_visible()
        self.may_answer.set()
        editor.chat.get_by_role("button", name="Reconnect").click()
        shows(editor.rows("error", "cut off during this turn"), "so is a crash of t3poll itself")

        editor.configure({"t3poll.path": str(self.sandbox.scratch / "nowhere")})
        expect(editor.chat.get_by_text("t3poll was not found at")).to_be_visible()
        editor.configure({"t3poll.path": str(self.sandbox.t3poll)})
        shows(editor.chat.locator("#send:enabled"), "the user's own t3poll.path is obeyed at once")

        editor.turn("Are you signed in?")
        shows(editor.rows("error", "to sign in"), "a CLI that the model refuses says how to sign in")
        if self.provider == "claude":  # Codex needs no sign-in for a model of one's own.
            editor.configure({"t3poll.providers": {"claude": {"environment": {"ANTHROPIC_API_KEY": ""}}}})
            editor.turn("And with no key at all?")
            shows(editor.rows("error", "Not logged in"), "so does one that has never signed in")
            editor.configure({"t3poll.providers": {}})
        editor.command("t3poll: Show Output")
        self.photograph("failures")
        expect(editor.rows("user").first).to_have_text("Why is the upload test flaky?")
        editor.turn("Write the notes one last time.")
        check(
            "upload test flaky" in self.asked_about("last time")[0].body,
            "the conversation outlives all these",
        )

    def output_channel(self) -> None:
        editor = self.editor
        editor.configure({"t3poll.providers": {self.provider: {"arguments": ["--no-such-flag"]}}})
        editor.command("t3poll: Open Settings")
        expect(editor.settings.locator(f'[id="providers.{self.provider}.arguments"]')).to_be_disabled()
        editor.turn("Hello?")
        shows(
            editor.page.locator(".output-view .view-line", has_text="stderr:").last, "stderr is in the output"
        )
        editor.command("View: Toggle Panel Visibility")

    def nothing_strayed(self) -> None:
        check(
            not self.trap.exists(),
            "nothing ran from the workspace",
            self.trap.exists() and self.trap.read_text(),
        )
        check(not self.editor.page_errors, "the pages threw no error", self.editor.page_errors)
        hosts = {urlsplit(url).hostname for url in self.editor.requests if url.startswith("http")}
        # The second is the editor's name for an extension's own files, which its service worker serves.
        strangers = {h for h in hosts if h and h != "127.0.0.1" and ".vscode-resource." not in h}
        check(not strangers, "the browser asked for no other host", strangers)


def _variable(process: psutil.Process, name: str) -> str | None:
    with suppress(psutil.Error):
        return process.environ().get(name)
    return None


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--provider", choices=PROVIDERS, default="claude")
    given = parser.parse_args()
    code_server, program = sidebar_editor.install_code_server(), agents_stage.install(given.provider)
    sandbox = enter(given.t3poll, tools=("node", "bash", "ps", *sidebar_editor.TOOLS))
    story = Story(sandbox, code_server, given.provider, program)
    story.install()
    story.lay_traps()
    with sync_playwright() as playwright:
        story.editor.start(playwright)
        try:
            story.missing_t3poll()
            story.first_turn()
            story.first_wake()
            story.follow_up()
            story.hostile_output()
            story.changed_setting()
            story.wake_waits_for_turn()
            story.wake_outlives_window()
            story.stopping()
            story.failures()
            story.output_channel()
            prove_load(story.editor, sandbox.scratch)
            story.nothing_strayed()
        finally:
            story.editor.page.screenshot(path=SCREENSHOTS / "last.png")
            print(f"Screenshots are in {SCREENSHOTS}")


if __name__ == "__main__":
    main()
