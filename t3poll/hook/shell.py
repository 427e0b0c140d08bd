"""The commands in a shell script, apart from the text that it only quotes. Nothing is expanded."""

import re
from itertools import pairwise
from typing import NamedTuple

UNKNOWN = "$"  # Stands for what a substitution would give.

_TOKEN = re.compile(
    r"(?P<gap>(?:[^\S\n]|\\\r?\n)+|#.*)"
    r"|(?P<heredoc><<(?!<)-?)"
    r"|(?P<redirect>\d*[<>]+[&|]?|&>+)"
    r"|(?P<end>&&|\|[|&]?|[\n;&()])"
)
_PIECE = re.compile(
    r"""(?P<plain>[^\s'"\\;&|()<>`$]+|\$(?![('])) | '(?P<single>[^']*)'? | \$'(?P<c>(?:\\.|[^'\\])*+)'?
    | \\\r?\n | \\(?P<escaped>.?) | (?P<open>"|\$\() | `(?P<ticked>[^`]*)`?""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_PIECE = re.compile(
    r"""(?P<plain>[^"\\`$]+|\$(?!\()) | \\(?P<escaped>.?) | (?P<open>\$\() | `(?P<ticked>[^`]*)`?""",
    re.VERBOSE | re.DOTALL,
)
_LEADING = re.compile(r"\w+\+?=.*|[!{]|if|then|elif|else|do|while|until", re.DOTALL)
_SHELLS = ("sh", "bash", "zsh", "dash", "fish")
# Programs that run the command which follows their own arguments.
_WRAPPERS = (
    "env", "command", "exec", "time", "timeout", "nohup", "nice", "sudo", "stdbuf", "xargs", "retry",
    "direnv", "mise", "op", "rtk",
)  # fmt: skip

Steps = tuple[str, ...]  # The arguments of each `cd` on the way to a folder.


class Command(NamedTuple):
    program: str
    arguments: list[str]
    steps: Steps
    is_captured: bool  # Its output goes to a pipe, a file or a variable.


def commands_in(script: str, programs: tuple[str, ...]) -> list[Command]:
    """The calls of these programs."""
    found: list[Command] = []
    _Reader(script, programs, found).read(())
    return found


class _Reader:
    def __init__(self, script: str, programs: tuple[str, ...], found: list[Command]) -> None:
        self._script, self._programs, self._found = script, programs, found
        self._position = 0
        self._heredocs: list[str] = []

    def read(self, steps: Steps, *, is_nested: bool = False, is_captured: bool = False) -> None:
        """To the end, or if `is_nested` to the closing bracket."""
        words: list[str] = []
        operator, is_redirected = "", False
        while self._position < len(self._script):
            if not (token := self._take(_TOKEN)):
                word = self._word(_PIECE, steps)
                if not operator:
                    words.append(word)
                elif operator in ("<<", "<<-"):
                    self._heredocs.append(word)
                is_redirected |= operator in (">", ">>", "1>", "&>")
                operator = ""
            elif token["end"]:
                steps = self._run(words, steps, is_captured or is_redirected or token[0] in ("|", "|&"))
                words, operator, is_redirected = [], "", False
                if token[0] == "\n":
                    self._skip_heredocs()
                elif token[0] == "(":
                    self.read(steps, is_nested=True, is_captured=is_captured)
                elif token[0] == ")" and is_nested:
                    return
            elif not token["gap"]:
                operator = token[0]
        self._run(words, steps, is_captured or is_redirected)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._script, self._position):
            self._position = found.end()
        return found

    def _word(self, pieces: re.Pattern[str], steps: Steps) -> str:
        texts = []
        while piece := self._take(pieces):
            if piece["open"] == '"':
                texts.append(self._word(_QUOTED_PIECE, steps))
                self._position += 1
            elif piece["open"]:
                self.read(steps, is_nested=True, is_captured=True)
                texts.append(UNKNOWN)
            elif piece["ticked"] is not None:
                self._inner(piece["ticked"]).read(steps, is_captured=True)
                texts.append(UNKNOWN)
            elif piece.lastgroup:
                texts.append(piece[piece.lastgroup])
        return "".join(texts)

    def _skip_heredocs(self) -> None:
        while self._heredocs:
            last_line = re.compile(rf"^\t*{re.escape(self._heredocs.pop(0))}(?=\r?$|\))", re.MULTILINE)
            found = last_line.search(self._script, self._position)
            self._position = found.end() if found else len(self._script)

    def _run(self, words: list[str], steps: Steps, is_captured: bool) -> Steps:
        """Returns the way to the folder of the next command."""
        start = next((at for at, word in enumerate(words) if not _LEADING.fullmatch(word)), len(words))
        if words[start:] and _name(words[start]) in _WRAPPERS:
            known = (*self._programs, *_SHELLS)
            start = next((at for at in range(start, len(words)) if _name(words[at]) in known), len(words))
        program, *arguments = words[start:] or [""]
        if program in ("cd", "pushd"):
            return (*steps, arguments[-1] if arguments else "~")
        if _name(program) in self._programs:
            self._found.append(Command(_name(program), arguments, steps, is_captured))
        elif _name(program) in _SHELLS:
            for flag, script in pairwise(arguments):
                if re.fullmatch(r"-[a-z]*c", flag):
                    self._inner(script).read(steps, is_captured=is_captured)
        return steps

    def _inner(self, script: str) -> "_Reader":
        return _Reader(script, self._programs, self._found)


def _name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
