"""One turn of one CLI, as events."""

import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from t3poll.agents.adapter import UNREADABLE, Assignment, UnknownLine, tool_start
from t3poll.agents.child import MARK, Child
from t3poll.agents.events import Approval, Done, Error, Event, SessionNamed, Text, ToolEnd, ToolStart
from t3poll.agents.launch import Launch
from t3poll.agents.running import Guard
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line, printable, shorten

TIMEOUT = 6 * 3600.0
NOBODY_TO_ASK = "It needs approval, and nobody can be asked here."
_NOT_ALLOWED = "It was not allowed."
_SIGNED_OUT = re.compile(r"not logged in|authenticat|unauthorized|\b401\b", re.IGNORECASE)

STOPPED = Error("The turn was stopped.", "cancelled")


class Turn:
    """`events` runs it. Closing that generator, or `cancel` from any thread, ends all that it started.

    In an attended turn the agent waits at each Approval for `answer`. In any other it is answered at once:
    with a denial, unless the turn is `unattended` and that allows it.
    """

    def __init__(
        self,
        launch: Launch,
        prompt: str,
        *,
        folder: Path,
        mode: str | None,
        session: str | None = None,
        attended: bool = False,
        unattended: bool = False,
        timeout: float = TIMEOUT,
        on_start: Callable[[int], None] = lambda pid: None,  # Before the CLI gets the prompt.
        on_debug: Callable[[str, str], None] = lambda source, line: None,  # "stderr" or "unparsed".
    ) -> None:
        if session is not None:
            launch.adapter.check_session(session)
        self.session = session
        self.stderr: deque[str] = deque(maxlen=50)
        self._launch = launch
        self._guard = Guard()
        # OpenCode believes PWD over its real folder.
        environment = {**launch.environment, "PWD": str(folder), MARK: self._guard.mark}
        self.adapter = launch.adapter(
            Assignment(
                prompt=prompt,
                folder=folder,
                session=session,
                mode=mode,
                arguments=launch.arguments,
                environment=environment,
                unattended=unattended,
            )
        )
        self._attended = attended
        self._timeout = timeout
        self._on_start = on_start
        self._on_debug = on_debug
        self._cancelled = threading.Event()
        self._answers: deque[tuple[str, bool]] = deque()
        self._pending: dict[str, Approval] = {}
        self._running: dict[str, bool] = {}  # Each tool call, and whether it has been denied.

    def cancel(self) -> None:
        self._cancelled.set()

    def answer(self, approval_id: str, *, allow: bool) -> None:
        """From any thread. Only the first answer counts."""
        self._answers.append((approval_id, allow))

    def events(self) -> Generator[Event, None, None]:
        ending = yield from self._run()
        for approval in self._pending.values():
            yield from self._deny(approval)
        for call in list(self._running):
            yield self._ended(ToolEnd(id=call, status="failed", output="The turn ended with no result."))
        yield self._presentable(ending) if isinstance(ending, Error) else ending

    def _run(self) -> Generator[Event, None, Done | Error]:
        adapter, program = self.adapter, self._launch.program
        with self._guard:
            try:
                command = [program, *adapter.arguments()]
                environment = {**adapter.assignment.environment, **adapter.variables()}
                child = Child(command, adapter.assignment.folder, environment)
            except OSError as error:
                return Error(f"Cannot start {adapter.title}: {error.strerror} ({error.filename or program}).")
            except T3pollError as error:
                return Error(str(error))
            with closing(child):
                self._on_start(child.pid)
                adapter.begin()
                self._speak(child)
                if not adapter.listens:
                    child.close_input()
                return (yield from self._follow(child))

    def _follow(self, child: Child) -> Generator[Event, None, Done | Error]:
        adapter = self.adapter
        deadline = time.monotonic() + self._timeout
        ending: Done | Error | None = None
        announced = False
        for item in child.lines():
            if self._cancelled.is_set():
                return ending or STOPPED
            if time.monotonic() > deadline:
                return ending or Error(f"{adapter.title} was stopped after {self._timeout:g} s.", "timeout")
            for event in self._read(*item) if item else () if ending else adapter.look_around():
                if isinstance(event, Text):  # Nearly all are.
                    yield event
                elif isinstance(event, Done | Error):
                    ending, self._guard.has_finished = event, True
                    self._speak(child)
                    child.close_input()
                    deadline = deadline if adapter.linger is None else time.monotonic() + adapter.linger
                elif not isinstance(event, SessionNamed):
                    yield self._tracked(event)
                elif not announced:
                    if self.session not in (None, event.session_id):
                        problem = f"{adapter.title} opened session {event.session_id}, not {self.session}."
                        return Error(f"{problem} It was stopped.", "wrong-session")
                    self.session, announced = event.session_id, True
                    self._guard.note_session(f"{adapter.provider}:{self.session}", child.pid)
                    yield event
            while self._answers and not self._cancelled.is_set():
                yield from self._pass_on(*self._answers.popleft())
            if adapter.outbox:
                self._speak(child)
        return ending or self._unexplained(child.exit_code or 0)

    def _speak(self, child: Child) -> None:
        child.write("".join(self.adapter.outbox))
        self.adapter.outbox.clear()

    def _read(self, pipe: str, data: bytes) -> Iterable[Event]:
        line = data.decode(errors="replace")
        if not line or line.isspace():
            return
        if pipe == "stderr":
            self.stderr.append(self._debug("stderr", line))
            return
        try:
            parsed = json.loads(line)
            if not isinstance(parsed, dict):
                raise UnknownLine
            yield from self.adapter.read(parsed)
        except (ValueError, RecursionError, *UNREADABLE):
            self._debug("unparsed", line)

    def _tracked(self, event: Event) -> Event:
        match event:
            case ToolStart():
                self._running[event.id] = False
            case Approval():
                self._pending[event.id] = event
                if not self._attended:
                    allowed = self.adapter.assignment.unattended and self.adapter.is_allowed_unattended(event)
                    self.answer(event.id, allow=allowed)
            case ToolEnd():
                return self._ended(event)
        return event

    def _pass_on(self, approval_id: str, allow: bool) -> Iterator[Event]:
        if approval := self._pending.pop(approval_id, None):
            self.adapter.answer(approval, allow=allow)
            if not allow:
                yield from self._deny(approval)

    def _deny(self, approval: Approval) -> Iterator[Event]:
        is_shown = approval.tool_id in self._running
        self._running[approval.tool_id] = True
        if not is_shown:  # A subagent's, say. It must not go unreported.
            yield tool_start(approval.tool_id, approval.name, approval.input)
            yield self._ended(ToolEnd(id=approval.tool_id, status="denied", output=""))

    def _ended(self, end: ToolEnd) -> ToolEnd:
        """Each CLI has its own words for a denial, and they blame a user who may not have been there."""
        if self._running.pop(end.id, False):
            return ToolEnd(
                id=end.id, status="denied", output=_NOT_ALLOWED if self._attended else NOBODY_TO_ASK
            )
        return end

    def _debug(self, source: str, line: str) -> str:
        kept = shorten(printable(self._launch.redact(shorten(line, 8000))), 4000)
        self._on_debug(source, kept)
        return kept

    def _unexplained(self, code: int) -> Error:
        routine = self.adapter.routine_stderr
        said = [line for line in self.stderr if line.strip() and not (routine and re.match(routine, line))]
        # A usage hint or a stack trace often follows the line that matters.
        errors = [line for line in said if re.match(r"\s*\w*error\b", line, re.IGNORECASE)]
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        why = " ".join(errors[-1:] or said[-3:])
        return Error(f"{self.adapter.title} {how} before the turn was done{f': {why}' if why else '.'}")

    def _presentable(self, error: Error) -> Error:
        message = one_line(self._launch.redact(error.message), 600) or f"{self.adapter.title} failed."
        if error.cause == "failed" and self.adapter.sign_in and _SIGNED_OUT.search(message):
            message = f"{message.rstrip('.')}. Run `{self.adapter.sign_in}` to sign in."
        return replace(error, message=message)
