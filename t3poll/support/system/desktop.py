"""A notification on the user's desktop, through the program that each platform has for that."""

import os
import sys
from html import escape
from pathlib import Path
from typing import NamedTuple

from t3poll.support.processes import find_program

# By which a program finds a Linux desktop. They are no secrets, and no other work depends on them.
VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")

_ON_MACOS = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)
# Windows shows a toast only for a program that it knows, so it goes in PowerShell's name.
_ON_WINDOWS = r"""
$m = [Windows.UI.Notifications.ToastNotificationManager,Windows.UI.Notifications,ContentType=WindowsRuntime]
$toast = $m::GetTemplateContent('ToastText02')
$lines = $toast.GetElementsByTagName('text')
$lines.Item(0).InnerText = $env:T3POLL_TITLE
$lines.Item(1).InnerText = $env:T3POLL_BODY
$sender = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$m::CreateToastNotifier($sender).Show([Windows.UI.Notifications.ToastNotification]::new($toast))
"""


class Notifier(NamedTuple):
    command: list[str]
    variables: dict[str, str]


def notifier(title: str, body: str) -> Notifier | None:
    """None where there is no desktop. The two texts are never part of a script."""
    variables: dict[str, str] = {}
    if sys.platform == "darwin":
        name, arguments = (
            "osascript",
            [*(word for line in _ON_MACOS for word in ("-e", line)), "--", title, body],
        )
    elif sys.platform == "win32":
        name, arguments = "powershell", ["-NoProfile", "-NonInteractive", "-Command", _ON_WINDOWS]
        variables = {"T3POLL_TITLE": title, "T3POLL_BODY": body}
    elif bus := _session_bus():
        # It reads backslashes in the body as escapes, and most desktops read the result as markup.
        plain = escape(body, quote=False).replace("\\", "\\\\")
        name, arguments = "notify-send", ["--app-name=t3poll", "--", title, plain]
        variables = {"DBUS_SESSION_BUS_ADDRESS": bus}
    else:
        return None
    program = find_program(name)
    return Notifier([program, *arguments], variables) if program else None


def _session_bus() -> str | None:
    if sys.platform == "win32":
        return None
    socket = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "bus")
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or (f"unix:path={socket}" if socket.exists() else None)
