"""Reading the files that setup edits, and writing a plan: all of it or none."""

import glob
import os
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_IMODE

from t3poll.edits.documents import BOM, EditedFile, Original, Plan
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text, write_private
from t3poll.support.locks import locked

SIZE_LIMIT = 64_000_000  # An agent may keep its history in its configuration file.


def new_plan() -> Plan:
    return Plan(lambda path: Original(target=path.resolve(), text=_on_disk(path), is_link=path.is_symlink()))


def _on_disk(path: Path) -> str | None:
    if not path.exists():
        return None
    text = read_text(path, limit=SIZE_LIMIT)
    with path.open("rb") as file:
        return BOM + text if file.read(3) == BOM_UTF8 else text


def write(plan: Plan, *, order: Sequence[EditedFile]) -> list[Path]:
    """Returns the backups."""
    with locked(state_home() / "setup.lock", patience=10) as held:
        if not held:
            raise T3pollError("Another `t3poll setup` is writing.", "Try again.")
        for file in plan.files.values():
            _check_unchanged(file)
        backups = _write_all(order)
        for file in order:
            _prune_backups(file.path)
        return backups


def _write_all(files: Sequence[EditedFile]) -> list[Path]:
    backups: list[Path] = []
    begun: list[EditedFile] = []
    modes: dict[Path, int] = {}
    try:
        for file in files:
            if file.before is not None:
                modes[file.target] = S_IMODE(file.target.stat().st_mode)
                if not modes[file.target] & 0o200:
                    raise T3pollError(f"{file.target} is read-only.", "Make it writable, and try again.")
            if file.before is not None and file.needs_backup:
                backups.append(file.path.with_name(f"{file.path.name}.t3poll-{os.urandom(6).hex()}.bak"))
                write_private(backups[-1], file.before)
            _check_unchanged(file)
            begun.append(file)
            _save(file.target, file.after, modes.get(file.target))
    except BaseException as error:
        left = [str(each.path) for each in reversed(begun) if not _restore(each, modes.get(each.target))]
        if not isinstance(error, OSError | T3pollError):
            raise
        cause = f"Cannot write {file.target}: {error.strerror}." if isinstance(error, OSError) else error
        outcome = "Every file is as it was."
        if left:
            outcome = f"Could not put back {', '.join(left)}: see the .bak file beside it."
        raise T3pollError(f"{cause} {outcome}") from None
    return backups


def _check_unchanged(file: EditedFile) -> None:
    if file.path.resolve() != file.target or _on_disk(file.path) != file.before:
        raise T3pollError(f"{file.path} has changed since the plan was made.", "Run setup again.")


def _restore(file: EditedFile, mode: int | None) -> bool:
    """What someone else has written since is left alone."""
    try:
        if _on_disk(file.target) == file.after:
            _save(file.target, file.before, mode)
        return _on_disk(file.target) == file.before
    except (OSError, T3pollError):
        return False


def _prune_backups(path: Path) -> None:
    """The first is the file as it was before t3poll, and the latest undoes this run."""
    with suppress(OSError):
        found = path.parent.glob(f"{glob.escape(path.name)}.t3poll-{'[0-9a-f]' * 12}.bak")
        for backup in sorted(found, key=lambda each: each.stat().st_mtime_ns)[1:-1]:
            backup.unlink()


def _save(path: Path, text: str | None, mode: int | None) -> None:
    """A new file is private."""
    if text is None:
        path.unlink()
    else:
        write_private(path, text)
        if mode is not None:
            path.chmod(mode)
