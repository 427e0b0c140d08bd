"""The settings in force in the sidebar: the settings file, under the editor's own settings."""

import os
from collections.abc import Mapping

from t3poll.agents.availability import availability, default_provider, prepare
from t3poll.agents.launch import Launch
from t3poll.agents.settings import AgentSettings
from t3poll.config import Value
from t3poll.sidebar.workspace import with_activated_environment
from t3poll.support.errors import T3pollError

FILE_ONLY = ".unattended"
_EDITOR = "Your editor's t3poll settings"
_EDITOR_NAMES = {
    "defaultProvider": "default_provider",
    "autoApprove": "auto_accept_edits",
    "providers": "providers",
}


class BadSettings(T3pollError):
    """The page offers the settings beside it, and takes it away when they change."""


def in_force(editor: Mapping[str, object]) -> AgentSettings:
    try:
        settings = AgentSettings.load().overlaid(_given(editor), _EDITOR)
        if refused := [key for key in set_in_editor(editor) if key.endswith(FILE_ONLY)]:
            mend = "Take it out there, and use the sidebar's settings page."
            raise T3pollError(f"{_EDITOR} cannot set {refused[0]}, which wakes read from the file.", mend)
        return with_activated_environment(settings, os.environ)
    except T3pollError as error:
        raise BadSettings(error.cause, error.mend) from error


def set_in_editor(editor: Mapping[str, object]) -> dict[str, Value]:
    return AgentSettings.parsed(_given(editor), _EDITOR).by_key(only_given=True)


def launch_of(provider: str | None, settings: AgentSettings) -> Launch:
    """None is the default one."""
    mend = None
    try:
        found = availability(provider or default_provider(settings), settings)
        # Not `t3poll config`, which cannot undo what the editor's settings say.
        mend = {
            "disabled": "Turn it on in the sidebar's settings.",
            "missing": "Install it, or give its path in the sidebar's settings.",
        }.get(found.state)
        return prepare(found.provider, settings)
    except T3pollError as error:
        raise BadSettings(error.cause, mend or error.mend) from error


def _given(editor: Mapping[str, object]) -> dict[str, object]:
    return {key: editor[name] for name, key in _EDITOR_NAMES.items() if editor.get(name) not in (None, "")}
