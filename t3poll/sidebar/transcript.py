"""A chat as it is kept and as it is shown: a journal of entries, and the rows that they add up to.

An entry is one of the harness's events, or `user`, `wake`, `note` or `mode`. All else is worked out from the
journal, so whatever a crash leaves of it is a whole chat.
"""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from t3poll.sidebar import markup
from t3poll.support.files import private_file, write_private
from t3poll.support.text import printable

JournalEntry = dict[str, Any]


class Transcript:
    def __init__(self, path: Path) -> None:
        self.provider: str | None = None
        self.session: str | None = None
        self.was_answered = False
        self.last_mode: JournalEntry = {}
        self.opener: JournalEntry | None = None  # The `user` or `wake` entry of a turn that has not ended.
        self.events_in_turn = 0
        self.wakes: set[str] = set()
        self.problem: str | None = None
        self._path = private_file(path)
        self._rows: list[JournalEntry] = []
        self._changed: set[int] = set()
        self._prose: JournalEntry | None = None
        self._running: dict[str, JournalEntry] = {}
        self._spent: Counter[str] = Counter()
        self._unsaved = ""
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):  # One spoilt line must not cost the chat.
                self._apply(json.loads(line))

    def emptied(self) -> "Transcript":
        write_private(self._path, "")
        return Transcript(self._path)

    def add(self, *entries: JournalEntry) -> None:
        for entry in entries:
            self._apply(entry)
        # The line break comes first, so that a torn line spoils no other.
        self._unsaved += "".join(f"\n{json.dumps(entry)}" for entry in entries)
        if not self._unsaved:
            return
        try:
            with self._path.open("ab", buffering=0) as file:
                while self._unsaved:
                    self._unsaved = self._unsaved[file.write(self._unsaved.encode()) :]
            self.problem = None
        except OSError as error:  # A full disk is no reason to cut the agent off.
            self.problem = f"The chat cannot be saved: {error.strerror} ({self._path})."

    def rows(self, *, only_changed: bool) -> list[JournalEntry]:
        chosen = [self._rows[place] for place in sorted(self._changed)] if only_changed else self._rows
        self._changed.clear()
        return list(map(_shown, chosen))

    def footer(self) -> str:
        spent, parts = self._spent, []
        if "input_tokens" in spent:
            cached = f" ({spent['cached_tokens']:,} cached)" if spent["cached_tokens"] else ""
            parts.append(f"{spent['input_tokens']:,} tokens in{cached}, {spent['output_tokens']:,} out")
        if "usd" in spent:
            parts.append(f"${spent['usd']:.{2 if spent['usd'] >= 0.1 else 4}f}")
        return " · ".join(parts)

    def _apply(self, entry: JournalEntry) -> None:
        match entry["type"]:
            case "user":
                self.provider = entry["provider"]
                self._open_turn(entry)
            case "wake":
                self.wakes.add(entry["command_id"])
                self._open_turn(entry)
            case "note":
                self._append("note", text=entry["text"])
            case "mode":
                self.last_mode = entry
            case _:
                self.events_in_turn += 1
                self._apply_event(entry)

    def _open_turn(self, entry: JournalEntry) -> None:
        self.opener, self.events_in_turn = entry, 0
        self._append(entry["type"], text=entry["text"])

    def _apply_event(self, event: JournalEntry) -> None:
        self.was_answered |= event["type"] not in ("session", "error")
        match event["type"]:
            case "session":
                self.session = event["session_id"]
            case "text" | "reasoning" as kind:
                if not self._prose or self._prose["kind"] != kind:
                    self._prose = self._append(kind, text="")
                self._change(self._prose, text=self._prose["text"] + event["text"])
            case "tool-start":
                self._prose = None
                described = {name: event[name] for name in ("name", "detail", "input")}
                self._running[event["id"]] = self._append("tool", **described, status="running", output="")
            case "tool-end" if row := self._running.pop(event["id"], None):
                self._change(row, status=event["status"], output=event["output"])
            case "done":
                self._count(event.get("usage"))
                self._count(event.get("cost"))
                self._close_turn()
            case "error":
                self._append("note" if event.get("cause") == "cancelled" else "error", text=event["message"])
                self._close_turn()

    def _count(self, figures: JournalEntry | None) -> None:
        for name, figure in (figures or {}).items():
            if figures and name != "covers":
                self._spent[name] = figure + (self._spent[name] if figures["covers"] == "turn" else 0)

    def _close_turn(self) -> None:
        while self._running:
            self._change(self._running.popitem()[1], status="failed")
        self.opener = self._prose = None

    def _append(self, kind: str, **fields: Any) -> JournalEntry:
        self._rows.append({"id": len(self._rows), "kind": kind})
        self._change(self._rows[-1], **fields)
        return self._rows[-1]

    def _change(self, row: JournalEntry, **fields: Any) -> None:
        row.update(fields)
        self._changed.add(row["id"])


def _shown(row: JournalEntry) -> JournalEntry:
    shown = {"id": row["id"], "kind": row["kind"]}
    if row["kind"] == "tool":
        given = "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in row["input"].items()
        )
        texts = {name: row[name] for name in ("name", "detail", "status", "output")} | {"input": given}
        return shown | {name: printable(text) for name, text in texts.items()}
    render = markup.markdown if row["kind"] in ("text", "reasoning") else markup.linked
    return shown | {"html": render(row["text"])}
