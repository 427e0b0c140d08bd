"""What a provider's protocol must know: its flags, and what passes between t3poll and the CLI."""

import difflib
import getopt
import json
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from t3poll.agents.events import Approval, Event, Reasoning, Text, ToolEnd, ToolStart, ToolStatus
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line, shorten

OUTPUT_LIMIT = 16_000
SERVER = "t3poll"
OWN_TOOLS = ("watch", "status", "list", "stop")
COMPACT = "/compact"
COMPACTED = "The conversation was compacted."
UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TELLING_INPUTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")

_OLD_TEXT_INPUTS = ("old_string", "oldString", "old_str")
_NEW_TEXT_INPUTS = ("new_string", "newString", "new_str", "content", "file_text")


class UnknownLine(Exception):
    """The runner keeps such a line for debugging, and goes on."""


# What reading a line of an unforeseen shape can raise.
UNREADABLE = (UnknownLine, LookupError, TypeError, AttributeError)


class OwnSetting(NamedTuple):
    """A setting that only one provider has."""

    kind: Literal["folder", "url", "text"]
    about: str
    variable: str | None = None  # Carries it to the CLI.


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What one turn is to do."""

    prompt: str
    folder: Path
    session: str | None
    mode: str | None  # None leaves permissions to the user's own arguments.
    arguments: Sequence[str]  # The user's own.
    environment: Mapping[str, str] = field(repr=False)
    unattended: bool = False  # It may edit its folder and run commands, unless the user's own rules object.


class Adapter(ABC):
    """One instance serves one turn. A mode is the provider's own word for a set of permissions."""

    provider: ClassVar[str]  # Its folder's name.
    title: ClassVar[str]
    program: ClassVar[str]
    sign_in: ClassVar[str]  # The command.
    session_pattern: ClassVar[str] = r"\w[\w-]{0,199}"
    # Variables by which the CLI tells its children about one session. Another turn must not inherit them.
    session_variables: ClassVar[str]
    own_settings: ClassVar[Mapping[str, OwnSetting]] = {}
    permission_arguments: ClassVar[str]  # Matches an argument, or one and the next, that sets permissions.
    mode_arguments: ClassVar[str | None] = None  # Starts one of those that replace a chat's mode.
    modes: ClassVar[Sequence[str]]  # From the narrowest to the widest.
    asking_mode: ClassVar[str]  # Of a chat, without and with `auto_accept_edits`.
    editing_mode: ClassVar[str]
    pushing_modes: ClassVar[str] = ""  # Matches those in which a turn may be able to push unasked.
    can_be_unattended: ClassVar[bool] = True
    routine_stderr: ClassVar[str | None] = None  # Matches lines that explain no failure.
    listens: ClassVar[bool] = True  # Otherwise its input ends with the prompt.
    linger: float | None = None  # How long it gets to exit after its turn. None is as long as it needs.

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.mode = assignment.mode
        self.outbox: list[str] = []  # For the CLI's input. The runner empties it.
        self.session_is_gone = False
        self._last: Event | None = None
        self._replies: list[Callable[[bool], None]] = []

    @classmethod
    def check_arguments(cls, arguments: Sequence[str]) -> None:
        """Refuse those of the user's that cannot keep their meaning."""
        return

    @classmethod
    def options_in(cls, arguments: Sequence[str], known: Mapping[str, str]) -> list[tuple[str, str]]:
        """For a CLI whose protocol takes what were flags. `known` has getopt's long names, and short ones."""
        long_name = {f"-{short}": f"--{name.rstrip('=')}" for name, short in known.items() if short}
        letters = "".join(short + ":" * name.endswith("=") for name, short in known.items() if short)
        try:
            options, rest = getopt.gnu_getopt(list(arguments), letters, list(known))
        except getopt.GetoptError as error:
            options, rest = [], [f"{'-' * min(len(error.opt), 2)}{error.opt}"]
        if rest:
            raise T3pollError(
                f"t3poll cannot pass {one_line(rest[0], 60)} on to {cls.title}.",
                f"Take it out of providers.{cls.provider}.arguments, and repeat `watch` for any watch.",
            )
        return [(long_name.get(name, name), value.removeprefix("=")) for name, value in options]

    @classmethod
    def variables_for(cls, settings: Mapping[str, str]) -> dict[str, str]:
        """What carries those of `own_settings` that are set."""
        return {
            variable: str(Path(value).expanduser()) if value[0] == "~" else value
            for name, value in settings.items()
            if (variable := cls.own_settings[name].variable)
        }

    @classmethod
    def prepare_environment(cls, settings: Mapping[str, str], environment: dict[str, str]) -> None:
        environment |= cls.variables_for(settings)

    @classmethod
    def check_session(cls, session: str) -> None:
        """An id goes into a command line and into paths."""
        if not re.fullmatch(cls.session_pattern, session):
            raise T3pollError(f"{one_line(session, 80)!r} is not a session id of {cls.title}.")

    @classmethod
    def narrower(cls, one: str, other: str) -> str:
        """A mode that allows nothing that either forbids."""
        if one == other:
            return one
        return min(one, other, key=cls.modes.index) if {one, other} <= set(cls.modes) else cls.modes[0]

    @classmethod
    def only_plans(cls, mode: str) -> bool:
        return mode.partition("+")[0] == "plan"

    @classmethod
    def unattended_mode(cls, mode: str) -> str:
        """The narrowest, from `mode` up, in which an unattended turn can do its work."""
        return cls.asking_mode if cls.only_plans(mode) else mode

    @classmethod
    def without_permissions(cls, arguments: Sequence[str]) -> list[str]:
        kept, rest = [], list(arguments)
        while rest:
            word = rest.pop(0)
            if re.fullmatch(cls.permission_arguments, word):
                continue
            if rest and re.fullmatch(cls.permission_arguments, f"{word} {rest[0]}"):
                rest.pop(0)
            else:
                kept.append(word)
        return kept

    @abstractmethod
    def arguments(self) -> list[str]:
        """All that follows the program."""

    def variables(self) -> dict[str, str]:
        """What the turn adds to the environment."""
        return {}

    @abstractmethod
    def begin(self) -> None:
        """Say the first words to the CLI."""

    @abstractmethod
    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        """The events of one line. SessionNamed may repeat, and the last Done or Error counts."""

    def look_around(self) -> Iterable[Event]:
        """Called between lines, for what no line will tell."""
        return ()

    def send(self, **message: object) -> None:
        self.outbox.append(f"{json.dumps(message)}\n")

    def approval(self, reply: Callable[[bool], None], **fields: Any) -> Approval:
        """`reply` must allow this one call at most: what lasts longer, t3poll remembers itself."""
        self._replies.append(reply)
        return Approval(id=str(len(self._replies) - 1), **fields)

    def is_allowed_unattended(self, approval: Approval) -> bool:
        """For a CLI that cannot be told beforehand what an unattended turn may do."""
        return False

    def answer(self, approval: Approval, *, allow: bool) -> None:
        self._replies[int(approval.id)](allow)

    def read(self, line: dict[str, Any]) -> Iterator[Event]:
        for event in self.parse(line):
            if isinstance(event, Text | Reasoning | ToolStart):
                self._last = event
            yield event

    def passage(self, kind: type[Text] | type[Reasoning], text: str) -> Event:
        """The start of a new message, which must not run into the one before."""
        return kind(f"\n\n{text}" if isinstance(self._last, kind) else text)


def tool_start(call: str, name: str, arguments: object) -> ToolStart:
    given = arguments if isinstance(arguments, dict) else {}
    telling = next((given[key] for key in _TELLING_INPUTS if isinstance(given.get(key), str)), None)
    detail = telling or (json.dumps(given, ensure_ascii=False) if given else "")
    kept = {
        key: shorten(item, OUTPUT_LIMIT) if isinstance(item, str) else item for key, item in given.items()
    }
    return ToolStart(id=call, name=one_line(name, 80), detail=one_line(detail[:1000], 200), input=kept)


def tool_end(call: str, status: ToolStatus, output: object) -> ToolEnd:
    return ToolEnd(id=call, status=status, output=shorten(text_in(output), OUTPUT_LIMIT))


def diff_of(path: str, old: str, new: str) -> str:
    lines = difflib.unified_diff(_lines(old), _lines(new), path, path, lineterm="")
    return "\n".join(lines)


def edit_in(given: Mapping[str, object]) -> str | None:
    """A tool's input as a diff, if it is an edit. Its lines are counted from the start of what it quotes."""
    match given:
        case {"diff": str(diff)}:
            return diff
        case {"file_path": str(path)} | {"filePath": str(path)} | {"path": str(path)}:
            old, new = (
                next((text for key in keys if isinstance(text := given.get(key), str)), None)
                for keys in (_OLD_TEXT_INPUTS, _NEW_TEXT_INPUTS)
            )
            return None if new is None else diff_of(path, old or "", new)
    return None


def _lines(text: str) -> list[str]:
    # Not `splitlines`, which would take a control character for the end of a line, and so hide it.
    return text.removesuffix("\n").split("\n") if text else []


def run_in(folder: object, usual: Path, command: str) -> str:
    """The same words are another command in another folder."""
    return f"cd {shlex.quote(str(folder))} && {command}" if folder and folder != str(usual) else command


def text_in(content: object) -> str:
    """The text of a string, a content block or a list of them."""
    match content:
        case str():
            return content
        case list():
            return "\n".join(filter(None, map(text_in, content)))
        case {"text": inner} | {"content": inner} | {"message": inner}:
            return text_in(inner)
    return ""


def count(figures: object, *names: str) -> int:
    """The sum of those of `names` that are there."""
    found = [figures.get(name) for name in names] if isinstance(figures, dict) else []
    return sum(figure for figure in found if isinstance(figure, int))
