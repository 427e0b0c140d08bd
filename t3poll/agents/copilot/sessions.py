"""A Copilot CLI session. Only a file of its own shows that one is open."""

import re

from t3poll.agents import state_files, traces
from t3poll.agents.acp.sessions import AcpSession
from t3poll.agents.session import Presence
from t3poll.support import clock
from t3poll.support.environment import path_variable


class CopilotSession(AcpSession):
    def notes(self, *, is_caller: bool) -> list[str]:
        return [
            "Wakes wait while a window of Copilot CLI has this session, once it has run a turn there. "
            "Otherwise a wake resumes it in the background."
        ]

    def _presence(self) -> Presence | None:
        environ = self.launch.environment
        home = path_variable("COPILOT_HOME", environ) or traces.user_home(environ) / ".copilot"
        for age, path in state_files.by_age(home / "session-state" / self.id):
            if (held := re.fullmatch(r"inuse\.(\d+)\.lock", path.name)) and traces.runs(
                int(held[1]), since=clock.now() - age
            ):
                return Presence(pid=int(held[1]), wait="Copilot CLI has the session open.")
        return None


SESSION = CopilotSession
