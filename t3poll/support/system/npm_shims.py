"""The batch files that npm, pnpm and Yarn put on Windows' PATH, read so that cmd.exe can be left out."""

import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

_HERE = r"%(?:dp0%|~dp0)\\"
_CALL = re.compile(
    rf'(?:^|&)[ @]*(?:(?P<node>"%_prog%"|node) +(?P<options>(?:-\S+ +)*))?'
    rf'"{_HERE}(?P<target>[^"%]+)" +%\*$',
    re.MULTILINE,
)
_SETTING = re.compile(r'\bSET "?(\w+)=([^"\n]*)', re.IGNORECASE)
_OWN_VARIABLES = {"dp0", "_prog", "PATHEXT", "NODE_PATH"}


def command_behind(shim: Path, find: Callable[[str], str | None]) -> list[str] | None:
    """None for any other batch file, which may do more than start its program."""
    text = shim.read_text(encoding="utf-8", errors="replace")
    call, settings = _CALL.search(text), dict(_SETTING.findall(text))
    if not call or settings.keys() - _OWN_VARIABLES or settings.get("_prog", "node") != "node":
        return None
    target = shim.parent.joinpath(*PureWindowsPath(call["target"]).parts)
    if "node_modules" not in target.parts:
        return None
    if target.suffix == ".cmd":  # Yarn's leads to another.
        return command_behind(target, find)
    if not call["node"]:
        return [str(target)] if target.suffix == ".exe" else None
    node = find(str(shim.with_name("node"))) or find("node")
    if not node or Path(node).suffix in (".cmd", ".bat"):
        return None
    return [node, *call["options"].split(), str(target)]
