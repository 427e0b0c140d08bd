"""An installed t3poll with real processes, between a simulated GitHub and a simulated T3."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from t3poll.simulator.github import GitHubSimulator
from t3poll.simulator.t3 import T3Simulator
from t3poll.support.files import write_private
from tests.waiting import until

INSTALLED = Path(sysconfig.get_path("scripts"), "t3poll" + sysconfig.get_config_var("EXE"))
STOCK_CONSUMER = INSTALLED.with_stem("huey_consumer")


def copy_of(packages, folder, version=None):
    """Another installation of the t3poll in `packages`, with modules written just now."""
    for package in ("t3poll", "tasks"):
        leave_out = shutil.ignore_patterns("__pycache__", "node_modules")
        shutil.copytree(packages / package, folder / package, ignore=leave_out, copy_function=shutil.copy)
    if version:
        (folder / "t3poll" / "__init__.py").write_text(f'__version__ = "{version}"\n')
    return folder


def command_in(packages, python=sys.executable):
    """The `t3poll` command of the installation in the folder `packages`."""
    run = "import sys; sys.path.insert(0, sys.argv.pop(1)); import t3poll.__main__"
    return [str(python), "-I", "-c", run, str(packages)]


class Stage(ExitStack):
    def __init__(self, folder, *, command=(INSTALLED,), protocol=1, latency=0.0, clock=time.time):
        super().__init__()
        self.command = [str(word) for word in command]
        self.folder = folder
        self.home = folder / "state é"
        self.github = self.enter_context(GitHubSimulator(latency=latency, clock=clock))
        self.t3 = self.enter_context(T3Simulator(protocol, now=clock))
        self.thread = self.t3.add_thread()
        self.pull = self.github.add_pull()
        self.printed = []
        self._children = []
        write_private(folder / "t3 token", self.t3.token)
        self.environment = self.github.environment | {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "PATH": str(folder / "bin"),
            "LANG": "C.UTF-8",
            "T3POLL_HOME": str(self.home),
            "T3POLL_URL": self.t3.url,
            "T3POLL_TOKEN_FILE": str(folder / "t3 token"),
        }
        self.environment |= {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        self.callback(self._end_processes)

    def start(self, *arguments, command=None, **variables):
        """A variable of None is unset."""
        environment = {
            name: value for name, value in (self.environment | variables).items() if value is not None
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = subprocess.Popen(
            [*(command or self.command), *arguments],
            env=environment,
            cwd=self.folder,
            encoding="utf-8",
            **pipes,
        )
        self._children.append(child)
        return child

    def finish(self, child):
        out, err = child.communicate(timeout=600)
        self.printed += [out, err]
        return out, err

    def result(self, child):
        out, err = self.finish(child)
        assert child.returncode == 0, err
        return json.loads(out)

    def run(self, *arguments, **variables):
        return self.result(self.start(*arguments, **variables))

    def refusal(self, *arguments, **variables):
        child = self.start(*arguments, **variables)
        out, err = self.finish(child)
        assert (child.returncode, out, len(err.splitlines())) == (1, "", 1), (
            f"{arguments[0]} did not refuse in one line: {err}"
        )
        assert err.startswith("t3poll: ")
        return err

    def watch(self, pull=None, *options, thread=None, **variables):
        url = (pull or self.pull).url
        return self.run(
            "watch", url, "--thread", thread or self.thread, "--interval", "1", *options, **variables
        )

    def messages(self, count=0):
        until(lambda: len(self.t3.messages(self.thread)) >= count, what=f"wake {count}")
        return self.t3.messages(self.thread)

    def consumers(self):
        found, parents = [], set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_consumer = {"consume", "tasks.huey"} & set(process.cmdline())
                if is_consumer and process.environ().get("T3POLL_HOME") == str(self.home):
                    parents.add(process.ppid())
                    found.append(process)
        # On Windows a command and a virtual environment's Python are launchers, which wait for the real one.
        return [process for process in found if process.pid not in parents]

    def consumer_in(self, child):
        """The pid of the consumer that this command is, or has launched."""
        root = psutil.Process(child.pid)
        return until(lambda: [p.pid for p in self.consumers() if root in (p, *p.parents())])[0]

    def kill_consumer(self):
        def none_was_left():
            # Again and again, since a launcher that was killed may just have started the real one.
            for process in (found := self.consumers()):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            return not found

        until(none_was_left, what="the consumer to die")

    def _end_processes(self):
        for child in self._children:
            with suppress(BrokenPipeError), child:  # Closes its pipes, and waits for it.
                child.kill()
        self.kill_consumer()
