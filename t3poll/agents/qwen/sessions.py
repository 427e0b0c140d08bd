"""A Qwen Code session. Only a file of its own shows that one is open."""

from t3poll.agents import traces
from t3poll.agents.acp.sessions import AcpSession
from t3poll.agents.session import Presence
from t3poll.support.environment import path_variable


class QwenSession(AcpSession):
    def notes(self, *, is_caller: bool) -> list[str]:
        return ["Wakes wait while this session is open in Qwen Code, since t3poll has no way into it."]

    def _presence(self) -> Presence | None:
        environ = self.launch.environment
        home = path_variable("QWEN_HOME", environ) or traces.user_home(environ) / ".qwen"
        for entry in traces.registered_processes(home / "sessions", "ipcPath"):
            if entry.get("sessionId") == self.id:
                return Presence(pid=entry["pid"], wait="Qwen Code has the session open.")
        return None


SESSION = QwenSession
