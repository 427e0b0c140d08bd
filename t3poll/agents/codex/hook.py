"""The hook in Codex's hooks.json, and the trust without which Codex skips it in silence.

Trust is a hash in config.toml, under a key made of the file's path and the hook's place in it.
"""

import json
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from t3poll.agents.availability import prepare
from t3poll.agents.codex.protocol import HELLO
from t3poll.agents.hooks import Hook, Place, Programs
from t3poll.agents.rpc import Call, Enquiry
from t3poll.agents.settings import AgentSettings
from t3poll.edits.documents import Plan, SettingsFile
from t3poll.support.errors import T3pollError
from t3poll.support.system import system

_EVENT, _EVENT_IN_KEYS = "PostToolUse", "post_tool_use"
_FILE = "hooks.json"
_STATE = ("hooks", "state")
_TRUSTS = (
    "Codex skips a hook until you trust it. Applying this plan does that for t3poll's hook alone, which then "
    "runs outside the sandbox after each command. --no-auto-watch leaves it out."
)


class CodexHook(Hook):
    def __init__(
        self, plan: Plan, home: Path, arguments: Sequence[str], known: Programs, shadow: str | None
    ) -> None:
        """A `shadow` home has links to the files in `home`, and Codex knows a hook by the link's path."""
        super().__init__(plan.open(SettingsFile, home / _FILE), arguments, known)
        self._plan, self._config = plan, plan.open(SettingsFile, home / "config.toml")
        self._homes = [each.expanduser().resolve() for each in (home, Path(shadow or home))]

    def add(self, program: Sequence[str]) -> None:
        before = self._document.after
        place = self._write(_EVENT, {"command": system.shell_line([*program, *self._arguments])})
        is_new = self._document.after != before
        wanted = _hash(self._groups(_EVENT)[place.group], place)
        trusted = {key: self._config.get((*_STATE, key, "trusted_hash"), str) for key in self._states()}
        for key in (_key(str(home / _FILE), place) for home in self._homes):
            # Another hash for a hook that has not changed or moved was granted in Codex, which knows best.
            if trusted.get(key) != wanted and (is_new or not trusted.get(key) or wanted in trusted.values()):
                self._config.set((*_STATE, key, "trusted_hash"), wanted, "Trust t3poll's hook.")
                self._plan.note(_TRUSTS)

    def remove(self) -> None:
        if not (ours := self._place(_EVENT)):
            return
        with_group = self._take_out(_EVENT, ours)
        before, after = self._states(), {}
        for key, state in before.items():
            found = re.fullmatch(rf"(.*):{_EVENT_IN_KEYS}:(\d+):(\d+)", key)
            if not (found and self._is_our_file(Path(found[1]))):
                after[key] = state
            elif (place := Place(int(found[2]), int(found[3]))) != ours:
                after[_key(found[1], _moved_up(place, ours, with_group))] = state
        if after:
            self._config.set(_STATE, after, "Withdraw the trust in t3poll's hook. Yours keep theirs.")
        elif before:
            self._config.remove(_STATE, "Withdraw the trust in t3poll's hook.")

    def obstacle(self) -> T3pollError | None:
        try:
            launch = prepare("codex", AgentSettings.load().without_account("codex"))
        except T3pollError:
            return None  # There is no Codex to ask.
        home = self._homes[-1]
        launch = replace(launch, environment={**launch.environment, "CODEX_HOME": str(home)})
        with closing(Enquiry(launch, ["app-server"], home)) as server:
            server.call(HELLO)
            listed = server.call(Call("hooks/list", {"cwds": [str(home)]})).get("data", [])
        ours = next((hook for each in listed for hook in each["hooks"] if self._is_ours(hook)), None)
        if ours is None:
            mend = f"Check `features.hooks`, and that {home / _FILE} is there."
            return T3pollError("Codex does not load the hook.", mend)
        if ours.get("trustStatus") not in ("trusted", "managed"):
            return T3pollError(
                "Codex does not trust the hook, and skips it.", "Trust it under /hooks in Codex."
            )
        if not ours.get("enabled"):
            return T3pollError("The hook is turned off in Codex.", "Turn it on under /hooks there.")
        return None

    def _is_our_file(self, path: Path) -> bool:
        return path.name == _FILE and (path.parent in self._homes or path.resolve() == self._document.target)

    def _states(self) -> dict[str, Any]:
        return dict(self._config.get(_STATE, dict) or {})


def _key(file: str, place: Place) -> str:
    return f"{file}:{_EVENT_IN_KEYS}:{place.group}:{place.handler}"


def _moved_up(place: Place, gone: Place, with_group: bool) -> Place:
    if with_group:
        return Place(place.group - (place.group > gone.group), place.handler)
    return Place(place.group, place.handler - (place.group == gone.group and place.handler > gone.handler))


def _hash(group: dict[str, Any], place: Place) -> str:
    """As Codex makes it."""
    handler = {"async": False, **group["hooks"][place.handler]}
    identity = {**group, "event_name": _EVENT_IN_KEYS, "hooks": [handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"
