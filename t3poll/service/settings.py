"""`config`: showing and changing the settings file."""

from collections.abc import Mapping

from t3poll import config
from t3poll.agents.settings import AgentSettings, ProviderSettings
from t3poll.edits.documents import Original, SettingsFile
from t3poll.service.options import default_choices
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.locks import locked
from t3poll.support.secrets import HIDDEN


class SettingName:
    """A setting, or one variable within it, as a person names it."""

    def __init__(self, typed: str) -> None:
        key, dot, self._variable = typed.strip().partition(".environment.")
        self.key = f"{key}.environment" if dot else key
        setting = AgentSettings.known(self.key)
        self.default = "" if self._variable else setting.default

    def get(self) -> config.Value:
        """Only a variable that is named shows its value."""
        if not self._variable:
            return shown_settings().by_key()[self.key]
        if self._variable not in (variables := saved_variables(self.key)):
            raise T3pollError(f"{self.key} has no {self._variable}.")
        return variables[self._variable]

    def change(self, value: object) -> config.Value:
        """None unsets it. Returns the whole setting as it is now shown."""
        if self._variable:
            variables = {**saved_variables(self.key), self._variable: value}
            value = {name: text for name, text in variables.items() if text is not None} or None
        return _masked(change_settings({self.key: value}).by_key()[self.key])


def reference() -> dict[str, str]:
    """What each setting is for. Those that every provider has are listed once."""
    about = {}
    for key, setting in AgentSettings.catalogue().items():
        name = key.rpartition(".")[2]
        about[f"providers.NAME.{name}" if name in ProviderSettings.model_fields else key] = setting.about
    return about


def shown_settings() -> AgentSettings:
    """With the values of variables hidden."""
    masked = {key: _masked(value) for key, value in AgentSettings.load().by_key().items()}
    return AgentSettings.parsed(masked, str(config.path()))


def saved_variables(key: str) -> dict[str, str]:
    variables = AgentSettings.load().by_key()[key]
    assert isinstance(variables, dict)
    return variables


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
    if value is None:
        return None
    settings = AgentSettings.parsed({key: value}, "Not saved")
    default_choices(settings, "Not saved")
    return settings.by_key()[key]


def _masked(value: config.Value) -> config.Value:
    return dict.fromkeys(value, HIDDEN) if isinstance(value, dict) else value
