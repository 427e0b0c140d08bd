"""Installing the extension with an editor's own command line."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from t3poll.sidebar import vsix
from t3poll.support.errors import T3pollError
from t3poll.support.processes import find_program, run_program
from t3poll.support.text import one_line

EDITORS = ("code", "cursor", "code-server")
_TIME_LIMIT = 180


def find(named: str | None) -> str:
    """The editor that was named, or the only one on PATH."""
    if named and Path(named).name != named:
        named = str(Path(named).expanduser().absolute())
    candidates = (named,) if named else EDITORS
    found = {name: path for name in candidates if (path := find_program(name))}
    if not found:
        raise T3pollError(
            f"No editor's command was found ({', '.join(candidates)}).",
            "Give its path with --editor, or install the file from `t3poll sidebar build` in the editor.",
        )
    if len(found) > 1:
        raise T3pollError(f"Several editors are installed ({', '.join(found)}).", "Choose one with --editor.")
    return found.popitem()[1]


def install(editor: str, arguments: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="t3poll-") as folder:
        package = Path(folder, "t3poll.vsix")
        package.write_bytes(vsix.build())
        command = [editor, *arguments, "--install-extension", str(package), "--force"]
        try:
            result = run_program(command, seconds=_TIME_LIMIT)
        except TimeoutError:
            raise T3pollError(f"{editor} did not install the extension within {_TIME_LIMIT} s.") from None
    if result.returncode:
        said = one_line(result.stderr or result.stdout, 600) or f"exit code {result.returncode}"
        raise T3pollError(f"{editor} did not install the extension: {said}")
