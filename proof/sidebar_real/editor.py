"""conda-forge's code-server in the system's Chromium, driven as a person would."""

import json
import shutil
import socket
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from playwright.sync_api import Error, FrameLocator, Locator, Playwright, expect

from proof.sandbox import Sandbox, conda_package, until

VERSION = "4.114.0"
TOOLS = ("chromium", "readlink", "grep", "sed", "awk", "id", "getconf", "stat", "basename", "cut", "tr")

_QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "workbench.editor.useModal": "off",
    "files.autoSave": "off",
    "editor.autoClosingBrackets": "never",
    "editor.autoClosingQuotes": "never",
    "telemetry.telemetryLevel": "off",
}
_CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def install_code_server() -> Path:
    return conda_package("code-server", VERSION) / "code-server"


class Editor:
    def __init__(self, sandbox: Sandbox, program: Path, environment: Mapping[str, str], folder: Path) -> None:
        self.program = program
        self.requests: list[str] = []
        self.page_errors: list[str] = []
        self._sandbox = sandbox
        self._folder = folder
        self._data = sandbox.scratch / "editor"
        self._settings: dict[str, Any] = dict(_QUIET)
        self.arguments = ["--user-data-dir", str(self._data), "--extensions-dir", f"{self._data}/extensions"]
        # Its launcher takes `node` from PATH, and needs its own.
        self.environment = {
            **environment,
            "PATH": f"{program.parent}:{environment['PATH']}",
            "EXTENSIONS_GALLERY": "{}",
            "VSCODE_CLI": "1",  # Or it would take PATH from a login shell, with the system's programs on it.
        }
        (self._data / "User").mkdir(parents=True)
        (self._data / "User/settings.json").write_text(json.dumps(self._settings))

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Change the user's settings in the editor, which does not notice a change to their file."""
        self._settings |= changes
        self.command("Preferences: Open User Settings (JSON)")
        tab = self.page.locator(".tab.active", has_text="settings.json")
        self.page.locator(".editor-instance .view-line", has_text="workbench").first.click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.press("Delete")
        self.page.keyboard.insert_text(json.dumps(self._settings))
        expect(tab).to_contain_class("dirty")
        self.page.keyboard.press("Control+s")
        expect(tab).not_to_contain_class("dirty")
        tab.click(button="middle")
        expect(tab).to_have_count(0)

    def start(self, playwright: Playwright) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.origin = f"http://127.0.0.1:{port}"
        switches = [
            "--auth=none",
            "--disable-telemetry",
            "--disable-update-check",
            "--disable-workspace-trust",
        ]
        with (self._sandbox.scratch / "editor.log").open("w") as log:
            subprocess.Popen(
                [self.program, f"--bind-addr=127.0.0.1:{port}", *switches, *self.arguments],
                env=self.environment,
                cwd=self._folder,
                stdout=log,
                stderr=log,
            )

        def listens() -> bool:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True
            return False

        until(listens, "code-server")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS)
        self._browser = browser.new_context(viewport={"width": 1200, "height": 900})
        self._browser.grant_permissions(["clipboard-read", "clipboard-write"])
        self._browser.set_default_timeout(40_000)
        expect.set_options(timeout=40_000)
        self._browser.on("request", lambda request: self.requests.append(request.url))
        self.open_window()
        self.show_chat()

    def show_chat(self) -> None:
        self.page.get_by_role("tab", name="t3poll").click()

    def show_files(self) -> None:
        self.page.get_by_role("tab", name="Explorer").click()
        expect(self.page.get_by_role("treeitem", name="upload.py")).to_be_visible()

    def open_window(self) -> None:
        self.page = self._browser.new_page()
        self.page.on("pageerror", self._note_error)
        self.page.goto(f"{self.origin}/?folder={quote(str(self._folder))}")

    def _note_error(self, error: Error) -> None:
        if "/media/" in (error.stack or ""):
            self.page_errors.append(str(error))

    def reload(self) -> None:
        self.page.reload()
        expect(self.chat.locator("#send")).to_be_enabled()

    def _webview(self, kind: str) -> FrameLocator:
        return self.page.frame_locator(f"iframe.webview{kind}").frame_locator("#active-frame")

    @property
    def chat(self) -> FrameLocator:
        return self._webview('[src*="purpose=webviewView"]')

    @property
    def settings(self) -> FrameLocator:
        return self._webview(':not([src*="purpose=webviewView"])')

    @property
    def prompt(self) -> Locator:
        return self.chat.get_by_label("Message", exact=True)

    @property
    def card(self) -> Locator:
        return self.chat.locator("#card")

    @property
    def badge(self) -> Locator:
        return self.page.get_by_role("tab", name="t3poll").locator(".badge")

    def rows(self, kind: str, text: str | None = None) -> Locator:
        return self.chat.locator(f".row.{kind}", has_text=text)

    def command(self, title: str) -> None:
        def was_chosen() -> bool:
            # A page that has just opened can take the focus, which closes or resets the palette.
            with suppress(AssertionError, Error):
                self.page.keyboard.press("F1")
                self.page.locator(".quick-input-box input").fill(f">{title}", timeout=3000)
                first = self.page.locator(".quick-input-list .monaco-list-row.focused")
                expect(first).to_contain_text(title, timeout=3000)
                first.click(timeout=3000)  # Enter would go to whatever has the focus by then.
                return True
            return False

        until(was_chosen, f"the command {title}")

    def send(self, text: str) -> None:
        self.prompt.fill(text)
        self.prompt.press("Enter")
        expect(self.rows("user").last).to_have_text(text)

    def wait_until_idle(self) -> None:
        expect(self.chat.locator("#send")).to_be_visible()

    def turn(self, text: str) -> None:
        self.send(text)
        self.wait_until_idle()

    def settle(self) -> None:
        """For a check that something does not happen."""
        self.page.wait_for_timeout(1000)

    def double_click(self, button: Locator, *, between: Callable[[], None]) -> None:
        """With the page changed by the time of the second click."""
        button.click()
        between()
        self.page.mouse.down(click_count=2)
        self.page.mouse.up(click_count=2)

    def photograph_sidebar(self, path: Path) -> None:
        """With the activity bar."""
        box = self.page.locator(".part.sidebar").bounding_box()
        assert box
        self.settle()
        self.page.screenshot(path=path, clip={**box, "x": 0, "width": box["x"] + box["width"]})

    def resize_sidebar(self, width: int) -> None:
        box = self.page.locator(".part.sidebar").bounding_box()
        assert box
        self.page.mouse.move(box["x"] + box["width"], 400)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + width, 400, steps=3)
        self.page.mouse.up()
        self.page.mouse.move(800, 400)
        self.settle()

    def use_theme(self, shade: str) -> None:
        self.configure({"workbench.colorTheme": f"{shade.title()} Modern"})
        expect(self.chat.locator(f"body.vscode-{shade}")).to_be_visible()
