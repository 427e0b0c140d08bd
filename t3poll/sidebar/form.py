"""The settings page, which edits the settings file. Its fields come from the settings' own model."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

from t3poll import config
from t3poll.agents.availability import survey
from t3poll.agents.registry import PROVIDERS, adapter_for
from t3poll.agents.settings import AgentSettings
from t3poll.config import Setting, Value
from t3poll.service.settings import change_settings, saved_variables
from t3poll.sidebar import preferences, typed
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError, explained
from t3poll.support.files import write_private

Typed = str | bool

_TITLES = {"": "General", "github": "GitHub", "watch": "New watches"}
_LABELS = {
    "auto_accept_edits": "Auto-accept edits",
    "binary": "Binary path",
    "arguments": "Launch arguments",
    "hosts": "Enterprise hosts",
    "notify_desktop": "Notify on the desktop",
    "for": "Watch for",
    "unattended": "Unattended wakes",
}
_COMMAND_LINE = re.compile(r".*(\.arguments|_command)")
_HINTS: dict[type, str] = {
    list: " One a line.",
    dict: " One NAME=value a line. Saved values are not shown again.",
}


class Field(TypedDict):
    key: str
    label: str
    about: str
    control: Literal["switch", "line", "lines"]
    choices: list[str] | None
    value: Typed
    locked: bool


class Section(TypedDict):
    title: str
    status: str
    fields: list[Field]


class SettingsPage:
    """What is typed is saved when its field is left, or else when the page goes."""

    def __init__(self, send: Callable[[Mapping[str, object]], None]) -> None:
        self._send = send
        self._unsaved: dict[str, Typed] = {}

    def show(self, editor: Mapping[str, object], *, is_new: bool = False) -> None:
        sections, refused, problem = [], {}, None
        try:
            with explained():
                sections = _sections(editor)
                refused = _take_refused() if is_new else {}
        except T3pollError as error:
            problem = str(error)
        form = {"path": str(config.path()), "sections": sections, "refused": refused, "problem": problem}
        self._send({"type": "settings", **form})

    def note_typing(self, key: str, text: Typed) -> None:
        self._unsaved[key] = text

    def save(self, key: str, text: Typed) -> bool:
        self._unsaved[key] = text
        try:
            with explained():
                self._send({"type": "saved", "key": key, "value": _save(key, text)})
        except T3pollError as error:
            self._send({"type": "saved", "key": key, "error": str(error)})
            return False
        del self._unsaved[key]
        return True

    def close(self) -> None:
        """What cannot be saved is in its field again when the page next opens."""
        refused = {key: text for key, text in list(self._unsaved.items()) if not self.save(key, text)}
        self._unsaved.clear()
        if refused:
            self._send({"type": "alert", "text": f"Not saved: {', '.join(refused)}.", "about": "settings"})
            write_private(_refused_path(), json.dumps(refused))


def _sections(editor: Mapping[str, object]) -> list[Section]:
    """They hold no variable's value."""
    saved, from_editor = AgentSettings.load().by_key(), preferences.set_in_editor(editor)
    tables: dict[str, Section] = {}
    headings = {
        f"providers.{found.provider}": (
            found.title,
            found.program or {"missing": "Not found", "disabled": "Turned off"}[found.state],
        )
        for found in survey(preferences.in_force(editor))
    }
    for key, setting in AgentSettings.catalogue().items():
        table = key.rpartition(".")[0]
        title, status = headings.get(table) or (_TITLES.get(table, table.capitalize()), "")
        section = tables.setdefault(table, {"title": title, "status": status, "fields": []})
        section["fields"].append(_field(key, setting, saved[key], from_editor.get(key)))
    return [tables[table] for table in sorted(tables, key=lambda table: table in headings)]


def _field(key: str, setting: Setting, saved: Value, override: Value | None) -> Field:
    name, kind = key.rpartition(".")[2], type(setting.default)
    about = setting.about + (
        " Write it as in a shell." if _COMMAND_LINE.fullmatch(key) else _HINTS.get(kind, "")
    )
    # The editor's variables are added to the file's. Any other setting of the editor's replaces it.
    replacement = None if isinstance(override, dict) else override
    if replacement is not None:
        about = "Set in your editor's settings, which come first."
    elif override and isinstance(override, dict):
        about += f" Your editor's settings add {', '.join(override)}."
    return {
        "key": key,
        "label": _LABELS.get(name, name.replace("_", " ").capitalize()),
        "about": about,
        "control": "switch" if kind is bool else "lines" if kind in (list, dict) else "line",
        "choices": ["", *PROVIDERS] if key == "default_provider" else None,
        "value": _written(key, saved if replacement is None else replacement),
        "locked": replacement is not None,
    }


def _save(key: str, text: Typed) -> Typed:
    """Store what was typed into a field. Returns what the field now shows."""
    default = AgentSettings.known(key).default
    value = _value(key, text, default) if isinstance(text, str) else text
    try:
        if key.endswith(".arguments") and isinstance(value, list):
            adapter_for(key.split(".")[1]).check_arguments(value)
        return _written(key, change_settings({key: None if value == default else value}).by_key()[key])
    except T3pollError as error:
        if key not in error.cause:
            raise T3pollError(f"Not saved: {error.cause}", "" if key in error.mend else error.mend) from error
        raise T3pollError(_for_a_field(error.cause, key), error.mend) from error


def _value(key: str, text: str, default: Value) -> Value:
    """What does not fit stays text, for the setting's own check to explain."""
    if isinstance(default, dict):
        return typed.variables_in(text, saved_variables(key))
    if _COMMAND_LINE.fullmatch(key):
        return typed.arguments_in(text)
    if isinstance(default, list):
        with suppress(T3pollError):  # Only where an item cannot hold a comma or a space do those divide.
            AgentSettings.parsed({key: ["one, two"]}, "")
            return typed.lines_in(text)
        return re.findall(r"""[^\s,;"'\[\]]+""", text)
    text = text.strip()
    if text[:1] in ("'", '"') and text.endswith(text[0]):  # As a file manager copies a path.
        text = text[1:-1]
    return int(text) if type(default) is int and text.isdecimal() else text or default


def _for_a_field(cause: str, key: str) -> str:
    """The settings' errors name the key, and speak of TOML."""
    cause = cause.replace(f"{key}: ", "").replace(key, "it")
    cause = re.sub(r'\[".*"\]', lambda example: " ".join(json.loads(example[0])), cause)
    return re.sub(r", without quotes| \(put a path.*\)", "", cause)


def _written(key: str, value: Value) -> Typed:
    if isinstance(value, dict):
        return typed.variables_written(value)
    if isinstance(value, list):
        return typed.arguments_written(value) if _COMMAND_LINE.fullmatch(key) else "\n".join(value)
    return value if isinstance(value, bool) else str(value)


def _take_refused() -> dict[str, Typed]:
    with suppress(FileNotFoundError, ValueError):
        refused: dict[str, Typed] = json.loads(_refused_path().read_bytes())
        _refused_path().unlink()
        return refused
    return {}


def _refused_path() -> Path:
    return state_home() / "sidebar" / "refused-settings.json"
