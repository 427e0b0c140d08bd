"""Windows' counterpart of modes 600 and 700: an access list that inherits nothing and admits one user."""

import ctypes
import re
import sys
from ctypes import byref
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPVOID, LPWSTR
from functools import cache
from pathlib import Path

assert sys.platform == "win32"

from t3poll.support.system.win32 import THIS_PROCESS, advapi32, check, closed_afterwards, kernel32  # noqa: E402

_TOKEN_QUERY = 0x8
_TOKEN_USER = 1
_SDDL_REVISION = 1
_ACCESS_LIST = 0x4
_GENERIC_WRITE = DWORD(0x4000_0000)
_SHARE_READ_AND_WRITE = 0x3
_CREATE_NEW = 1

# An entry that allows everyone, or all signed-in, interactive, local, guest or domain users. Or no list.
_FOR_OTHERS = re.compile(r"\(A;[^)]*;(WD|AU|IU|BU|BG|DU)\)|NO_ACCESS_CONTROL")

kernel32.CreateFileW.restype = HANDLE


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("size", DWORD), ("descriptor", LPVOID), ("is_inherited", BOOL))


def make_folder(path: Path) -> None:
    """What is made in it later, such as SQLite's journals, inherits the list."""
    check(kernel32.CreateDirectoryW(str(path), byref(_for_this_user("OICI"))), path)


def create_file(path: Path) -> int:
    handle: int = kernel32.CreateFileW(
        str(path), _GENERIC_WRITE, _SHARE_READ_AND_WRITE, byref(_for_this_user("")), _CREATE_NEW, 0, None
    )
    check(handle != HANDLE(-1).value, path)
    return handle


def admits_others(path: Path) -> bool:
    descriptor, text = LPVOID(), LPWSTR()
    is_file = 1
    if code := advapi32.GetNamedSecurityInfoW(
        str(path), is_file, _ACCESS_LIST, None, None, None, None, byref(descriptor)
    ):
        raise ctypes.WinError(code)
    described = advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        descriptor, _SDDL_REVISION, _ACCESS_LIST, byref(text), None
    )
    kernel32.LocalFree(descriptor)
    check(described, path)
    return bool(_FOR_OTHERS.search(_taken(text)))


@cache
def _for_this_user(inheritance: str) -> _SecurityAttributes:
    entries = "".join(f"(A;{inheritance};FA;;;{account})" for account in (_user_id(), "SY"))
    descriptor = LPVOID()
    check(
        advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW(
            f"D:P{entries}", _SDDL_REVISION, byref(descriptor), None
        )
    )
    return _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)


def _user_id() -> str:
    """Not "the owner": what an administrator's terminal makes is owned by a group."""
    opened, text = HANDLE(), LPWSTR()
    user = (LPVOID * 32)()  # It starts with a pointer to the id, which follows.
    check(advapi32.OpenProcessToken(THIS_PROCESS, _TOKEN_QUERY, byref(opened)))
    with closed_afterwards(opened.value) as token:
        check(advapi32.GetTokenInformation(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(DWORD())))
    check(advapi32.ConvertSidToStringSidW(LPVOID(user[0]), byref(text)))
    return _taken(text)


def _taken(text: LPWSTR) -> str:
    value = text.value or ""
    kernel32.LocalFree(text)
    return value
