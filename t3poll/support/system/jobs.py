"""Starting a process outside Windows' jobs. An MCP client puts its server in one, and ends all in it at exit.

Node's job lets a process break away. Codex's and the Python SDK's do not, but a process takes its job from
its parent, and Windows lets one name another of the user's processes as that.
"""

import ctypes
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from ctypes import byref, c_size_t
from ctypes.wintypes import BOOL, DWORD, HANDLE, HWND, LPVOID
from pathlib import Path

import psutil

assert sys.platform == "win32"

from t3poll.support.system.win32 import check, closed_afterwards, kernel32  # noqa: E402

_SUSPENDED = 0x4
_UNICODE_ENVIRONMENT = 0x400
_EXTENDED_STARTUP_INFO = 0x8_0000
_FLAGS = _SUSPENDED | _UNICODE_ENVIRONMENT | _EXTENDED_STARTUP_INFO | subprocess.CREATE_NO_WINDOW
_PARENT_ATTRIBUTE = c_size_t(0x2_0000)
_MAY_CREATE_PROCESS_AND_QUERY = 0x80 | 0x400
_FOR_EVER = DWORD(0xFFFF_FFFF)

kernel32.OpenProcess.restype = HANDLE


class _StartupInfo(ctypes.Structure):
    """STARTUPINFOEXW, with the fields that stay zero lumped together."""

    _fields_ = (
        ("size", DWORD),
        ("names", LPVOID * 3),
        ("window", DWORD * 9),
        ("streams", LPVOID * 4),
        ("attributes", LPVOID),
    )


class _ProcessInformation(ctypes.Structure):
    _fields_ = (("process", HANDLE), ("thread", HANDLE), ("ids", DWORD * 2))


def run_outside_jobs(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> int:
    """Its exit code. It has no input or output. Where there is no way out of a job, it runs inside."""
    with ExitStack() as handles:

        def create(flags: int = 0, parent: HANDLE | None = None) -> list[HANDLE]:
            made = _create(command, folder, environment, flags, parent)
            return [handles.enter_context(closed_afterwards(each)) for each in (made.process, made.thread)]

        try:
            process, thread = create(subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:
            process, thread = create()
        # Jobs nest, and a breakaway leaves only those that allow it.
        if _is_in_job(caught := process):
            for parent in _parents_outside_jobs(handles):
                with suppress(OSError):
                    process, thread = create(parent=parent)
                    kernel32.TerminateProcess(caught, 1)
                    break
        kernel32.ResumeThread(thread)
        kernel32.WaitForSingleObject(process, _FOR_EVER)
        code = DWORD()
        check(kernel32.GetExitCodeProcess(process, byref(code)))
        return code.value


def _create(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], flags: int, parent: HANDLE | None
) -> _ProcessInformation:
    """The process is suspended."""
    size = c_size_t()
    kernel32.InitializeProcThreadAttributeList(None, 1, 0, byref(size))
    attributes = ctypes.create_string_buffer(size.value)
    check(kernel32.InitializeProcThreadAttributeList(attributes, 1, 0, byref(size)))
    try:
        if parent:
            width = c_size_t(ctypes.sizeof(parent))
            check(
                kernel32.UpdateProcThreadAttribute(
                    attributes, 0, _PARENT_ATTRIBUTE, byref(parent), width, None, None
                )
            )
        line = ctypes.create_unicode_buffer(subprocess.list2cmdline(command))
        variables = "".join(f"{name}={value}\0" for name, value in sorted(environment.items()))
        startup = _StartupInfo(size=ctypes.sizeof(_StartupInfo), attributes=ctypes.addressof(attributes))
        made = _ProcessInformation()
        created = kernel32.CreateProcessW(
            command[0], line, None, None, False, _FLAGS | flags,
            ctypes.create_unicode_buffer(variables), str(folder), byref(startup), byref(made),
        )  # fmt: skip
        check(created, command[0])
        return made
    finally:
        kernel32.DeleteProcThreadAttributeList(attributes)


def _is_in_job(process: HANDLE) -> bool:
    answer = BOOL()
    return not kernel32.IsProcessInJob(process, None, byref(answer)) or bool(answer)


def _parents_outside_jobs(handles: ExitStack) -> Iterator[HANDLE]:
    user = psutil.Process().username()
    for pid in _possible_parents():
        with suppress(psutil.Error, OSError):
            check(opened := kernel32.OpenProcess(_MAY_CREATE_PROCESS_AND_QUERY, False, pid))
            process = handles.enter_context(closed_afterwards(opened))
            if not _is_in_job(process) and psutil.Process(pid).username() == user:
                yield process


def _possible_parents() -> Iterator[int]:
    """Our ancestors, the nearest first, and then the desktop's shell."""
    yield from (ancestor.pid for ancestor in psutil.Process().parents())
    user32, pid = ctypes.WinDLL("user32"), DWORD()
    user32.GetShellWindow.restype = HWND
    user32.GetWindowThreadProcessId(HWND(user32.GetShellWindow()), byref(pid))
    yield pid.value
