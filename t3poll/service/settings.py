"""Changing the settings file."""

from collections.abc import Mapping

from t3poll import config
from t3poll.agents.settings import AgentSettings
from t3poll.edits.documents import Original, SettingsFile
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.locks import locked


def change_settings(changes: Mapping[str, object]) -> AgentSettings:
    """Set each dotted key, or remove it for None. Comments, order and line ends stay as they are."""
    checked = {key: _checked(key, value) for key, value in changes.items()}
    with locked(state_home() / "config.lock", patience=30) as held:
        if not held:
            raise T3pollError("Another t3poll is changing the settings.", "Try again.")
        path, text = config.path(), config.saved_text()
        config.syntax(text)  # A wrong value is no obstacle: this change may be its mend.
        file = SettingsFile(path, Original(target=path.resolve(), text=text))
        for key, value in checked.items():
            file.set(tuple(key.split(".")), value)
        settings = AgentSettings.parsed(config.syntax(file.text), str(path))
        given = settings.by_key(only_given=True)
        # A key that is quoted whole, dots and all, is another key to the editor and the same to the reader.
        if any(given.get(key) != value for key, value in checked.items()):
            raise T3pollError(f"{path} is laid out in a way that t3poll cannot rewrite.", "Edit it yourself.")
        write_private(file.target, file.text)
    return settings


def _checked(key: str, value: object) -> config.Value | None:
    AgentSettings.known(key)
    return None if value is None else AgentSettings.parsed({key: value}, "Not saved").by_key()[key]
