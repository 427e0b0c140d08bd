"""A Cursor Agent chat. All that is known of it is that it exists."""

from t3poll.agents import traces
from t3poll.agents.session import Session
from t3poll.support.environment import path_variable


class CursorSession(Session):
    shell_variable = "CURSOR_CONVERSATION_ID"  # A subagent gets its own, so it identifies nobody.
    where_to_look = "Check the id."

    def exists(self) -> bool:
        # Asked to resume an unknown id, Cursor starts an empty chat and says nothing.
        environ = self.launch.environment
        home = path_variable("CURSOR_CONFIG_DIR", environ) or traces.user_home(environ) / ".cursor"
        return any(home.glob(f"chats/*/{self.id}"))

    def notes(self, *, is_caller: bool) -> list[str]:
        return ["t3poll's support for Cursor Agent is unverified.", *super().notes(is_caller=is_caller)]


SESSION = CursorSession
