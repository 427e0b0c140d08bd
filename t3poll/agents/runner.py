"""One turn of one CLI, as events."""

import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from t3poll.agents.adapter import UnknownLine
from t3poll.agents.child import Child
from t3poll.agents.events import Done, Error, Event, SessionNamed, ToolEnd, ToolStart
from t3poll.agents.launch import Launch
from t3poll.support.text import one_line, printable, shorten

TIMEOUT = 6 * 3600.0
_LINGER = 3.0
_SIGNED_OUT = re.compile(r"not logged in|authenticat|unauthorized|\b401\b", re.IGNORECASE)


class Turn:
    """`events` runs it. Closing that generator, or `cancel` from any thread, ends the CLI's whole tree."""

    def __init__(
        self,
        launch: Launch,
        prompt: str,
        *,
        folder: Path,
        mode: str | None,
        session: str | None = None,
        timeout: float = TIMEOUT,
        on_start: Callable[[int], None] = lambda pid: None,  # Before the CLI gets the prompt.
        on_debug: Callable[[str, str], None] = lambda source, line: None,  # "stderr" or "unparsed".
    ) -> None:
        if session is not None:
            launch.adapter.check_session(session)
        self.session = session
        self.stderr: deque[str] = deque(maxlen=50)
        self._launch = launch
        self._adapter = launch.adapter(mode)
        self._prompt = prompt
        self._folder = folder
        self._timeout = timeout
        self._on_start = on_start
        self._on_debug = on_debug
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def events(self) -> Generator[Event, None, None]:
        running: dict[str, None] = {}
        with closing(self._run()) as events:
            for event in events:
                match event:
                    case ToolStart():
                        running[event.id] = None
                    case ToolEnd():
                        running.pop(event.id, None)
                    case Done() | Error():
                        for call in running:
                            yield ToolEnd(id=call, status="failed", output="The turn ended with no result.")
                yield self._presentable(event) if isinstance(event, Error) else event

    def _run(self) -> Generator[Event, None, None]:
        adapter, launch = self._adapter, self._launch
        command = [launch.program, *adapter.arguments(launch.arguments, self.session, self._folder)]
        # OpenCode believes PWD over its real folder.
        environment = {
            **launch.environment,
            **adapter.variables(launch.environment),
            "PWD": str(self._folder),
        }
        try:
            child = Child(command, self._folder, environment)
        except OSError as error:
            yield Error(
                f"Cannot start {adapter.title}: {error.strerror} ({error.filename or launch.program})."
            )
            return
        with closing(child):
            self._on_start(child.pid)
            child.feed(self._prompt.encode(errors="replace"))
            ending = yield from self._follow(child)
        yield ending

    def _follow(self, child: Child) -> Generator[Event, None, Done | Error]:
        title = self._adapter.title
        deadline = time.monotonic() + self._timeout
        ending: Done | Error | None = None
        announced = False
        for item in child.lines():
            if self._cancelled.is_set():
                return Error("The turn was stopped.", "cancelled")
            if time.monotonic() > deadline:
                return ending or Error(f"{title} was stopped after {self._timeout:g} s.", "timeout")
            if item is None or not item[1].strip():
                continue
            pipe, line = item[0], item[1].decode(errors="replace")
            if pipe == "stderr":
                self.stderr.append(self._debug("stderr", line))
                if error := self._adapter.heed(self.stderr[-1]):
                    return error
                continue
            for event in self._parse(line):
                if isinstance(event, Done | Error):
                    ending = event
                    deadline = time.monotonic() + _LINGER if self._adapter.lingers else deadline
                elif not isinstance(event, SessionNamed):
                    yield event
                elif not announced:
                    if self.session not in (None, event.session_id):
                        problem = f"{title} opened session {event.session_id}, not {self.session}."
                        return Error(f"{problem} It was stopped.", "wrong-session")
                    self.session, announced = event.session_id, True
                    yield event
        if child.exit_code == 0:
            ending = ending or self._adapter.ending_at_exit()
        return ending or self._unexplained(child.exit_code or 0)

    def _parse(self, line: str) -> Iterator[Event]:
        try:
            parsed = json.loads(line)
            if not isinstance(parsed, dict):
                raise UnknownLine
            yield from self._adapter.read(parsed)
        except (ValueError, RecursionError, UnknownLine):
            self._debug("unparsed", line)

    def _debug(self, source: str, line: str) -> str:
        kept = shorten(printable(self._launch.redact(line)[:8000]), 4000)
        self._on_debug(source, kept)
        return kept

    def _unexplained(self, code: int) -> Error:
        routine = self._adapter.routine_stderr
        said = [line for line in self.stderr if line.strip() and not (routine and re.match(routine, line))]
        # A usage hint or a stack trace often follows the line that matters.
        errors = [line for line in said if re.match(r"\s*\w*error\b", line, re.IGNORECASE)]
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        why = " ".join(errors[-1:] or said[-3:])
        return Error(f"{self._adapter.title} {how} before the turn was done{f': {why}' if why else '.'}")

    def _presentable(self, error: Error) -> Error:
        message = one_line(self._launch.redact(error.message), 600) or f"{self._adapter.title} failed."
        if error.cause == "failed" and _SIGNED_OUT.search(message):
            message = f"{message.rstrip('.')}. Run `{self._adapter.sign_in}` to sign in."
        return replace(error, message=message)
