"""JSON-RPC over a CLI's stdio, which Codex's app server and the Agent Client Protocol both are.

A dialogue is a generator. It yields a Call and is sent the result, so it reads from top to bottom.
"""

import json
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from t3poll import __version__
from t3poll.agents.adapter import UNREADABLE, Adapter, Assignment, UnknownLine, text_in
from t3poll.agents.child import Child
from t3poll.agents.events import Error, Event
from t3poll.agents.launch import Launch
from t3poll.agents.traces import json_object
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

CLIENT = {"name": "t3poll", "version": __version__}
TIME_TO_ANSWER = 120.0  # For the first call of a turn, and for each of an enquiry.
_NO_SUCH_METHOD = {"code": -32601, "message": "t3poll does not support this request."}


class Call(NamedTuple):
    method: str
    parameters: Mapping[str, object]

    def message(self, number: int) -> dict[str, object]:
        return {"jsonrpc": "2.0", "id": number, "method": self.method, "params": self.parameters}


class Refused(T3pollError):
    """The CLI's error for a Call."""

    def __init__(self, error: Mapping[str, Any]) -> None:
        data = error.get("data")
        details = text_in(data.get("details") if isinstance(data, dict) else data)
        super().__init__(": ".join(filter(None, [text_in(error), details])).removeprefix("Internal error: "))
        self.code = error.get("code")


Dialogue = Generator[Call | Event, Any, None]
Respond = Callable[[Mapping[str, object]], None]


class RpcAdapter(Adapter):
    linger = 3.0

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._dialogue = self.dialogue()
        self._calls = 0
        self._deadline = time.monotonic() + TIME_TO_ANSWER

    @abstractmethod
    def dialogue(self) -> Dialogue:
        """t3poll's side of a turn, which begins with a Call. One that fails raises Refused here."""

    @abstractmethod
    def told(self, method: str, parameters: dict[str, Any]) -> Iterator[Event]:
        """The events of a notification."""

    @abstractmethod
    def asked(self, method: str, parameters: dict[str, Any], respond: Respond) -> Iterator[Event]:
        """The events of a request. UnknownLine declines it."""

    def begin(self) -> None:
        list(self._go_on({}))

    def look_around(self) -> Iterable[Event]:
        if self._calls == 1 and time.monotonic() > self._deadline:
            return [Error(f"{self.title} did not answer t3poll's greeting. Check its arguments.")]
        return ()

    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        parameters = given if isinstance(given := line.get("params"), dict) else {}
        match line:
            case {"method": str(method), "id": number}:
                try:
                    yield from self.asked(
                        method, parameters, lambda result: self.send(jsonrpc="2.0", id=number, result=result)
                    )
                except UNREADABLE:
                    self.send(jsonrpc="2.0", id=number, error=_NO_SUCH_METHOD)
                    raise
            case {"method": str(method)}:
                yield from self.told(method, parameters)
            case {"id": number} if number == self._calls:
                yield from self._go_on(line)
            case _:
                raise UnknownLine

    def _go_on(self, response: dict[str, Any]) -> Iterator[Event]:
        try:
            if isinstance(error := response.get("error"), dict):
                step = self._dialogue.throw(Refused(error))
            else:
                step = self._dialogue.send((response.get("result") or {}) if response else None)
            while not isinstance(step, Call):
                yield step
                step = next(self._dialogue)
        except StopIteration:
            return
        except T3pollError as problem:
            yield Error(str(problem))
        except UNREADABLE:
            yield Error(f"t3poll cannot read {self.title}'s answer: {json.dumps(response)[:200]}")
        else:
            self._calls += 1
            self.send(**step.message(self._calls))


class Enquiry:
    """Calls outside a turn, to a process of the CLI that loads no session."""

    def __init__(self, launch: Launch, arguments: Sequence[str], folder: Path) -> None:
        self._launch = launch
        self._child = Child([launch.program, *arguments], folder, launch.environment)
        self._lines = self._child.lines()
        self._numbers = count(1)

    def close(self) -> None:
        self._child.close()

    def call(self, call: Call) -> dict[str, Any]:
        number, deadline, said = next(self._numbers), time.monotonic() + TIME_TO_ANSWER, b""
        self._child.write(f"{json.dumps(call.message(number))}\n")
        for line in self._lines:
            if time.monotonic() > deadline:
                break
            said = line[1] if line and line[0] == "stderr" and line[1].strip() else said
            answer = json_object(line[1]) if line and line[0] == "stdout" else {}
            if answer.get("id") == number and "method" not in answer:
                if isinstance(error := answer.get("error"), dict):
                    raise Refused(error)
                return dict(answer.get("result") or {})
        why = one_line(self._launch.redact(said.decode(errors="replace")))
        raise T3pollError(
            f"{self._launch.adapter.title} did not answer {call.method}{f': {why}' if why else '.'}"
        )

    def pages(self, call: Call, field: str) -> Iterator[dict[str, Any]]:
        cursor: dict[str, object] | None = {}
        while cursor is not None:
            page = self.call(Call(call.method, {**call.parameters, **cursor}))
            yield from page.get(field, [])
            cursor = {"cursor": page["nextCursor"]} if page.get("nextCursor") else None
