"""A T3 home that leads discovery to a simulator in this process."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from t3poll.simulator.t3 import T3Simulator


def announce(simulator: T3Simulator, home: Path) -> None:
    """Write the runtime file, as T3 does at each start. Call it again after `move`."""
    runtime = {"version": 1, "pid": os.getpid(), "port": simulator.port, "origin": simulator.url}
    (home / "userdata" / "server-runtime.json").write_text(json.dumps(runtime))


@contextmanager
def installed(simulator: T3Simulator, home: Path) -> Iterator[Path]:
    """Lay `home` out as the desktop app does, with a CLI that can only create pairing credentials."""
    for folder in ("userdata", "bin"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / "userdata" / "environment-id").write_text(f"{simulator.environment_id}\n")
    announce(simulator, home)
    pairing = json.dumps({"credential": simulator.pairing_credential})
    if sys.platform == "win32":
        (home / "bin" / "t3.cmd").write_text(f"@echo {pairing}\n")
    else:
        (home / "bin" / "t3").write_text(f"#!/bin/sh\necho '{pairing}'\n")
        (home / "bin" / "t3").chmod(0o700)
    with (home / "userdata" / "state.sqlite").open("ab"):
        yield home
