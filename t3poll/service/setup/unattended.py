"""The setting that lets a resumed turn act with nobody there to approve it."""

from t3poll import config
from t3poll.agents.registration import AgentRegistration
from t3poll.edits.documents import Plan, SettingsFile
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError

_MARK = "t3poll setup --unattended"
_ALLOWS = (
    "Unattended: a turn of {title} that a wake resumes may edit its folder, run commands, commit, push and "
    "reply, as you and without asking. It does so while reading what other people wrote, such as comments "
    "and CI logs, which can try to steer it. Your own deny rules still hold. "
    "`t3poll setup {options} --no-unattended` turns it off."
)


class Unattended:
    def __init__(self, plan: Plan, provider: str, registration: AgentRegistration) -> None:
        self._plan, self._registration = plan, registration
        self._keys = ("providers", provider, "unattended")
        entry = registration.entry(plan)
        self._file = plan.open(
            SettingsFile, (entry.state_home if entry else state_home()) / config.path().name
        )

    def turn_on(self) -> None:
        if not self._registration.can_be_unattended:
            raise T3pollError(
                f"{self._registration.title} can only be allowed everything, which --unattended never does."
            )
        self._file.set(self._keys, True, f"Set {'.'.join(self._keys)} = true.", comment=_MARK)
        self._plan.note(_ALLOWS.format(title=self._registration.title, options=self._registration.options))

    def turn_off(self) -> None:
        table = self._keys[:-1]
        is_alone = list(self._file.get(table, dict) or ()) == [self._keys[-1]]
        self._file.remove(table if is_alone else self._keys, f"Turn off {'.'.join(self._keys)}.")

    def undo(self) -> None:
        if self._file.is_marked(self._keys, _MARK):
            self.turn_off()
