"""A real git remote behind the simulated GitHub: CI that reads what was pushed, a reviewer, and `gh`."""

import json
import subprocess
import threading
import time
from pathlib import Path

from proof.machine import Machine, program
from proof.sandbox import until
from t3poll.simulator.github import Pull
from t3poll.simulator.server import LoopbackServer, Request, Response

REMOTE = "git://127.0.0.1:9418/widgets.git"
CI_SECONDS = 4
_GH = """
import json, sys, urllib.request
print(urllib.request.urlopen(URL, json.dumps(sys.argv[1:]).encode()).read().decode())
"""


class Forge:
    """CI fails on a commit with the file `broken/JOB`, and at the first try on one with `flaky`."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._bare = machine.sandbox.scratch / "remote" / "widgets.git"
        self._lock = threading.Lock()
        self._tested: dict[int, str] = {}
        self._finish_at: dict[int, tuple[float, bool]] = {}
        self.pulls: dict[int, Pull] = {}
        self.is_open = False
        machine.run("git", "init", "-q", "--bare", "-b", "main", self._bare)
        serve = ["--export-all", "--enable=receive-pack", "--listen=127.0.0.1", "--reuseaddr"]
        subprocess.Popen(
            ["git", "daemon", *serve, f"--base-path={self._bare.parent}"], env=machine.environment
        )
        until(lambda: not machine.attempt("git", "ls-remote", REMOTE).returncode, "the remote")
        program(machine.sandbox.programs / "gh", _GH.replace("URL", repr(LoopbackServer(self._gh).url)))
        machine.run("git", "init", "-q", "-b", "main")
        machine.run("git", "remote", "add", "origin", REMOTE)
        self.commit(machine.project, {"shared.txt": "first\n", ".gitignore": ".claude/\n"})
        threading.Thread(target=self._run_ci, daemon=True).start()

    def commit(self, folder: Path, files: dict[str, str | None]) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).unlink() if text is None else (folder / name).write_text(text)
        script = "git add -A && git commit -qm Change && git push -qu origin HEAD"
        self._machine.run("sh", "-c", script, folder=folder)

    def open_pull(self, number: int, files: dict[str, str | None]) -> tuple[Pull, Path]:
        pull = self._machine.github.add_pull(number)
        pull.do("require", contexts=[], approvals=1)
        folder = self._machine.sandbox.home / "my trées" / pull.branch
        self._machine.run("git", "worktree", "add", "-q", "-b", pull.branch, folder)
        self.commit(folder, {f"feature-{number}.txt": "new\n", **files})
        self.pulls[number], self._tested[number] = pull, self.git("rev-parse", pull.branch)
        self._begin_run(pull)
        return pull, folder

    def git(self, *arguments: str) -> str:
        return self._machine.attempt("git", *arguments, folder=self._bare).stdout.strip()

    def has(self, branch: str, path: str) -> bool:
        return bool(self.git("ls-tree", "--name-only", branch, path))

    def base_job(self, state: str) -> None:
        """On a new tip of the base, which all the pull requests share."""
        self.pulls[1].apply({"op": "base_push"}, {"op": "base_job", "name": "build", "state": state})

    def _begin_run(self, pull: Pull) -> None:
        run = pull.head.sha
        pull.apply({"op": "run", "run": run, "state": "in_progress"})
        self._finish_at[pull.number] = (time.monotonic() + CI_SECONDS, False)

    def _run_ci(self) -> None:
        while True:
            time.sleep(1)
            if not self.is_open:
                continue
            tips = dict(
                map(str.split, self.git("branch", "--format=%(refname:short) %(objectname)").splitlines())
            )
            with self._lock:
                for pull in self.pulls.values():
                    if pull.state == "open":
                        self._advance(pull, tips[pull.branch])

    def _advance(self, pull: Pull, tip: str) -> None:
        if tip != self._tested[pull.number]:
            self._tested[pull.number] = tip
            pull.apply({"op": "push"}, {"op": "mergeable", "value": True})
            self._begin_run(pull)
        at, is_rerun = self._finish_at.get(pull.number, (float("inf"), False))
        if time.monotonic() < at:
            return
        del self._finish_at[pull.number]
        if "CONFLICT" in self.git("merge-tree", "--write-tree", "main", tip):
            pull.do("mergeable", value=False)
            return
        job = "build" if self.has(tip, "built") else "test"  # Only the first runs on the base too.
        fails = self.has(tip, f"broken/{job}") or (self.has(tip, "flaky") and not is_rerun)
        result = {"run": pull.head.sha, "state": "failure" if fails else "success"}
        pull.apply({"op": "job", "name": job, **result}, {"op": "run", **result})
        if not fails:
            asks = self.has(tip, "unwelcome")
            verdict = "CHANGES_REQUESTED" if asks else "APPROVED"
            pull.do("review", id=tip, by="alice", state=verdict, body="Please take that out." if asks else "")

    def _gh(self, request: Request) -> Response:
        with self._lock:
            match json.loads(request.body):
                case ["pr", "merge", number]:
                    self.pulls[int(number)].do("merge")
                case ["pr", "comment", number, "--body", body]:
                    self.pulls[int(number)].do("comment", id=body, by="me", body=body)
                case ["run", "rerun", number]:
                    pull = self.pulls[int(number)]
                    pull.do("rerun", run=pull.head.sha)
                    self._finish_at[pull.number] = (time.monotonic() + CI_SECONDS, True)
                case _:
                    return Response(404, b"")
        return Response(200, b"Done.")
