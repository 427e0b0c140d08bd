"""One provider in T3's settings."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from t3poll.agents import t3_arguments
from t3poll.agents.hooks import Hook, Programs
from t3poll.agents.registration import NAME, McpServer, ServerEntry
from t3poll.edits.documents import Keys, Plan, SettingsFile
from t3poll.support.errors import T3pollError
from t3poll.support.processes import find_program
from t3poll.support.system import system
from t3poll.support.text import one_line


@dataclass(frozen=True, kw_only=True)
class T3Host:
    """The T3 that is being set up, running or not."""

    home: Path
    is_running: bool
    protocol: int
    environ: Mapping[str, str] = field(repr=False)  # Our own stands in for that of a T3 that is off.

    @property
    def settings_path(self) -> Path:
        return self.home / "userdata" / "settings.json"


class T3Provider(ABC):
    provider: ClassVar[str]  # Our name for it, which is also its program's.
    driver: ClassVar[str]  # T3's name for it.
    place: ClassVar[int]  # In T3's own list.

    def __init__(self, host: T3Host, id: str) -> None:
        self.host = host
        self.id = id
        self.chosen_home: Path | None = None  # The CLI's own home, if the user has named it.
        self.keep_global = False  # Whether an entry that all of the CLI's sessions load stays on.
        self.has_siblings = False  # Whether several of its kind are enabled.
        self.title = f"T3's provider {one_line(id, 64)}"
        self.options = f"--provider {one_line(id, 64)}"
        # The TypeScript installer's name, so that its entry is taken over where it stands.
        self.name = f"{NAME}_" + hashlib.sha256(os.fsencode(f"{host.home}\n{id}")).hexdigest()[:12]
        self._instance: Keys = ("providerInstances", id)
        self._older: Keys = ("providers", id)

    @abstractmethod
    def entry(self, plan: Plan) -> ServerEntry | None: ...

    @abstractmethod
    def add(self, plan: Plan, server: McpServer) -> None: ...

    @abstractmethod
    def remove(self, plan: Plan) -> None: ...

    def hook(self, plan: Plan, known: Programs) -> Hook | None:
        """It stands in the CLI's own file, and does nothing outside this T3's turns."""
        try:
            home = self._home(plan)
        except T3pollError as error:
            plan.note(f"Left out the hook. {error}")
            return None
        return self._hook(plan, home, ["hook", self.provider, "--t3", str(self.host.home), self.id], known)

    @abstractmethod
    def _hook(self, plan: Plan, home: Path, arguments: Sequence[str], known: Programs) -> Hook: ...

    @abstractmethod
    def _home(self, plan: Plan) -> Path:
        """The CLI's own."""

    def is_enabled(self, plan: Plan) -> bool:
        switches = ((*self._instance, "enabled"), (*self._block(plan), "enabled"))
        return all(self._settings(plan).get(keys, bool) is not False for keys in switches)

    def is_installed(self, plan: Plan) -> bool:
        # The desktop app takes its PATH from a login shell after it has started.
        folders = os.pathsep.join(environ.get("PATH", "") for environ in (self.host.environ, os.environ))
        return bool(find_program(self._setting(plan, "binaryPath") or self.provider, {"PATH": folders}))

    def configuration(self, plan: Plan) -> str:
        """T3 restarts the provider when this changes."""
        return repr([self._settings(plan).get(keys, dict) for keys in (self._instance, self._block(plan))])

    def _variables(self, server: McpServer) -> dict[str, str]:
        # The blanks keep a variable in T3's own environment from sending every wake elsewhere.
        blanks = dict.fromkeys(("T3POLL_URL", "T3POLL_THREAD_ID"), "")
        return blanks | {
            "T3POLL_BASE_DIR": str(self.host.home),
            "T3POLL_TOKEN_FILE": str(server.token_file or ""),
        }

    def _settings(self, plan: Plan) -> SettingsFile:
        return plan.open(SettingsFile, self.host.settings_path)

    def _block(self, plan: Plan) -> Keys:
        """An instance replaces the older block of the same name."""
        return (*self._instance, "config") if self._settings(plan).get(self._instance, dict) else self._older

    def _setting(self, plan: Plan, name: str) -> str:
        return (self._settings(plan).get((*self._block(plan), name), str) or "").strip()

    def _set(self, plan: Plan, name: str, value: str, change: str) -> None:
        settings = self._settings(plan)
        if self.host.protocol > 1 and self._block(plan) == self._older:
            settings.set(self._instance, self._as_instance(plan), f"List {self.id} under providerInstances.")
        if value != self._setting(plan, name):
            settings.set((*self._block(plan), name), value, change)

    def _as_instance(self, plan: Plan) -> dict[str, Any]:
        older = self._settings(plan).get(self._older, dict)
        return {"driver": self.driver} | ({"config": older} if older else {})

    def _arguments(self, plan: Plan) -> str:
        text = self._setting(plan, "launchArgs")
        if t3_arguments.is_unfinished(text):
            raise self._bad_arguments("have an open quote, a last backslash or a bare `--`")
        return text

    def _bad_arguments(self, fault: str) -> T3pollError:
        return T3pollError(f"The launch arguments of {self.title} {fault}.", "Mend them in T3's settings.")

    def _append(self, plan: Plan, arguments: str, added: list[str]) -> None:
        shown = t3_arguments.with_added("", added)
        text = t3_arguments.with_added(arguments, added)
        self._set(plan, "launchArgs", text, f"Add `{shown}` to the launch arguments of {self.id}.")

    def _strip_arguments(self, plan: Plan, strip: Callable[[str], str]) -> None:
        settings = self._settings(plan)
        change = f"Take t3poll out of the launch arguments of {self.id}."
        before = self.configuration(plan)
        for block in ((*self._instance, "config"), self._older):
            keys = (*block, "launchArgs")
            text = settings.get(keys, str) or ""
            if (rest := strip(text)) != text:
                if rest:
                    settings.set(keys, rest, change)
                else:
                    settings.remove(keys, change)
        is_copy = self.id == self.driver and settings.get(self._instance, dict) == self._as_instance(plan)
        if is_copy and self.host.protocol > 1 and self.configuration(plan) != before:
            settings.remove(self._instance, f"Leave {self.id} to T3's defaults again.")

    def _own_variable(self, plan: Plan, name: str) -> str | None:
        """What the provider sets over T3's environment."""
        for variable in reversed(self._settings(plan).get((*self._instance, "environment"), list) or []):
            if isinstance(variable, dict) and variable.get("name") == name:
                if variable.get("sensitive") or variable.get("valueRedacted"):
                    raise T3pollError(
                        f"{self.title} marks {name} as sensitive, so setup cannot read it.",
                        "Unmark it in T3.",
                    )
                return str(variable.get("value") or "").strip()
        return None

    def _variable(self, plan: Plan, name: str) -> str:
        own = self._own_variable(plan, name)
        return self.host.environ.get(name, "").strip() if own is None else own

    def _as_t3_finds(self, named: str, mend: str) -> Path:
        home, theirs = Path(named), Path(self.host.environ.get(system.HOME_VARIABLE) or Path.home())
        if home.parts[:1] == ("~",) and theirs.resolve() == Path.home().resolve():
            return home.expanduser()
        if not home.is_absolute():
            raise T3pollError(
                f"Cannot tell where the {self.provider.capitalize()} home of {self.title} is: its path is "
                "relative, or T3 runs with another user folder.",
                mend,
            )
        return home
