import io
import os
import sys
from pathlib import Path

import click
import psutil
import pytest

from t3poll.cli import main
from t3poll.simulator.t3 import T3Simulator
from t3poll.simulator.t3.home import installed
from tests.programs import stand_in
from tests.service.setup.support import Outcome

# Answers as t3poll does, in a fiftieth of the time.
QUICK_SERVER = """
import json, os, sys
with open(sys.argv[0] + ".starts", "a") as starts:
    print(os.environ["T3POLL_HOME"], file=starts)
if os.path.exists(sys.argv[0] + ".hook"):
    exec(open(sys.argv[0] + ".hook").read())
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
about = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "quick", "version": "0"}}
for request in map(json.loads, sys.stdin):
    result = {"initialize": about, "tools/list": {"tools": tools}}.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
"""


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def make_server(tmp_path):
    def make(name, tools=("watch", "status", "list", "stop")):
        return stand_in(tmp_path / name, f"TOOLS = {tools!r}{QUICK_SERVER}")

    return make


@pytest.fixture
def server(make_server):
    return make_server("my t3pöll")


@pytest.fixture
def t3poll(monkeypatch, capsys):
    """Runs the command line in this process. With `typed`, on a terminal."""

    def run(*arguments, typed=None):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["t3poll", *map(str, arguments)])
            if typed is not None:
                patch.setattr(sys, "stdin", Keyboard("".join(f"{line}\n" for line in typed)))
                patch.setattr(sys.stdout, "isatty", lambda: True)
            with pytest.raises(SystemExit) as exit:
                main()
        return Outcome(exit.value.code or 0, *map(click.unstyle, capsys.readouterr()))

    return run


@pytest.fixture
def setup(t3poll, server):
    return lambda *arguments: t3poll("setup", "--yes", "--runtime-path", server, *arguments)


@pytest.fixture
def protocol():
    return 1


@pytest.fixture
def t3_variables(monkeypatch):
    """What T3's process has besides ours. The simulator lives in this one, which began with the machine's."""
    variables = {}
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {**os.environ, **variables})
    return variables


@pytest.fixture
def t3(protocol, home, t3_variables):
    with T3Simulator(protocol) as simulator, installed(simulator, Path.home() / ".t3"):
        yield simulator


@pytest.fixture
def stopped_t3(home):
    (Path.home() / ".t3" / "userdata").mkdir(parents=True)
