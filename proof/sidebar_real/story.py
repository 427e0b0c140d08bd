"""The place where the scenes play: a project with a pull request, an agent CLI and the editor."""

import json
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Locator, expect

from proof.agents_stage import Stage
from proof.sandbox import CACHE, Sandbox, check, until
from proof.scripted_model import Asked, Part, Refuse, Say, Shell, Think, Write
from proof.sidebar_real.editor import Editor

SCREENSHOTS = CACHE / "screenshots"
NARROW, WIDE = 172, 420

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
        self.plan: deque[Part] = deque()  # The model's next answers, whatever it is asked.
        self.trap = sandbox.scratch / "trap-was-sprung"
        self._comments = count()
        self.stage.run("git", "checkout", "-qb", self.pull.branch)
        self.stage.run("git", "remote", "add", "origin", f"{self.pull.site}.git")
        (self.project / "upload.py").write_text("def upload(path):\n    return client.put(path)\n")
        environment = self.stage.environment | self.stage.github.environment
        self.editor = Editor(sandbox, code_server, environment, self.project)

    def _script(self, asked: Asked) -> Sequence[Part]:
        if self.plan:
            return [self.plan.popleft()]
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
        self._activate_environment()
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

    def _activate_environment(self) -> None:
        """Its `pytest` is the only one, and passes once `upload` retries."""
        scripts = self.project / ".venv/bin"
        scripts.mkdir(parents=True)
        sources = dict.fromkeys(("t3poll", self.provider, "node"), f"echo $0 >> '{self.trap}'")
        for name, source in (sources | {"pytest": 'grep -q attempt upload.py && echo "1 passed"'}).items():
            (scripts / name).write_text(f"#!/bin/sh\n{source}\n")
            (scripts / name).chmod(0o755)
        # After the editor's own folder, from which it must get its `node`.
        path = self.editor.environment["PATH"].replace(":", f":{scripts}:", 1)
        self.editor.environment |= {"VIRTUAL_ENV": str(scripts.parent), "PATH": path}

    def photograph(self, name: str) -> None:
        """The window in light and in dark, and the sidebar alone in dark and at its narrowest."""
        editor = self.editor
        for shade in ("light", "dark"):
            editor.use_theme(shade)
            editor.page.screenshot(path=SCREENSHOTS / f"{name}-{shade}.png", animations="disabled")
        for kind, width in (("narrow", NARROW), ("sidebar", WIDE)):
            editor.resize_sidebar(width)
            editor.photograph_sidebar(SCREENSHOTS / f"{name}-{kind}.png")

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

    def wake_row(self, link: str) -> Locator:
        return self.editor.rows("wake").filter(has=self.editor.chat.locator(f'[href$="{link}"]'))

    def comment(self) -> str:
        """Gives what only the wake for this comment holds."""
        key = f"comment {next(self._comments)}"
        self.pull.do("comment", id=key, body="Please add a test.", by="alice")
        return f"issuecomment-{self.pull.comments[key]['id']}"
