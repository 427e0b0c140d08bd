"""The user's arguments are those of `codex exec`. Its app server takes most of them only as configuration."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from t3poll.agents import traces
from t3poll.support.environment import path_variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.support.processes import run_program

_UNSANDBOXED = {"sandbox_mode": "danger-full-access", "approval_policy": "never"}
_SWITCHES: dict[str, Mapping[str, str]] = {
    "--approve-for-me": {
        "sandbox_mode": "workspace-write",
        "approval_policy": "on-request",
        "approvals_reviewer": "auto_review",
    },
    "--dangerously-bypass-approvals-and-sandbox": _UNSANDBOXED,
    "--yolo": _UNSANDBOXED,
}
_KEYS = {"--model": "model", "--sandbox": "sandbox_mode"}
_ROOTS = "sandbox_workspace_write.writable_roots"

PASSED_ON = ("--config", "--enable", "--disable", "--strict-config")
KNOWN = {
    "config=": "c",
    "model=": "m",
    "profile=": "p",
    "sandbox=": "s",
    **dict.fromkeys(
        ("enable=", "disable=", "add-dir=", "strict-config", *(name[2:] for name in _SWITCHES)), ""
    ),
    **dict.fromkeys(("skip-git-repo-check", "color="), ""),  # They change nothing here.
}


def home_of(environ: Mapping[str, str]) -> Path:
    return path_variable("CODEX_HOME", environ) or traces.user_home(environ) / ".codex"


def configuration(options: Sequence[tuple[str, str]], home: Path, folder: Path) -> dict[str, Any]:
    """By dotted key. As in Codex, a flag beats `-c`, and that beats the profile."""
    config: dict[str, Any] = {}
    if profile := dict(options).get("--profile"):
        try:
            config.update(_dotted(tomllib.loads(read_text(home / f"{profile}.config.toml"))))
        except tomllib.TOMLDecodeError as error:
            raise T3pollError(f"Codex's profile {profile} is not valid TOML: {error}.") from None
    for key, _, value in (value.partition("=") for name, value in options if name == "--config"):
        config.update(_dotted(_parsed(value.strip()), key.strip()))
    for name, value in options:
        config.update({_KEYS[name]: value} if name in _KEYS else _SWITCHES.get(name, {}))
        if name == "--add-dir":
            config[_ROOTS] = [*config.get(_ROOTS, []), str(folder / value)]
    return config


def saved(environ: Mapping[str, str]) -> dict[str, Any]:
    """config.toml by dotted key. Codex itself says what is wrong with one that cannot be read."""
    with suppress(T3pollError, tomllib.TOMLDecodeError):
        return dict(_dotted(tomllib.loads(read_text(home_of(environ) / "config.toml"))))
    return {}


def allow_commits(config: dict[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
    """The sandbox keeps git's own folders read-only unless each is named, and a worktree has two."""
    asking = ["git", "rev-parse", "--git-dir", "--git-common-dir"]
    with suppress(OSError):
        found = run_program(asking, seconds=30, folder=folder, environment=environ).stdout.splitlines()
        own = config.get(_ROOTS) or saved(environ).get(_ROOTS, [])
        config[_ROOTS] = list(dict.fromkeys([*own, *(str((folder / path).resolve()) for path in found)]))


def _parsed(value: str) -> object:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {value}")["value"]
    return value.strip("\"'")


def _dotted(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """A table with a dot in one of its names, as a path has, cannot be written with dots, and stays whole."""
    if isinstance(value, dict) and not (key and any("." in name for name in value)):
        for name, inner in value.items():
            yield from _dotted(inner, f"{key}.{name}" if key else name)
    else:
        yield key, value
