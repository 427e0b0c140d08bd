"""The extension's side of the conversation, with the server in a thread."""

import json
import threading
from pathlib import Path

from t3poll import __version__
from t3poll.sidebar.server import SidebarServer
from tests.waiting import until


def _logged(name):
    path = Path.home() / name
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def calls():
    return _logged("calls")


def answers():
    return [answer["behavior"] for answer in _logged("answers")]


def behave(words):
    (Path.home() / "behaviour").write_text(words, encoding="utf-8")


def use_tool(name, **given):
    (Path.home() / "call.json").write_text(json.dumps([name, given]), encoding="utf-8")


def go():
    (Path.home() / "go").touch()


class Window:
    def __init__(self, folder, **hello):
        self.rows, self.state, self.replies = {}, {}, []
        self._server = SidebarServer(self._receive)
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()
        self.send("hello", **{"folder": folder and str(folder), "editor": {}, "version": __version__} | hello)
        until(lambda: self.state or self.texts("offline"))

    def _receive(self, reply):
        reply = json.loads(json.dumps(reply))
        if reply["type"] == "rows":
            self.rows = ({} if reply["reset"] else self.rows) | {row["id"]: row for row in reply["rows"]}
        elif reply["type"] == "state":
            self.state = reply
        self.replies.append(reply)

    def close(self):
        self._server.inbox.put(None)
        self._thread.join()

    def send(self, kind, **fields):
        self._server.inbox.put({"type": kind, **fields})

    def request(self, kind, answer, **fields):
        seen = len(self.replies)
        self.send(kind, **fields)
        return until(lambda: next((r for r in self.replies[seen:] if r["type"] == answer), None), what=answer)

    def texts(self, kind):
        return [reply["text"] for reply in self.replies if reply["type"] == kind]

    def last(self, kind):
        return next((reply for reply in reversed(self.replies) if reply["type"] == kind), None)

    def card(self):
        return until(lambda: self.state["card"], what="a card")

    def answer(self, label):
        card = self.card()
        (answer,) = (choice["answer"] for choice in card["choices"] if choice["label"] == label)
        self.send("answer", id=card["id"], answer=answer)
        until(lambda: self.state["card"] != card)

    def html(self, kind):
        return [row["html"] for row in self.rows.values() if row["kind"] == kind]

    def kinds(self):
        return [row["kind"] for row in self.rows.values()]

    def statuses(self):
        return [row["status"] for row in self.rows.values() if row["kind"] == "tool"]

    def turn(self, text):
        seen = len(self.rows)
        self.request("ask", "accepted", text=text)
        self.settle(lambda: len(self.rows) > seen + 1)

    def start_slow_turn(self):
        self.send("ask", text="slow")
        until(lambda: "running" in self.statuses() and self.state["working"])

    def settle(self, condition):
        until(lambda: condition() and not self.state["working"])

    def use_settings(self, **editor):
        """Returns when the chat has taken them in."""
        self.request("editor", "settings", editor=editor)
        return self.form()

    def form(self):
        return self.request("show-settings", "settings")

    def field(self, key):
        fields = (field for section in self.form()["sections"] for field in section["fields"])
        return next(field for field in fields if field["key"] == key)
