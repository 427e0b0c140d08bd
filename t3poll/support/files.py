"""Files that only their owner may read, and files that people edit."""

import os
from pathlib import Path

from t3poll.support.errors import T3pollError


def private_folder(path: Path) -> Path:
    """Create `path`, and any missing parent, closed to other users from the start."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_file(path: Path) -> Path:
    """Create `path` empty if it is missing, so that whatever opens it next finds it private."""
    # Opening an existing database and closing it again would drop this process's locks on it.
    if not path.exists():
        private_folder(path.parent)
        path.touch(mode=0o600)
    return path


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step: a reader, or a crash, finds the old text or the new."""
    draft = private_folder(path.parent) / f".{path.name}.{os.urandom(6).hex()}"
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path, *, limit: int = 4_000_000) -> str:
    """The text of a file that people edit, without a BOM and with its line ends as they are."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise T3pollError(f"{path} is larger than {limit:,} bytes.", "Check that it is the right file.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise T3pollError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise T3pollError(f"Cannot read {path}: {error.strerror}.") from None
