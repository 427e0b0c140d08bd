"""The settings file under the editor's own settings, and the form that edits the file."""

from collections.abc import Mapping
from typing import Any

from t3poll import config
from t3poll.agents.launch import survey
from t3poll.config import PROVIDERS, SETTINGS, Config
from t3poll.support.errors import T3pollError

_HIDDEN = "[hidden]"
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


def in_force(editor: Mapping[str, Any]) -> Config:
    return _under(editor, config.load())


def form(editor: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The sections of the settings page. They hold no variable's value."""
    settings, saved = in_force(editor), config.load()
    unset: dict[str, Any] = {
        key: {} if isinstance(setting.default, dict) else None for key, setting in SETTINGS.items()
    }
    from_editor = _under(editor, Config(unset)).values

    def field(key: str) -> dict[str, Any]:
        name, setting = key.rpartition(".")[2], SETTINGS[key]
        kind, override = type(setting.default), from_editor[key]
        # The editor's variables are added to the file's. Any other setting of the editor's replaces it.
        is_locked = kind is not dict and override is not None
        about = setting.about + _HINTS.get(kind, "")
        if is_locked:
            about = "Set in your editor's settings, which come first."
        elif override:
            about += f" Your editor's settings add {', '.join(override)}."
        return {
            "key": key,
            "label": _LABELS.get(name, name.replace("_", " ").capitalize()),
            "about": about,
            "control": {bool: "switch", str: "line"}.get(kind, "lines"),
            "choices": ["", *PROVIDERS] if key == "default_provider" else None,
            "value": _written((settings if is_locked else saved).values[key]),
            "locked": is_locked,
        }

    general = {"title": "General", "status": "", "fields": [field(key) for key in SETTINGS if "." not in key]}
    return [general] + [
        {
            "title": found.title,
            "status": found.program or {"missing": "Not found", "disabled": "Turned off"}[found.state],
            "fields": [field(key) for key in SETTINGS if key.startswith(f"providers.{found.provider}.")],
        }
        for found in survey(settings)
    ]


def save(key: str, typed: str | bool) -> str | bool:
    """Store what was typed into a field of the form. Returns what the field now shows."""
    default = config.known(key).default
    value: Any = typed
    if isinstance(typed, str) and not isinstance(default, str):
        value = [line.strip() for line in typed.splitlines() if line.strip()]
        if isinstance(default, dict):
            value = _variables(value, config.load().values[key])
    return _written(config.update({key: None if value == default else value}).values[key])


def _under(editor: Mapping[str, Any], settings: Config) -> Config:
    given = {key: editor[name] for name, key in _EDITOR_NAMES.items() if editor.get(name) not in (None, "")}
    return settings.overlaid(given, "Your editor's t3poll settings")


def _variables(lines: list[str], saved: Mapping[str, str]) -> dict[str, str]:
    variables = {}
    for number, line in enumerate(lines, 1):
        name, equals, value = (part.strip() for part in line.partition("="))
        if not equals or (value == _HIDDEN and name not in saved):
            raise T3pollError(f"Not saved: write line {number} as NAME=value.")
        if _HIDDEN in value and value != _HIDDEN:
            raise T3pollError(f"Not saved: on line {number}, replace all of {_HIDDEN} with the new value.")
        variables[name] = saved[name] if value == _HIDDEN else value
    return variables


def _written(value: Any) -> str | bool:
    if isinstance(value, dict):
        return "\n".join(f"{name}={_HIDDEN}" for name in value)
    return value if isinstance(value, str | bool) else "\n".join(value)
