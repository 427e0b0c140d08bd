"""A stage that knows what news it made, and counts what arrived."""

import itertools
import random
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from t3poll.support.files import write_private
from tests.permissions import open_to_others
from tests.stage import Stage, copy_of
from tests.waiting import until

LAUNCH = Path(__file__).with_name("launch.py")


@dataclass(frozen=True)
class Product:
    python: Path
    packages: Path

    @classmethod
    def installed_as(cls, command: Path) -> "Product":
        python = command.with_stem("python")
        find = "import t3poll; print(t3poll.__path__[0])"
        return cls(
            python, Path(subprocess.check_output([python, "-I", "-c", find], text=True).strip()).parent
        )

    def command(self, module: str) -> list[str]:
        return [str(self.python), "-I", str(LAUNCH), str(self.packages), module]

    def altered(self, folder: Path, version: str | None = None, *, endings: dict[str, str]) -> "Product":
        """A copy with code added at the end of some modules."""
        copy_of(self.packages, folder, version)
        for module, ending in endings.items():
            with folder.joinpath(*module.split(".")).with_suffix(".py").open("a") as source:
                source.write(f"\n{ending}\n")
        return replace(self, packages=folder)


class Trial(Stage):
    def __init__(self, folder: Path, product: Product, protocol: int, seed: int, *, scale=1.0, patience=120):
        self.offset = 0.0
        super().__init__(
            folder,
            command=product.command("t3poll"),
            protocol=protocol,
            latency=0.01,
            clock=lambda: time.time() + self.offset,
        )
        self.product = product
        self.random = random.Random(seed)
        self.patience = patience
        self.threads = [self.thread]
        self.posted = []
        self.remarks = []
        self._scale = scale
        self._numbers = itertools.count(100)

    def times(self, count):
        return max(2, round(count * self._scale))

    def another(self, *options, **variables):
        """A watched pull request with a thread and a token, and so a rate budget, of its own."""
        number = next(self._numbers)
        pull, token = self.github.add_pull(number), f"ghp_simulated{number}"
        self.github.tokens.add(token)
        self.threads.append(self.t3.add_thread())
        self.watch(pull, *options, thread=self.threads[-1], GH_TOKEN=token, **variables)
        return pull

    def post(self, pull=None, *, owed=True):
        pull, key = pull or self.pull, f"comment {next(self._numbers)}"
        pull.do("comment", id=key, by="alice", body="Please rename this.")
        if owed:
            self.posted.append(pull.comments[key]["id"])
        return pull.comments[key]["id"]

    def arrived(self):
        """How often each comment was named, and how many more were only counted."""
        text = "\n".join(message for thread in self.threads for message in self.t3.messages(thread))
        counted = sum(map(int, re.findall(r"^- And (\d+) more", text, re.MULTILINE)))
        return Counter(map(int, re.findall(r"#issuecomment-(\d+)", text))), counted

    def lost(self):
        named, counted = self.arrived()
        return max(0, len(set(self.posted) - named.keys()) - counted)

    def repeated(self):
        named, counted = self.arrived()
        return named.total() - len(named) + max(0, counted - len(set(self.posted) - named.keys()))

    def wait(self, condition, what):
        return until(condition, seconds=self.patience, what=what)

    def delivered(self):
        self.wait(lambda: not self.lost(), "all news to arrive")

    def start_consumer(self, **variables):
        """By hand, so that a fault or a time zone can be laid into it."""
        self.kill_consumer()
        child = self.start("consume", command=self.product.command("tasks"), GH_TOKEN=None, **variables)
        assert child.stdout.readline(), child.stderr.read()
        return child

    def with_movable_clock(self, **variables):
        self.move_clock(0)
        self.environment["FAULT_CLOCK"] = str(self.folder / "offset")
        return self.start_consumer(**variables)

    def move_clock(self, seconds):
        self.offset += seconds
        write_private(self.folder / "offset", str(self.offset))

    def drain(self):
        """Once nothing is unsent or frozen, nothing can be repeated any more."""
        self.delivered()

        def settled():
            return not any(w["pendingChanges"] or w["pendingDelivery"] for w in self.run("list")["watches"])

        self.wait(settled, "the ledger to owe nothing")

    def leaks(self):
        secrets = [*self.github.tokens, self.github.token, self.t3.token]
        self.run("log")
        self.run("queue")
        places = {"output": "".join(self.printed), "a message": "".join(self.t3.messages(self.thread))}
        places["the consumer's command line"] = str([process.cmdline() for process in self.consumers()])
        found = [f"{path.name} is open to others" for path in open_to_others(self.home)]
        for path in self.home.rglob("*"):
            if path.is_file() and path.parent.name != "github":
                places[path.name] = path.read_bytes().decode(errors="replace")
        return found + [
            f"a token in {name}" for name, text in places.items() if any(s in text for s in secrets)
        ]


@dataclass(frozen=True)
class Outcome:
    posted: int
    lost: int
    repeated: int
    faults: list[str]
    remarks: list[str]

    @property
    def held(self) -> bool:
        return not (self.lost or self.repeated or self.faults)

    def __str__(self) -> str:
        counts = f"{self.posted} news, {self.lost} lost, {self.repeated} repeated"
        return "; ".join([counts, *self.faults[:2], *self.remarks])


def try_case(case, *arguments, **options) -> Outcome:
    with Trial(*arguments, **options) as trial:
        try:
            case(trial)
            trial.drain()
            faults = trial.leaks()
        except (AssertionError, subprocess.TimeoutExpired) as error:
            faults = [" ".join(str(error).split())[:200] or "an expectation failed"]
        return Outcome(len(trial.posted), trial.lost(), trial.repeated(), faults, trial.remarks)
