"""Whoever asks t3poll for something, and what their host says about them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Caller:
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    folder: Path = field(default_factory=Path.cwd)
    client: str | None = None  # MCP's `clientInfo.name`. None on the command line.
    meta: Mapping[str, object] = field(default_factory=dict)  # The MCP call's `_meta`.
    session: str | None = None  # Added to the MCP call by a provider's plugin.
