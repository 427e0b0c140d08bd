"""The chat's prompt and its commands."""

import signal
import sys
from contextlib import closing, suppress

from rich.console import Console
from rich.text import Text

from t3poll.agents import availability
from t3poll.agents.events import Done
from t3poll.agents.settings import AgentSettings
from t3poll.cli.chat_view import TurnDisplay
from t3poll.service.chat import Conversation
from t3poll.support.errors import T3pollError
from t3poll.support.text import printable

_HELP = "/new [PROVIDER] starts another session. Ctrl-C stops a turn. /exit or Ctrl-D leaves."


class TerminalChat:
    def __init__(self, conversation: Conversation, settings: AgentSettings, *, debug: bool) -> None:
        self._conversation = conversation
        self._settings = settings
        self._debug = debug
        self._console = Console()

    def run(self, first: str) -> None:
        if sys.platform != "win32":
            with suppress(ImportError):
                import readline

                # Otherwise each line of a paste would be a turn of its own.
                readline.parse_and_bind("set enable-bracketed-paste on")
        self._introduce()
        if first.strip():
            self._say(f"\n> {first}", "")
            self.turn(first)
        with suppress(EOFError, KeyboardInterrupt):
            while self._take(input("\n> ").strip()):
                pass
        self._console.print()
        self._say_how_to_resume()

    def turn(self, prompt: str) -> bool:
        """Whether it ended well."""
        usual = signal.signal(signal.SIGINT, lambda *_: self._conversation.cancel())
        try:
            with TurnDisplay(self._console) as view:
                stream = self._conversation.ask(
                    prompt,
                    accept_edits=self._settings.auto_accept_edits,
                    on_debug=view.debug if self._debug else lambda *_: None,
                )
                with closing(stream):
                    for event in stream:
                        view.show(event)
        finally:
            signal.signal(signal.SIGINT, usual)
        return isinstance(event, Done)

    def _take(self, line: str) -> bool:
        match line.split():
            case ["/exit" | "/quit"]:
                return False
            case ["/help"]:
                self._say(_HELP)
            case ["/new"]:
                self._start_again(self._conversation.launch.provider)
            case ["/new", provider]:
                self._start_again(provider.lower())
            case [_, *_]:
                self.turn(line)
        return True

    def _start_again(self, provider: str) -> None:
        try:
            prepared = availability.prepare(provider, self._settings)
        except T3pollError as error:
            self._say(str(error), "red")
            return
        self._say_how_to_resume()
        self._conversation = Conversation(prepared, self._conversation.folder)
        self._console.print()
        self._introduce()

    def _introduce(self) -> None:
        current = self._conversation.launch
        accepted = self._settings.auto_accept_edits
        edits = f"auto-accept edits is {'on' if accepted else 'off'}"
        if current.chat_mode(accepted) is None:
            edits = "permissions as in your arguments"
        self._say(f"{current.adapter.title} in {self._conversation.folder} · {edits}", "bold")
        providers = [
            Text(found.provider, "green")
            if found.program
            else Text(f"{found.provider} ({found.state})", "dim")
            for found in availability.survey(self._settings)
        ]
        self._console.print(Text(" · ").join(providers))
        self._say(_HELP)

    def _say_how_to_resume(self) -> None:
        if session := self._conversation.session:
            self._say(f"To go on: t3poll chat --resume {self._conversation.launch.provider}:{session}")

    def _say(self, text: str, style: str = "dim") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)
