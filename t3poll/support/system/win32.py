"""Calling Windows' own functions."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.wintypes import HANDLE
from pathlib import Path

assert sys.platform == "win32"

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)

THIS_PROCESS = HANDLE(-1)


def check(succeeded: object, path: Path | str | None = None) -> None:
    """Raise the last call's error, as `os` would."""
    if not succeeded:
        code = ctypes.get_last_error()
        raise OSError(None, ctypes.FormatError(code).rstrip("."), path and str(path), code)


@contextmanager
def closed_afterwards(handle: int | None) -> Iterator[HANDLE]:
    try:
        yield HANDLE(handle)
    finally:
        kernel32.CloseHandle(HANDLE(handle))
