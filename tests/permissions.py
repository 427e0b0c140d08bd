"""Who may read a file, by its mode or by Windows' access list."""

import sys

import pytest

from t3poll.support.system import system

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="a link needs a privilege on Windows")


def open_to_others(folder):
    """What of `folder` and all in it is not private."""
    # On Windows, SQLite's own files inherit their folder's list. Wine has no such inheritance.
    inheriting = ("-wal", "-shm") if sys.platform == "win32" else ()
    paths = (path for path in (folder, *folder.rglob("*")) if not path.name.endswith(inheriting))
    return [path for path in paths if path.exists() and system.is_open_to_others(path)]


def open_to_everyone(path):
    if sys.platform != "win32":
        path.chmod(0o755 if path.is_dir() else 0o644)
        return path
    import win32security as security  # It comes with mcp.

    kind = security.DACL_SECURITY_INFORMATION
    descriptor = security.ConvertStringSecurityDescriptorToSecurityDescriptor("D:(A;OICI;FA;;;WD)", 1)
    security.SetFileSecurity(str(path), kind, descriptor)
    return path
