"""The login entry. It runs `list`, which starts the consumer if any watch is live, and exits."""

from collections.abc import Sequence
from pathlib import Path

from t3poll.edits.documents import EditedFile, Plan
from t3poll.support.system.login_entries import login_entry

TITLE = "your login"


def add(plan: Plan, program: Sequence[str], state_home: Path) -> None:
    entry = login_entry()
    for path, text in entry.files([*program, "list"], state_home).items():
        _file(plan, path).replace(text, "Resume the watches once at each login.")
    if obstacle := entry.obstacle():
        plan.note(obstacle)


def remove(plan: Plan) -> None:
    for path in login_entry().files([], Path()):
        _file(plan, path).replace(None, "Remove the login entry.")


def is_there() -> bool:
    return login_entry().path.exists()


def _file(plan: Plan, path: Path) -> EditedFile:
    file = plan.open(EditedFile, path)
    file.needs_backup = False  # Windows would try to open one at each login.
    return file
