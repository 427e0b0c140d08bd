"""The chat's prompt, its commands and its questions."""

import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress

from rich.console import Console
from rich.text import Text

from t3poll.agents import availability
from t3poll.agents.events import Approval, Done
from t3poll.agents.settings import AgentSettings
from t3poll.cli.chat_view import TurnDisplay
from t3poll.cli.chat_wakes import WakeDisplay
from t3poll.service.chat import CLEAR, Answer, Conversation
from t3poll.support.errors import T3pollError
from t3poll.support.system import system
from t3poll.support.text import printable

_HELP = (
    "/new [PROVIDER] or /clear starts another session, and /compact shortens this one. "
    "Ctrl-C stops a turn. /exit or Ctrl-D leaves."
)
_PROMPT = "\n> "
_ANSWERS = {
    **dict.fromkeys(("y", "yes"), Answer.ONCE),
    **dict.fromkeys(("a", "always"), Answer.FOR_THIS_CHAT),
    **dict.fromkeys(("n", "no", ""), Answer.NO),
}


class TerminalChat:
    def __init__(self, conversation: Conversation, settings: AgentSettings, *, debug: bool) -> None:
        self._conversation = conversation
        self._settings = settings
        self._debug = debug
        self._console = Console()
        self._typed: Callable[[], str] = str

    def run(self, first: str) -> None:
        if sys.platform != "win32":
            with suppress(ImportError):
                import readline

                # Otherwise each line of a paste would be a turn of its own.
                readline.parse_and_bind("set enable-bracketed-paste on")
                self._typed = readline.get_line_buffer
        self._introduce()
        wakes = WakeDisplay(self._console, lambda: print(_PROMPT + self._typed(), end="", flush=True))
        wakes.follow(self._conversation)
        if first.strip():
            self._say(f"{_PROMPT}{first}", "")
        with suppress(EOFError, KeyboardInterrupt), closing(wakes):
            line = first
            while self._take(line.strip()):
                wakes.follow(self._conversation)
                with wakes.shown_meanwhile():
                    line = input(_PROMPT)
        self._console.print()
        self._say_how_to_resume()

    def turn(self, prompt: str, *, attended: bool = True) -> bool:
        """Whether it ended well."""
        usual = signal.signal(signal.SIGINT, lambda *_: self._conversation.cancel())
        try:
            with TurnDisplay(self._console) as view:
                stream = self._conversation.ask(
                    prompt,
                    accept_edits=self._settings.auto_accept_edits,
                    attended=attended,
                    on_debug=view.debug if self._debug else lambda *_: None,
                )
                with closing(stream):
                    for event in stream:
                        if isinstance(event, Approval) and attended:
                            with view.asking(event):
                                self._ask_about(event)
                        view.show(event)
        finally:
            signal.signal(signal.SIGINT, usual)
        return isinstance(event, Done)

    def _ask_about(self, approval: Approval) -> None:
        same = "edits to the same files" if approval.scope[0] == "files" else "exactly this"
        question = f"Allow? [y] once, [a] {same} for the rest of this chat, [N] no: "
        during_turn = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            _drop_typing_ahead()
            while (answer := _ANSWERS.get(input(question).strip().lower())) is None:
                pass
            self._conversation.answer(approval, answer)
        except (EOFError, KeyboardInterrupt):
            self._console.print()
            self._conversation.cancel()
        finally:
            signal.signal(signal.SIGINT, during_turn)

    def _take(self, line: str) -> bool:
        provider = self._conversation.launch.provider
        match line.split():
            case ["/exit" | "/quit"]:
                return False
            case ["/help"]:
                self._say(_HELP)
            case [command] if command in ("/new", CLEAR):
                self._start_again(provider)
            case ["/new", other]:
                self._start_again(other.lower())
            case [_, *_] if not self.turn(line) and self._conversation.is_gone:
                if input("Send this message to a new chat? [Y/n]: ").strip().lower() in ("", "y", "yes"):
                    self._conversation.session = None
                    self._start_again(provider)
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


def _drop_typing_ahead() -> None:
    """What was typed before the question was on the screen is no answer to it."""
    if sys.stdin.isatty():
        system.drop_typed_input()
