"""The released 0.1.0, from the git history."""

import io
import subprocess
import zipfile

COMMIT = "92e03cde3e07f130ddcb5a0258fdea809cf59f9f"


def unpack(checkout, folder, git="git"):
    """The folder, which now holds its packages."""
    archive = subprocess.check_output(
        [git, "archive", "--format=zip", COMMIT, "t3poll", "tasks"], cwd=checkout
    )
    with zipfile.ZipFile(io.BytesIO(archive)) as packages:
        packages.extractall(folder)
    return folder
