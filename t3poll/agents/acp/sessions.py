"""A session of an ACP agent. The protocol lists sessions, but shows nothing of one without loading it."""

from contextlib import closing
from functools import cached_property
from pathlib import Path

from t3poll.agents.acp.protocol import HELLO
from t3poll.agents.adapter import Assignment
from t3poll.agents.rpc import Call, Enquiry
from t3poll.agents.session import Session
from t3poll.support.files import read_private, write_private


class AcpSession(Session):
    where_to_look = "Check the id, and run this in the session's own folder."

    @property
    def _folder_note(self) -> Path:
        return self.chat_lock.with_suffix(".folder")

    def remember_chat(self, mode: str | None, folder: Path) -> None:
        super().remember_chat(mode, folder)
        write_private(self._folder_note, str(folder))

    def exists(self) -> bool:
        return self._folder_note.exists() or self._listed is None or self.id in self._listed

    def folder(self) -> Path | None:
        # Starting the agent takes seconds, so its answer is kept.
        if not self._folder_note.exists() and (listed := (self._listed or {}).get(self.id)):
            write_private(self._folder_note, listed)
        return Path(read_private(self._folder_note)) if self._folder_note.exists() else None

    @cached_property
    def _listed(self) -> dict[str, str] | None:
        """Each session's folder. None if the agent cannot list them."""
        launch, here = self.launch, Path.cwd()
        idle = Assignment(
            prompt="",
            folder=here,
            session=None,
            mode=None,
            arguments=launch.arguments,
            environment=launch.environment,
        )
        with closing(Enquiry(launch, launch.adapter(idle).arguments(), here)) as agent:
            if "list" not in agent.call(HELLO).get("agentCapabilities", {}).get("sessionCapabilities", {}):
                return None
            return {
                each["sessionId"]: each["cwd"] for each in agent.pages(Call("session/list", {}), "sessions")
            }


SESSION = AcpSession
