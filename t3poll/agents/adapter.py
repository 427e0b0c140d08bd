"""What a provider's protocol must know: its flags and its stream."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from t3poll.agents.events import Done, Error, Event, Reasoning, Text, ToolEnd, ToolStart, ToolStatus
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line, shorten

OUTPUT_LIMIT = 16_000
UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TELLING_INPUTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")


class UnknownLine(Exception):
    """The runner keeps such a line for debugging, and goes on."""


class OwnSetting(NamedTuple):
    """A setting that only one provider has."""

    kind: Literal["folder", "url"]
    about: str
    variable: str | None = None  # Carries it to the CLI.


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
    routine_stderr: ClassVar[str | None] = None  # Matches lines that explain no failure.
    lingers: bool = False  # It may not exit after its last line.

    def __init__(self, mode: str | None) -> None:
        self.mode = mode  # None leaves permissions to the user's own arguments.
        self._last: Event | None = None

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
    def arguments(self, own: Sequence[str], session: str | None, folder: Path) -> list[str]:
        """All that follows the program, with the user's `own` arguments in their place."""

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What the mode adds to the environment."""
        return {}

    @abstractmethod
    def parse(self, line: dict[str, Any]) -> Iterator[Event]:
        """The events of one line. SessionNamed may repeat, and the last Done or Error counts."""

    def heed(self, stderr_line: str) -> Error | None:
        """An Error ends the turn at once."""
        return None

    def ending_at_exit(self) -> Done | None:
        """For a CLI that says it is done only by exiting with 0."""
        return None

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
