"""A real checkout in the working folder, whose remotes on GitHub lead to a bare repository beside it."""

import os
import subprocess
from pathlib import Path

from tests.programs import real_git

ORIGIN = "git@github.com:acme/widgets.git"


class Git:
    def __init__(self, origin=ORIGIN, branch="feature-12"):
        self._program = real_git()
        self("init", "--template=", "-b", branch)
        self("remote", "add", "origin", origin)

    def __call__(self, *arguments):
        """Returns all that it prints."""
        identity = ["-c", "user.name=me", "-c", "user.email=me@example.com"]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.run([self._program, *identity, *arguments], check=True, **output).stdout

    def commit(self):
        self("commit", "--allow-empty", "-m", os.urandom(4).hex())

    def push(self, *arguments):
        if not (bare := Path.home().parent / "pushed.git").exists():
            self("init", "--template=", "--bare", bare)
        return self("-c", f"url.{bare.as_posix()}.insteadOf={ORIGIN}", "push", *arguments)
