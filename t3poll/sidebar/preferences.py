"""The settings file under the editor's own settings, and the form that edits the file."""

from collections.abc import Mapping
from typing import Literal, TypedDict

from t3poll.agents.availability import survey
from t3poll.agents.registry import PROVIDERS
from t3poll.agents.settings import AgentSettings
from t3poll.config import Value
from t3poll.service.settings import change_settings, saved_variables
from t3poll.support.errors import T3pollError
from t3poll.support.secrets import HIDDEN

_EDITOR = "Your editor's t3poll settings"
_EDITOR_NAMES = {
    "defaultProvider": "default_provider",
    "autoApprove": "auto_accept_edits",
    "providers": "providers",
}
_LABELS = {"auto_accept_edits": "Auto-accept edits", "binary": "Binary path", "arguments": "Launch arguments"}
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
    value: str | bool
    locked: bool


class Section(TypedDict):
    title: str
    status: str
    fields: list[Field]


def in_force(editor: Mapping[str, object]) -> AgentSettings:
    return AgentSettings.load().overlaid(_given(editor), _EDITOR)


def form(editor: Mapping[str, object]) -> list[Section]:
    """The sections of the settings page. They hold no variable's value."""
    catalogue, saved = AgentSettings.catalogue(), AgentSettings.load().by_key()
    from_editor = AgentSettings.parsed(_given(editor), _EDITOR).by_key(only_given=True)

    def field(key: str) -> Field:
        name, setting = key.rpartition(".")[2], catalogue[key]
        kind, override = type(setting.default), from_editor.get(key)
        # The editor's variables are added to the file's. Any other setting of the editor's replaces it.
        is_locked = kind is not dict and override is not None
        about = setting.about + _HINTS.get(kind, "")
        if is_locked:
            about = "Set in your editor's settings, which come first."
        elif override and isinstance(override, dict):
            about += f" Your editor's settings add {', '.join(override)}."
        return {
            "key": key,
            "label": _LABELS.get(name, name.replace("_", " ").capitalize()),
            "about": about,
            "control": "switch" if kind is bool else "line" if kind in (str, int) else "lines",
            "choices": ["", *PROVIDERS] if key == "default_provider" else None,
            "value": _written((from_editor if is_locked else saved)[key]),
            "locked": is_locked,
        }

    general: Section = {
        "title": "General",
        "status": "",
        "fields": [field(key) for key in catalogue if "." not in key],
    }
    providers: list[Section] = [
        {
            "title": found.title,
            "status": found.program or {"missing": "Not found", "disabled": "Turned off"}[found.state],
            "fields": [field(key) for key in catalogue if key.startswith(f"providers.{found.provider}.")],
        }
        for found in survey(in_force(editor))
    ]
    return [general, *providers]


def save(key: str, typed: str | bool) -> str | bool:
    """Store what was typed into a field of the form. Returns what the field now shows."""
    default = AgentSettings.known(key).default
    value: Value = typed
    if isinstance(typed, str) and type(default) is int:
        value = int(typed) if typed.strip().isdecimal() else typed or default
    elif isinstance(typed, str) and not isinstance(default, str):
        value = [line.strip() for line in typed.splitlines() if line.strip()]
        if isinstance(default, dict):
            value = _variables(value, saved_variables(key))
    return _written(change_settings({key: None if value == default else value}).by_key()[key])


def _given(editor: Mapping[str, object]) -> dict[str, object]:
    return {key: editor[name] for name, key in _EDITOR_NAMES.items() if editor.get(name) not in (None, "")}


def _variables(lines: list[str], saved: Mapping[str, str]) -> dict[str, str]:
    variables = {}
    for number, line in enumerate(lines, 1):
        name, equals, value = (part.strip() for part in line.partition("="))
        if not equals or (value == HIDDEN and name not in saved):
            raise T3pollError(f"Not saved: write line {number} as NAME=value.")
        if HIDDEN in value and value != HIDDEN:
            raise T3pollError(f"Not saved: on line {number}, replace all of {HIDDEN} with the new value.")
        variables[name] = saved[name] if value == HIDDEN else value
    return variables


def _written(value: Value) -> str | bool:
    if isinstance(value, dict):
        return "\n".join(f"{name}={HIDDEN}" for name in value)
    if isinstance(value, list):
        return "\n".join(value)
    return value if isinstance(value, bool) else str(value)
