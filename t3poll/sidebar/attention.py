"""How the chat gets noticed while it is out of sight: a badge, and for what only the user can do, a word."""

from collections.abc import Iterator

from t3poll.sidebar.chat import Chat
from t3poll.sidebar.journal import Seen
from t3poll.support.text import counted


class Attention:
    def __init__(self) -> None:
        self.is_in_sight = False
        self._badge: object = None
        self._known: set[str] = set()

    def changes(self, chat: Chat) -> Iterator[dict[str, object]]:
        if self.is_in_sight and chat.transcript.unseen_wakes:
            chat.transcript.add(Seen())
        needs = {chat.card.id: "The agent needs your approval."} if chat.card else {}
        for bar in chat.watching.bars():
            if (need := bar["need"]) and need["kind"] != "denied":  # Its card has told of that.
                needs[f"{bar['id']} {need['since']}"] = f"{bar['label']} needs you."
        for key in needs.keys() - self._known:
            if not self.is_in_sight:
                yield {"type": "alert", "text": needs[key], "about": "chat"}
        self._known = set(needs)
        wakes = chat.transcript.unseen_wakes
        reasons = [*needs.values(), *([f"{counted(wakes, 'new wake')}."] if wakes else [])]
        badge = {"type": "badge", "value": len(needs) + wakes, "tooltip": " ".join(reasons)}
        if badge != self._badge:
            self._badge = badge
            yield badge
