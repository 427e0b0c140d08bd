"""Running a command once at login, in each platform's own way. Each way takes only files, and no command."""

import plistlib
import re
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from t3poll.support.environment import path_variable


class LoginEntry(ABC):
    """What the command starts must outlive it."""

    path: Path

    @abstractmethod
    def files(self, command: Sequence[str], state_home: Path) -> dict[Path, str]:
        """`path` is among them."""

    @abstractmethod
    def program(self, text: str) -> str:
        """The one that the text at `path` starts. Raises a LookupError or ValueError if it names none."""

    def obstacle(self) -> str | None:
        return None


class SystemdUnit(LoginEntry):
    def __init__(self) -> None:
        folder = (path_variable("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
        self.path = folder / "t3poll-resume.service"

    def files(self, command: Sequence[str], state_home: Path) -> dict[Path, str]:
        unit = (
            "[Unit]\nDescription=Resume t3poll's watches\n\n"
            # systemd ends all that a unit has started as soon as the unit counts as stopped.
            "[Service]\nType=oneshot\nRemainAfterExit=yes\nStandardOutput=null\n"
            f"Environment={self._quoted(f'T3POLL_HOME={state_home}')}\n"
            f"ExecStart={' '.join(map(self._quoted, command))}\n"
        )
        wanted = self.path.with_name("default.target.d") / "t3poll-resume.conf"
        return {self.path: unit, wanted: f"[Unit]\nWants={self.path.name}\n"}

    def program(self, text: str) -> str:
        return shlex.split(re.findall(r"(?m)^ExecStart=(.*)", text)[0])[0].replace("%%", "%")

    def obstacle(self) -> str | None:
        return (
            None
            if Path("/run/systemd/system").is_dir()
            else "The login entry needs systemd, which is not running."
        )

    @staticmethod
    def _quoted(word: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%").replace("\n", r"\n") + '"'


class LaunchAgent(LoginEntry):
    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / "t3poll.resume.plist"

    def files(self, command: Sequence[str], state_home: Path) -> dict[Path, str]:
        job = {
            "Label": self.path.stem,
            "ProgramArguments": list(command),
            "EnvironmentVariables": {"T3POLL_HOME": str(state_home)},
            "RunAtLoad": True,
            "AbandonProcessGroup": True,
        }
        return {self.path: plistlib.dumps(job).decode()}

    def program(self, text: str) -> str:
        return str(plistlib.loads(text.encode())["ProgramArguments"][0])


class StartupScript(LoginEntry):
    def __init__(self) -> None:
        roaming = path_variable("APPDATA") or Path.home() / "AppData" / "Roaming"
        self.path = roaming / "Microsoft/Windows/Start Menu/Programs/Startup/t3poll-resume.cmd"

    def files(self, command: Sequence[str], state_home: Path) -> dict[Path, str]:
        words = " ".join('"{}"'.format(word.replace('"', '""')) for word in command)
        # The first line makes the others UTF-8.
        lines = ["@chcp 65001 >nul", f'@set "T3POLL_HOME={state_home}"', f"@{words} >nul", ""]
        return {self.path: "\r\n".join(lines).replace("%", "%%")}

    def program(self, text: str) -> str:
        return str(re.findall(r'(?m)^@"([^"]+)"', text)[0].replace("%%", "%"))


def login_entry() -> LoginEntry:
    kinds: dict[str, type[LoginEntry]] = {"win32": StartupScript, "darwin": LaunchAgent}
    return kinds.get(sys.platform, SystemdUnit)()
