"""The extension's other end: a JSON object a line, as `extension/protocol.d.ts` lists them."""

import hashlib
import json
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from t3poll import __version__, config
from t3poll.service.chat import CLEAR
from t3poll.sidebar import preferences
from t3poll.sidebar.chat import Chat, ChatState
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError, explained
from t3poll.support.locks import Lock

Message = Mapping[str, object]

PATIENCE = 5.0  # A window that reloads must first stop its turn.
_BUSY_TICK = 0.04
_IDLE_TICK = 0.25
_UNBUILT = "0.0.0"  # The extension's version when it runs from its sources.
_MISMATCH = f"This extension is not that of t3poll {__version__}. Run `t3poll sidebar install`."
_ELSEWHERE = "This folder's chat is open in another window. Reconnect to move it here."


class SidebarServer:
    def __init__(self, send: Callable[[Message], None]) -> None:
        self.inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()  # None ends `run`.
        self._send = send
        self._editor: Mapping[str, object] = {}
        self._chat: Chat | None = None
        self._locks: tuple[Lock, Lock] | None = None
        self._state: ChatState | None = None
        self._mismatch: str | None = None
        self._replay = True
        self._draw_at = 0.0

    def run(self) -> None:
        try:
            while True:
                with suppress(queue.Empty):
                    message = self.inbox.get(
                        timeout=_BUSY_TICK if self._chat and self._chat.is_busy else _IDLE_TICK
                    )
                    if message is None:
                        return
                    with self._noticed():
                        self._handle(message)
                if self._locks and self._locks[1].is_held():
                    self._close_chat(_ELSEWHERE)
                if self._chat:
                    with self._noticed():
                        self._chat.tick()
                    self._draw(self._chat)
        finally:
            self._close_chat("t3poll was stopped.")

    def _handle(self, message: Message) -> None:
        match message:
            case {"type": "hello", "editor": dict(editor)}:
                self._editor = editor
                self._mismatch = None if message.get("version") in (__version__, _UNBUILT) else _MISMATCH
                self._open_chat(message.get("folder"), take_over=bool(message.get("takeOver")))
            case {"type": "editor", "editor": dict(editor)}:
                self._editor = editor
                self._settings_changed()
            case {"type": "show-settings"}:
                self._send_form()
            case {"type": "save", "key": str(key), "value": str() | bool() as typed}:
                self._save(key, typed)
            case {"type": "show-chat"}:
                self._replay, self._state = True, None
            case _ if self._chat:
                self._handle_in_chat(self._chat, message)
            case _:
                raise T3pollError("No chat is open in this window.")

    def _handle_in_chat(self, chat: Chat, message: Message) -> None:
        match message:
            case {"type": "ask", "text": str(text)} if text.strip() == CLEAR:
                if chat.state()["watches"]:
                    raise T3pollError("That would stop this chat's watches.", "Use New Chat if you mean to.")
                self._handle_in_chat(chat, {"type": "new"})
                self._send({"type": "accepted", "text": text})
            case {"type": "ask", "text": str(text)} if text.strip():
                chat.ask(text.strip())
                self._send({"type": "accepted", "text": text})
            case {"type": "pick", "provider": str(provider)}:
                self._state = None
                chat.pick(provider)
            case {"type": "stop"}:
                chat.stop()
            case {"type": "new"}:
                chat.start_again()
                self._replay = True
            case {"type": "watch"}:
                chat.watch()
            case {"type": "unwatch", "id": str(watch_id)}:
                chat.unwatch(watch_id)
            case _:
                raise T3pollError("t3poll did not understand the extension.", "Run `t3poll sidebar install`.")

    def _open_chat(self, folder: object, *, take_over: bool) -> None:
        if not (folder and isinstance(folder, str)):
            self._close_chat("Open a folder to chat with an agent in it.")
            return
        home = state_home() / "sidebar" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
        # One window writes a chat. It lets go when another holds the second lock.
        owner, successor = Lock(home / "owner.lock"), Lock(home / "successor.lock")
        try:
            with explained():
                if take_over:
                    successor.acquire(PATIENCE)
                if not owner.acquire(PATIENCE):
                    raise T3pollError(_ELSEWHERE)
                self._locks = owner, successor
                self._chat = Chat(
                    Path(folder),
                    home / "chat.jsonl",
                    lambda: preferences.in_force(self._editor),
                    lambda line: self._send({"type": "log", "text": line}),
                )
        except T3pollError as error:
            self._close_chat(str(error))
        finally:
            successor.release()

    def _close_chat(self, why: str) -> None:
        if self._chat:
            self._chat.close()
        if self._locks:
            self._locks[0].release()
        self._chat = self._locks = None
        self._send({"type": "offline", "text": why})

    def _draw(self, chat: Chat) -> None:
        if self._replay and not self.inbox.empty():
            return  # A page that has just opened is about to ask for the same.
        began, state = time.monotonic(), chat.state()
        state["problem"] = state["problem"] or self._mismatch
        if self._replay or state != self._state or began >= self._draw_at:
            rows = chat.transcript.rows(only_changed=not self._replay)
            if rows or self._replay:
                self._send({"type": "rows", "rows": rows, "reset": self._replay})
            # A growing message is rendered whole each time, so a long one is drawn less often.
            self._draw_at = began + (0 if self._replay else 5 * (time.monotonic() - began))
        if state != self._state:
            self._send({"type": "state", **state})
        self._replay, self._state = False, state

    def _save(self, key: str, typed: str | bool) -> None:
        try:
            with explained():
                self._send({"type": "saved", "key": key, "value": preferences.save(key, typed)})
        except T3pollError as error:
            self._send({"type": "saved", "key": key, "error": str(error)})
        else:
            self._settings_changed()

    def _settings_changed(self) -> None:
        if self._chat:
            self._chat.look_at_settings()
        self._send_form()

    def _send_form(self) -> None:
        sections, problem = [], None
        try:
            with explained():
                sections = preferences.form(self._editor)
        except T3pollError as error:
            problem = str(error)
        self._send({"type": "settings", "path": str(config.path()), "sections": sections, "problem": problem})

    @contextmanager
    def _noticed(self) -> Iterator[None]:
        try:
            with explained():
                yield
        except T3pollError as error:
            self._send({"type": "notice", "text": str(error)})


def serve() -> None:
    """Until stdin closes."""
    writing = threading.Lock()

    def send(message: Message) -> None:
        rest = memoryview(f"{json.dumps(message)}\n".encode())
        with writing, suppress(OSError):  # The window has gone, and stdin is about to say so.
            while rest:
                rest = rest[os.write(1, rest) :]

    def listen() -> None:
        # Not sys.stdin, whose lock this thread would hold while Python exits.
        with open(0, "rb", closefd=False) as lines:
            for line in lines:
                try:
                    server.inbox.put(dict(json.loads(line)))
                except (ValueError, TypeError):
                    send({"type": "notice", "text": "t3poll got a line that is not a JSON object."})
        server.inbox.put(None)

    server = SidebarServer(send)
    # The CLI runs in its own process group, so it ends with us only if we unwind.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda *_: server.inbox.put(None))
    threading.Thread(target=listen, daemon=True).start()
    server.run()
