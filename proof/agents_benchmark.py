"""Measure the harness: its memory over 100 MB of stream, and the delay that it adds to an event.

    python -m proof.agents_benchmark

The CLI is a generator that speaks Claude's stream. Each case runs in a process of its own, for a true peak.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from proof.sandbox import check
from t3poll.agents.events import Done, Event, Text
from t3poll.agents.launch import Launch
from t3poll.agents.registry import adapter_for
from t3poll.agents.runner import Turn

SIZE = 100_000_000
MOST_GROWTH = 64_000_000
MOST_DELAY = 0.020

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
    "small text deltas": f"repeat(delta('a few words of an answer '), {SIZE})",
    "tool results of 1 MB": f"repeat(result(1_000_000), {SIZE})",
    "one line": f"repeat('x' * 100_000, {SIZE}); print()",
}
# Stamped just before the write, on a clock that both processes share.
PACED = "for _ in range(2000): print(delta(repr(time.monotonic())), end='', flush=True); time.sleep(0.002)"


def events_of(source: str) -> Iterator[Event]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "claude")
        program.write_text(f"#!{sys.executable}\n{PRELUDE}{source}\nprint(line(type='result'))\n")
        program.chmod(0o700)
        launch = Launch(adapter=adapter_for("claude"), program=str(program), arguments=(), environment={})
        yield from Turn(launch, "", folder=Path(folder), mode=None).events()


def peak_memory() -> int:
    if sys.platform == "win32":
        sys.exit("This benchmark needs Linux or macOS.")
    else:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str) -> dict[str, float]:
    before, began, count, last = peak_memory(), time.monotonic(), 0, None
    for event in events_of(STREAMS[name]):
        count, last = count + 1, event
    return {
        "done": isinstance(last, Done),
        "events": count,
        "seconds": time.monotonic() - began,
        "peak": peak_memory(),
        "growth": peak_memory() - before,
    }


def main() -> None:
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
        return
    for name in STREAMS:
        seen = json.loads(subprocess.check_output([sys.executable, "-m", "proof.agents_benchmark", name]))
        check(
            seen["done"] and seen["growth"] < MOST_GROWTH,
            f"100 MB as {name}: {seen['events']:,} events in {seen['seconds']:.1f} s, "
            f"peak memory {seen['peak'] / 1e6:.0f} MB, of which {seen['growth'] / 1e6:.0f} MB for the stream",
        )
    delays = [time.monotonic() - float(event.text) for event in events_of(PACED) if isinstance(event, Text)]
    slow = statistics.quantiles(delays, n=100)[-1]
    check(
        slow < MOST_DELAY,
        f"from the CLI's write to the event, {len(delays):,} times: "
        f"median {statistics.median(delays) * 1e3:.2f} ms, "
        f"99th percentile {slow * 1e3:.2f} ms, most {max(delays) * 1e3:.2f} ms",
    )


if __name__ == "__main__":
    main()
