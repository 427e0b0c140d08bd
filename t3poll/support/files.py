"""Files that only their owner may read, and files that people edit."""

import os
from contextlib import suppress
from pathlib import Path

from t3poll.support.errors import T3pollError
from t3poll.support.system import system


def private_folder(path: Path) -> Path:
    """Create `path`, and any missing parent, closed to other users from the start."""
    if not path.is_dir():
        private_folder(path.parent)
        try:
            system.make_private_folder(path)
        except FileExistsError:
            if not path.is_dir():
                raise
    return path


def private_file(path: Path) -> Path:
    """Create `path` empty if it is missing, so that whatever opens it next finds it private."""
    # Opening an existing database and closing it again would drop this process's locks on it.
    if not path.exists():
        private_folder(path.parent)
        with suppress(FileExistsError):
            os.close(system.create_private(path.resolve()))  # It may be a link to a missing file.
    return path


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step: a reader, or a crash, finds the old text or the new."""
    draft = private_folder(path.parent) / f".{path.name}.{os.urandom(6).hex()}"
    try:
        with os.fdopen(system.create_private(draft), "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        system.when_free(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def read_private(path: Path) -> str:
    """What `write_private` wrote, also while another process is replacing it."""
    return system.when_free(path.read_bytes).decode()


def remove(path: Path) -> None:
    """If it exists, and also while another process is reading it."""
    system.when_free(lambda: path.unlink(missing_ok=True))


def read_text(path: Path, *, limit: int = 4_000_000) -> str:
    """The text of a file that people edit, without a BOM and with its line ends as they are."""
    try:
        with system.when_free(lambda: path.open("rb")) as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise T3pollError(f"{path} is larger than {limit:,} bytes.", "Check that it is the right file.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise T3pollError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise T3pollError(f"Cannot read {path}: {error.strerror}.") from None
