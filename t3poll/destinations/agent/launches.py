"""The environment in which each watch was asked for. It may hold API keys, so it is not in the ledger."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from t3poll.agents import state_files
from t3poll.agents.launch import Launch
from t3poll.agents.registry import adapter_for
from t3poll.support.errors import T3pollError
from t3poll.support.files import remove, write_private
from t3poll.support.stored import Format

_TIME_TO_STORE_A_WATCH = 600
_FORMAT = Format("an agent's environment")


def keep(launch: Launch) -> str:
    """A new file each time, so that a `watch` that goes on to fail changes nothing for an earlier one."""
    name = f"{os.urandom(12).hex()}.json"
    fields = {
        "provider": launch.provider,
        "program": launch.program,
        "arguments": launch.arguments,
        "environment": launch.environment,
    }
    write_private(_folder() / name, json.dumps(_FORMAT.stamped(fields)))
    return name


def load(name: str) -> Launch:
    try:
        fields = _FORMAT.opened(json.loads((_folder() / name).read_bytes()))
        return Launch(adapter=adapter_for(fields.pop("provider")), **fields)
    except (FileNotFoundError, ValueError):
        raise T3pollError(
            "The agent's saved environment is gone.", "Repeat `watch` to save it again."
        ) from None


def confirm(name: str) -> None:
    """Its watch is stored, so from now on it can go as soon as no watch needs it."""
    with suppress(FileNotFoundError):
        os.utime(_folder() / name, (0, 0))


def prune(needed: Collection[str]) -> None:
    for age, path in state_files.by_age(_folder()):
        if path.name in needed:
            confirm(path.name)
        elif age > _TIME_TO_STORE_A_WATCH:
            remove(path)


def _folder() -> Path:
    return state_files.home() / "launches"
