"""How many of the lines that matter `status` shows, in a folder of logs labelled as in docs/status.md."""

import json
import lzma
import os
import re
import tempfile
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path
from statistics import mean, median
from unittest import mock

from t3poll.service.status import status
from tests.world import World, job, run

STAMP_OR_COLOUR = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-?]*[ -/]*[@-~]", re.MULTILINE)
ALARMING = re.compile(r"error|fail|fatal|panic|exception", re.IGNORECASE)
GREP_CONTEXT = 3


def through_status(log: bytes, jobs: int) -> str:
    """All the log text in the answer. The jobs' logs are the same, but for their durations."""

    def log_of(number: int):
        return lambda: [re.sub(rb"(?<=\d\.)\d(?=\d* ?m?s\b)", b"%d" % number, log) if number else log]

    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, T3POLL_HOME=home),
        World() as world,
    ):
        world.pull.apply(run("failure"), *(job(f"test ({n})", "failure", log=log_of(n)) for n in range(jobs)))
        failures = status(world.pull.url, Path(home))["failures"]
    return "\n".join(failure["quotedLog"] for failure in failures if "quotedLog" in failure)


def tail(lines: list[str], size: int) -> str:
    return "\n".join(lines).encode()[-size:].decode(errors="ignore")


def grep(lines: list[str], size: int) -> str:
    hits = (number for number, line in enumerate(lines) if ALARMING.search(line))
    near = {hit + step for hit in hits for step in range(-GREP_CONTEXT, GREP_CONTEXT + 1)}
    return tail([line for number, line in enumerate(lines) if number in near], size)


def recall(labels: list[dict], excerpt: str) -> float:
    shown = " ".join(excerpt.split())

    def has(text: str) -> bool:
        return " ".join(text.split()) in shown

    return mean(all(map(has, label["lines"])) or any(map(has, label.get("or_text", ()))) for label in labels)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds labels.json and the logs that it names")
    folder = parser.parse_args().folder
    recalls, sizes = defaultdict(list), defaultdict(list)
    for entry in json.loads((folder / "labels.json").read_text(encoding="utf-8"))["logs"]:
        path = folder / entry["file"]
        log = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        lines = STAMP_OR_COLOUR.sub("", log.decode(errors="replace")).split("\n")
        alone = through_status(log, 1)
        excerpts = {
            "status, one job": alone,
            "status, ten alike": through_status(log, 10),
            "tail, same size": tail(lines, len(alone.encode())),
            "grep, same size": grep(lines, len(alone.encode())),
        }
        for way, excerpt in excerpts.items():
            recalls[way].append(recall(entry["must"], excerpt))
            sizes[way].append(len(excerpt.encode()))
    print(f"{'':20}{'logs':>6}{'mean recall':>13}{'none shown':>12}{'median bytes':>14}{'most bytes':>12}")
    for way, each in recalls.items():
        figures = f"{mean(each):13.3f}{each.count(0):12}{median(sizes[way]):14.0f}{max(sizes[way]):12}"
        print(f"{way:20}{len(each):6}{figures}")


if __name__ == "__main__":
    main()
