"""A session's wakes, drawn in its chat while that waits at the prompt."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.text import Text

from t3poll.agents import events
from t3poll.cli.chat_view import TurnDisplay
from t3poll.news.message import news_in
from t3poll.service.chat import Conversation
from t3poll.service.following import FollowedSession, FollowedWake
from t3poll.support.errors import T3pollError, explained
from t3poll.support.text import printable

_LOOK_EVERY = 0.25


class WakeDisplay:
    """Reading a line blocks, so wakes are drawn by another thread, which runs only for that long."""

    def __init__(self, console: Console, draw_prompt: Callable[[], None]) -> None:
        self._console = console
        self._draw_prompt = draw_prompt
        self._followed: FollowedSession | None = None
        self._seen: set[str] = set()
        self._in_hand: FollowedWake | None = None
        self._is_leaving = False

    def follow(self, conversation: Conversation) -> None:
        """From here on. Wakes that were over before are history."""
        provider, session = conversation.launch.provider, conversation.session
        if self._followed and self._followed.name == f"{provider}:{session}":
            return
        self.close()
        try:
            with explained():
                if session:
                    self._followed = FollowedSession(provider, session, conversation.folder)
                    self._followed.refresh()
                    self._seen = {
                        wake for wake in self._followed.wakes if not FollowedWake(wake).is_running()
                    }
        except T3pollError as error:
            self._console.print(Text(printable(f"Wakes cannot be shown here. {error}"), "red"))

    def close(self) -> None:
        if self._followed:
            self._followed.close()
        self._followed = None

    @contextmanager
    def shown_meanwhile(self) -> Iterator[None]:
        """A line entered during a wake waits for its end. Ctrl-C stops the wake; Ctrl-D leaves it running."""
        entered = threading.Event()
        drawer = threading.Thread(target=self._watch, args=(entered,), daemon=True)
        usual = signal.signal(signal.SIGINT, self._interrupt)
        drawer.start()
        try:
            yield
        except BaseException:
            self._is_leaving = True
            raise
        finally:
            entered.set()
            drawer.join()
            signal.signal(signal.SIGINT, usual)

    def _interrupt(self, *_: object) -> None:
        if not self._in_hand:
            raise KeyboardInterrupt
        self._in_hand.stop()

    def _watch(self, entered: threading.Event) -> None:
        while self._followed and not entered.wait(_LOOK_EVERY):
            with suppress(T3pollError), explained():  # The next look may do better, and `list` tells why not.
                self._followed.refresh()
                for command_id, text in self._followed.wakes.items():
                    if command_id not in self._seen:
                        self._seen.add(command_id)
                        self._show(FollowedWake(command_id), text)
                        if not entered.is_set():
                            self._draw_prompt()

    def _show(self, wake: FollowedWake, text: str) -> None:
        self._console.print(Text(f"\nt3poll: {printable(news_in(text))}", "cyan"))
        self._in_hand = wake
        try:
            with TurnDisplay(self._console) as view:
                while not (wake.is_over or self._is_leaving):
                    for entry in wake.take():
                        view.show(events.Text(entry) if isinstance(entry, str) else entry)
                    time.sleep(0.05)
        finally:
            self._in_hand = None
