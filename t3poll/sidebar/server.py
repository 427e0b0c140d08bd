"""The extension's other end: a JSON object a line, as `extension/protocol.d.ts` lists them."""

import json
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from t3poll import __version__
from t3poll.service.chat import CLEAR, Answer
from t3poll.sidebar import preferences
from t3poll.sidebar.attention import Attention
from t3poll.sidebar.chat import Chat, ChatState
from t3poll.sidebar.form import SettingsPage
from t3poll.sidebar.store import ELSEWHERE, ChatStore
from t3poll.sidebar.watching import NotWatched
from t3poll.sidebar.workspace import Workspace
from t3poll.support.errors import T3pollError, explained

Message = Mapping[str, object]

_BUSY_TICK = 0.04
_IDLE_TICK = 0.25
_UNBUILT = "0.0.0"  # The extension's version when it runs from its sources.
_MISMATCH = f"This extension is not that of t3poll {__version__}. Run `t3poll sidebar install`."
_OFFERS: dict[type[T3pollError], str] = {preferences.BadSettings: "settings", NotWatched: "pull"}


class SidebarServer:
    def __init__(self, send: Callable[[Message], None]) -> None:
        self.inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()  # None ends `run`.
        self.may_hand_over = True
        self._send = send
        self._editor: Mapping[str, object] = {}
        self._page = SettingsPage(send)
        self._attention = Attention()
        self._chat: Chat | None = None
        self._state: ChatState | None = None
        self._mismatch: str | None = None
        self._refused_for: list[object] = []  # The settings that the notice is about, if it is.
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
                if self._chat and self._chat.store.is_wanted_elsewhere():
                    self._close_chat(ELSEWHERE)
                if self._chat:
                    with self._noticed():
                        self._chat.tick()
                    self._draw(self._chat)
        finally:
            self._close_chat("t3poll was stopped.")
            self._page.close()

    def _handle(self, message: Message) -> None:
        match message:
            case {"type": "hello", "editor": dict(editor)}:
                self._editor = editor
                self._mismatch = None if message.get("version") in (__version__, _UNBUILT) else _MISMATCH
                self._open_folder(message.get("folder"), take_over=bool(message.get("takeOver")))
            case {"type": "editor", "editor": dict(editor)}:
                self._editor = editor
                self._settings_changed()
            case {"type": "show-settings"}:
                self._page.show(self._editor, is_new=bool(message.get("isNew")))
            case {"type": "typing", "key": str(key), "value": str() | bool() as typed}:
                self._page.note_typing(key, typed)
            case {"type": "save", "key": str(key), "value": str() | bool() as typed}:
                if self._page.save(key, typed):
                    self._settings_changed()
            case {"type": "close-settings"}:
                self._page.close()
                self._settings_changed()
            case {"type": "sight", "isInSight": bool(is_in_sight)}:
                self._attention.is_in_sight = is_in_sight
            case {"type": "show-chat"}:
                self._replay, self._state = True, None
                if self._chat:
                    self._send({"type": "draft", "text": self._chat.store.draft()})
            case _ if self._chat:
                self._handle_in_chat(self._chat, message)
            case {"type": "draft"}:
                pass  # The page sends it again once there is a chat.
            case _:
                raise T3pollError("No chat is open in this window.")

    def _handle_in_chat(self, chat: Chat, message: Message) -> None:
        match message:
            case {"type": "ask", "text": str(text)} if text.strip():
                self._ask(chat, text)
            case {"type": "answer", "id": str(card), "answer": str(answer)} if answer in Answer.__members__:
                chat.answer(card, Answer[answer])
            case {"type": "pick", "provider": str(provider)}:
                self._state = None
                chat.pick(provider)
            case {"type": "stop"}:
                chat.stop()
            case {"type": "watch"}:
                chat.watching.begin(str(message.get("pull") or "").strip() or None)
            case {"type": "unwatch", "id": str(watch_id)}:
                chat.watching.end(watch_id)
            case {"type": "wake", "id": str(watch_id)}:
                chat.watching.wake_now(watch_id)
            case {"type": "draft", "text": str(text)}:
                chat.store.keep_draft(text)
            case {"type": "quote", "selection": dict(selection)}:
                draft = [(chat.store.draft() or "").rstrip(), chat.workspace.quoted(**selection)]
                chat.store.keep_draft(text := "\n\n".join(filter(None, draft)) + "\n\n")
                self._send({"type": "draft", "text": text, "replaces": True})
            case {"type": "open-file", "file": str(named)}:
                if not (place := chat.workspace.place(named)):
                    raise T3pollError("That file is no longer in this folder.")
                self._send({"type": "open-file", "path": str(place.path), "line": place.line})
            case {"type": "new"}:
                self._change_chat(chat, None)
            case {"type": "open-chat", "id": str(chat_id)}:
                self._change_chat(chat, chat_id)
            case {"type": "list-chats"}:
                self._send({"type": "chats", "chats": chat.store.earlier()})
            case {"type": "delete-chat", "id": str(chat_id)}:
                chat.store.delete(chat_id)
            case _:
                raise T3pollError("t3poll did not understand the extension.", "Run `t3poll sidebar install`.")

    def _ask(self, chat: Chat, text: str) -> None:
        if text.strip() != CLEAR:
            chat.ask(text.strip())
        elif chat.watching.bars():
            raise T3pollError("That would stop this chat's watches.", "Use New Chat if you mean to.")
        else:
            self._change_chat(chat, None)
        self._send({"type": "accepted", "text": text})
        # The page will say the same, unless it is reloaded first.
        chat.store.keep_draft((chat.store.draft() or "").removeprefix(text))

    def _open_folder(self, folder: object, *, take_over: bool) -> None:
        if not (folder and isinstance(folder, str)):
            self._close_chat("Open a folder to chat with an agent in it.")
            return
        store = ChatStore(folder)
        try:
            with explained():
                store.claim(take_over=take_over)
                self._open_chat(Workspace(Path(folder)), store)
                self._send({"type": "draft", "text": store.draft()})
        except T3pollError as error:
            store.release()
            self._close_chat(str(error))

    def _open_chat(self, workspace: Workspace, store: ChatStore) -> None:
        self._chat = Chat(
            workspace,
            store,
            lambda: preferences.in_force(self._editor),
            lambda line: self._send({"type": "log", "text": line}),
        )
        self._replay = True

    def _change_chat(self, chat: Chat, chat_id: str | None) -> None:
        """None begins a new one."""
        if chat_id:
            chat.store.check(chat_id)
        chat.leave()
        try:
            chat.store.make_current(chat_id)
        finally:
            self._open_chat(chat.workspace, chat.store)

    def _close_chat(self, why: str) -> None:
        if self._chat:
            self._chat.close(may_hand_over=self.may_hand_over)
            self._chat.store.release()
        self._chat = None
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
        for change in self._attention.changes(chat):
            self._send(change)
        if self._refused_for not in ([], [chat.settings_seen]):
            self._refused_for = []
            self._send({"type": "notice", "text": "", "offer": None})

    def _settings_changed(self) -> None:
        if self._chat:
            self._chat.look_at_settings()
        self._page.show(self._editor)

    @contextmanager
    def _noticed(self) -> Iterator[None]:
        try:
            with explained():
                yield
        except T3pollError as error:
            offer, self._refused_for = _OFFERS.get(type(error)), []
            if offer == "settings" and self._chat:
                self._chat.look_at_settings()
                self._refused_for = [self._chat.settings_seen]
            self._send({"type": "notice", "text": str(error), "offer": offer})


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
                    send(
                        {
                            "type": "notice",
                            "text": "t3poll got a line that is not a JSON object.",
                            "offer": None,
                        }
                    )
        server.inbox.put(None)

    def end(*_: object) -> None:
        server.may_hand_over = False
        server.inbox.put(None)

    server = SidebarServer(send)
    # The CLI runs in its own process group, so it ends with us only if we unwind.
    usual = {
        number: signal.signal(number, end)
        for name in ("SIGTERM", "SIGHUP")
        if (number := getattr(signal, name, None))
    }
    threading.Thread(target=listen, daemon=True).start()
    server.run()
    # Python now waits for any turn that was handed over. If we are killed, that turn's guard ends it.
    for number, handler in usual.items():
        signal.signal(number, handler)
