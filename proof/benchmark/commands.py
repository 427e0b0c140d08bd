"""How soon the commands and tools answer."""

import hmac
import json
import time
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from proof.benchmark.measuring import LATENCY, Session, forget_budgets, row, timed
from tests.waiting import until
from tests.world import comment, job, running


class Webhook:
    def __init__(self, stage):
        self.process = stage.start("webhook", "--port", "0", T3POLL_WEBHOOK_SECRET="secret")
        self.url = json.loads("".join(self.process.stdout.readline() for _ in range(4)))["url"]
        self._client = stage.enter_context(httpx.Client(timeout=300))

    def post(self):
        body = json.dumps({"repository": {"full_name": "acme/widgets"}, "pull_request": {"number": 12}})
        signature = "sha256=" + hmac.new(b"secret", body.encode(), "sha256").hexdigest()
        self._client.post(
            self.url, content=body, headers={"X-Hub-Signature-256": signature}
        ).raise_for_status()


def hook_event(stage, command, output, session="none"):
    """A file with what an agent sends its hook after a command."""
    event = {"session_id": session, "cwd": str(stage.folder), "hook_event_name": "PostToolUse"}
    event |= {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output}
    (path := stage.folder / "event.json").write_text(json.dumps(event))
    return path.open("rb")


def start_up(new_stage):
    stage = new_stage()
    python = str(Path(stage.command[0]).with_name("python"))

    def seconds(*command, **options):
        return timed(command, stage.environment, **options)[0]

    def compare(name, run, modules, limit):
        pairs = [(run(), seconds(python, "-c", f"import {modules}")) for _ in range(30)]
        own, floor = map(median, zip(*pairs, strict=True))
        value = f"{own * 1000:.0f} ms, {own / floor:.2f}x importing {modules}"
        row(name, value, limit and f"{limit}x", limit is None or own <= limit * floor)

    def hook(output):
        with hook_event(stage, "make test", output) as event:
            return seconds(*stage.command, "hook", "claude", stdin=event)

    compare("hook, after another command", partial(hook, "12 passed"), "click", 1.5)
    compare("hook, on an event of 50 MB", partial(hook, "push " * 10**7), "click", None)
    stage.github.hourly_limit, session = 10**6, Session(stage)
    for watches in range(1, 501):
        pull = stage.github.add_pull(100 + watches, f"acme/project-{watches % 20}")
        session.call("watch", pr=pull.url, threadId=stage.t3.add_thread(), intervalSeconds=3600)
        forget_budgets(stage)
        if watches in (1, 500):
            compare(
                f"list, {watches} watching", partial(seconds, *stage.command, "list"), "click, sqlite3", 2.5
            )
    stage.run("stop", "--all")

    pairs = []
    for _ in range(12):
        began = time.perf_counter()
        session = Session(stage)
        tools = session.ask("tools/list")
        elapsed = time.perf_counter() - began
        session.close()
        # Without the time that Python takes to exit, which the server's figure does not have either.
        pairs.append((elapsed, seconds(python, "-c", "import mcp, os; os._exit(0)")))
    own, floor = map(median, zip(*pairs, strict=True))
    row(
        "MCP start to tools/list",
        f"{own:.2f} s, {own / floor:.2f}x importing mcp",
        "1.15x",
        own <= 1.15 * floor,
    )
    size = len(json.dumps(tools, separators=(",", ":")))
    row("The tool list", f"{size} bytes", "under 4 KB", size < 4000)


def webhook_to_wake(new_stage):
    delays, sends, exits = [], [], []
    for protocol in (1, 2):
        stage = new_stage(latency=LATENCY, protocol=protocol)
        stage.run("watch", stage.pull.url, "--thread", stage.thread, "--interval", "3600")
        webhook = Webhook(stage)
        for number in range(10):
            time.sleep(2.03)
            name = f"run {number}"
            stage.pull.apply(
                *(
                    [comment(name)]
                    if number % 2
                    else [*running("a", "b", name=name), job("a", "failure", name)]
                )
            )
            began = time.time()
            webhook.post()
            stage.messages(number + 1)
            arrived = stage.t3.arrivals(stage.thread)[-1]
            delays.append(arrived - began)
            # From the poll's last reply, so judging and storing are in it too.
            sends.append(arrived - max(s.at for s in stage.github.served if s.at < arrived) - LATENCY / 2)
        stage.run("stop", "--all")
        began = time.time()
        until(lambda stage=stage: not stage.consumers())
        exits.append(time.time() - began)
    row("Consumer's exit after stop", f"worst {max(exits):.2f} s", "within 3 s", max(exits) < 3)
    row(
        "Webhook to wake",
        f"median {median(delays):.2f} s, worst {max(delays):.2f} s",
        "under 2 s",
        max(delays) < 2,
    )
    row(
        "News to command sent",
        f"median {median(sends):.3f} s, worst {max(sends):.3f} s",
        "under 0.3 s",
        max(sends) < 0.3,
    )
