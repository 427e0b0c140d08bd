"""Reading the files that setup edits, and writing a plan: all of it or none."""

import os
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path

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
        return _write_all(order)


def _write_all(files: Sequence[EditedFile]) -> list[Path]:
    backups: list[Path] = []
    begun: list[EditedFile] = []
    try:
        for file in files:
            if file.before is not None:
                if not file.target.stat().st_mode & 0o200:
                    raise T3pollError(f"{file.target} is read-only.", "Make it writable, and try again.")
                backups.append(file.path.with_name(f"{file.path.name}.t3poll-{os.urandom(6).hex()}.bak"))
                write_private(backups[-1], file.before)
            _check_unchanged(file)
            begun.append(file)
            _save(file.target, file.after)
    except BaseException as error:
        left = [str(each.path) for each in reversed(begun) if not _restore(each)]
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


def _restore(file: EditedFile) -> bool:
    """What someone else has written since is left alone."""
    try:
        if _on_disk(file.target) == file.after:
            _save(file.target, file.before)
        return _on_disk(file.target) == file.before
    except (OSError, T3pollError):
        return False


def _save(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink()
    else:
        write_private(path, text)
