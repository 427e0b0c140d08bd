"""Clocks, meters and the report's rows."""

import itertools
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from tests.stage import Stage

LATENCY = 0.1
missed = []
_tokens = itertools.count()


def row(measure, value, target="", holds=True):
    if not holds:
        missed.append(measure)
    notes = "; ".join(filter(None, (target and f"target: {target}", f"load {os.getloadavg()[0]:.1f}")))
    sys.stdout.write(f"{'ok    ' if holds else 'MISSED'}  {measure}: {value}  ({notes})\n")


def cpu_seconds(pid):
    """Of threads that have ended too, and finer than the 10 ms of /proc/PID/stat."""
    return time.clock_gettime(~pid << 3 | 2)  # Linux's id for a process's CPU clock.


def megabytes(process):
    """The most that it has ever held."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def spread(number):
    """From 0 to 1, evenly for any count, and in step with no period."""
    return (number * 0.6180339887 + 0.5) % 1


def sleep_until(moment):
    time.sleep(max(0, moment - time.time()))


def new_token(stage):
    """With a rate budget and a cache of its own."""
    token = f"ghp_benchmark{next(_tokens)}"
    stage.github.tokens.add(token)
    return token


def forget_budgets(stage):
    """For setting a stage, where the limit on requests a minute would only make the benchmark long."""
    with closing(sqlite3.connect(stage.home / "cache.sqlite")) as db, db:
        db.execute("DELETE FROM entries WHERE key BETWEEN 'budget of ' AND 'budget of~'")


def spending(stage, *, minutes):
    """Requests a minute and points an hour."""
    requests, points = len(stage.github.served), stage.github.points.total()
    time.sleep(60 * minutes)
    requests, points = len(stage.github.served) - requests, stage.github.points.total() - points
    return requests / minutes, points * 60 / minutes


def timed(command, environment, *, expect=0, stdin=subprocess.DEVNULL):
    """Seconds, CPU seconds and standard output."""
    began = time.perf_counter()
    quiet = {"stdin": stdin, "stderr": subprocess.DEVNULL if expect else None}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, **quiet) as child:
        out = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == expect, (command, child.returncode)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, out


class Session:
    """An MCP session in plain JSON-RPC, so that no client library's time is in the figures."""

    def __init__(self, stage: Stage, **variables):
        self.server = stage.start("mcp", **variables)
        client = {"name": "benchmark", "version": "0"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})

    def ask(self, method, **params):
        self._send({"id": 1, "method": method, "params": params})
        return json.loads(self.server.stdout.readline())["result"]

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def close(self):
        self.server.communicate()

    def _send(self, message):
        self.server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message) + "\n")
        self.server.stdin.flush()
