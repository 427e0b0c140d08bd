"""Measure the harness beside version 0.1.0: its time and memory over 100 MB, and the delay that it adds.

    python -m proof.agents_benchmark

The CLI is a generator that speaks Claude's stream. Each case runs in a process of its own, for a true peak.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
RUNS = 3
SIZE = 100_000_000
MOST_GROWTH = 64_000_000
MOST_DELAY = 0.020
NOISE = 1.1  # Between two runs of the same code.

PRELUDE = """\
import json, sys, time
def line(**fields): return json.dumps(fields) + "\\n"
def delta(text): return line(type="stream_event", event={"delta": {"type": "text_delta", "text": text}})
def result(size):
    block = {"type": "tool_result", "tool_use_id": "t", "content": "x" * size}
    return line(type="user", message={"content": [block]})
def repeat(piece, total):
    for _ in range(-(-total // len(piece))): sys.stdout.write(piece)
"""
STREAMS = {
    "an empty turn": "",
    "100 MB as small text deltas": f"repeat(delta('a few words of an answer '), {SIZE})",
    "100 MB as tool results of 1 MB": f"repeat(result(1_000_000), {SIZE})",
    "100 MB as one line": f"repeat('x' * 100_000, {SIZE}); print()",
}
# Stamped just before the write, on a clock that both processes share.
PACED = "for _ in range(2000): print(delta(repr(time.monotonic())), end='', flush=True); time.sleep(0.002)"


def harness() -> tuple[Any, Any]:
    """`Turn`, and a maker of Claude's `Launch`, from whichever version is on the path."""
    is_release = os.environ["PYTHONPATH"] != str(CHECKOUT)
    package = "t3poll.harness" if is_release else "t3poll.agents"
    which = (
        {"provider": "claude"}
        if is_release
        else {"adapter": import_module(f"{package}.registry").adapter_for("claude")}
    )
    launch = partial(import_module(f"{package}.launch").Launch, **which, arguments=(), environment={})
    return import_module(f"{package}.runner").Turn, launch


def events_of(source: str) -> Iterator[Any]:
    turn, launch = harness()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "claude")
        program.write_text(f"#!{sys.executable} -IS\n{PRELUDE}{source}\nprint(line(type='result'))\n")
        program.chmod(0o700)
        yield from turn(launch(program=str(program)), "", folder=Path(folder), mode=None).events()


def peak_memory() -> int:
    if sys.platform == "win32":
        sys.exit("This benchmark needs Linux or macOS.")
    else:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str) -> dict[str, float]:
    if name == "delay":
        delays = [time.monotonic() - float(event.text) for event in events_of(PACED) if event.type == "text"]
        return {"median": statistics.median(delays), "slow": statistics.quantiles(delays, n=100)[-1]}
    harness()
    before, began = peak_memory(), time.process_time()
    (last,) = deque(events_of(STREAMS[name]), maxlen=1)
    assert last.type == "done", last
    return {"cpu": time.process_time() - began, "peak": peak_memory(), "growth": peak_memory() - before}


def side_by_side(name: str, release: str) -> list[dict[str, float]]:
    """The release's figures and today's: the least of several runs in turn, since other work only adds."""
    runs: list[list[dict[str, float]]] = [[], []]
    for _ in range(RUNS):
        for seen, root in zip(runs, (release, str(CHECKOUT)), strict=True):
            environment = {**os.environ, "PYTHONPATH": root, "T3POLL_HOME": f"{release}/state"}
            seen.append(
                json.loads(subprocess.check_output([sys.executable, "-P", __file__, name], env=environment))
            )
    return [{figure: min(run[figure] for run in seen) for figure in seen[0]} for seen in runs]


def main() -> None:
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
        return
    from proof.sandbox import check  # It needs today's t3poll, which a measuring process may not have.
    from tests.release import unpack

    with tempfile.TemporaryDirectory() as release:
        unpack(CHECKOUT, release)
        print("Each figure is 0.1.0's, then today's.")
        for name in STREAMS:
            old, new = side_by_side(name, release)
            check(
                new["cpu"] < old["cpu"] * NOISE + 0.05
                and new["peak"] < old["peak"] * NOISE
                and new["growth"] < MOST_GROWTH,
                f"{name}: CPU {old['cpu']:.3f}, {new['cpu']:.3f} s; "
                f"peak memory {old['peak'] / 1e6:.1f}, {new['peak'] / 1e6:.1f} MB, "
                f"of which for the stream {old['growth'] / 1e6:.1f}, {new['growth'] / 1e6:.1f} MB",
            )
        old, new = side_by_side("delay", release)
    check(
        new["slow"] < MOST_DELAY,
        f"from the CLI's write to the event: median {old['median'] * 1e3:.2f}, {new['median'] * 1e3:.2f} ms; "
        f"99th percentile {old['slow'] * 1e3:.2f}, {new['slow'] * 1e3:.2f} ms",
    )


if __name__ == "__main__":
    main()
