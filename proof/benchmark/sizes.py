"""Each command and tool on a small input, a large one, and ten times that. GitHub answers at once here."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from proof.benchmark.commands import hook_event
from proof.benchmark.measuring import Session, forget_budgets, megabytes, new_token, row, timed
from tests.destinations.agent.sessions import Claude
from tests.waiting import until
from tests.world import comment, job, run

# Comments, checks, T3 threads and ended watches. For every 14 threads there is another open pull request.
SIZES = {"small": (3, 2, 3, 1), "large": (3_000, 500, 700, 5_000), "10x": (30_000, 5_000, 7_000, 50_000)}
LOG = (
    "".join(f"2027-01-01T10:00:00.0000000Z collected item {number}\n" for number in range(5000))
    + "##[error]Failed."
)


def fill(stage, comments, checks, threads, ended):
    pull = stage.pull
    pull.apply(run("in_progress"))
    pull.apply(*(job(f"shard {n}", "success" if n % 10 else "failure", log=LOG) for n in range(checks)))
    for number in range(comments):
        text = f"Remark {number}. " + "The retry counter is never reset. " * (1 + number % 20)
        by = "coderabbitai[bot]" if number % 5 == 0 else "alice"
        pull.do("inline" if number % 3 == 0 else "comment", id=str(number), by=by, body=text)
    for _ in range(threads):
        stage.t3.add_thread()
    for number in range(1 + threads // 14):
        stage.github.add_pull(2000 + number, "acme/others")
    stage.run("stop", stage.run("watch", stage.github.add_pull(1).url, "--thread", stage.thread)["id"])
    with closing(sqlite3.connect(stage.home / "ledger.sqlite")) as db, db:
        changed = {"id": "lower(hex(randomblob(16)))", "number": "1000 + n", "url": "url || n"}
        columns = ", ".join(
            changed.get(name, name) for _, name, *_ in db.execute("PRAGMA table_info(watches)")
        )
        count = "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ?)"
        db.execute(f"{count} INSERT INTO watches SELECT {columns} FROM watches, counted", (ended,))
        entries = "SELECT id, ended_at, 'watch', 'Stopped.' FROM watches"
        db.execute(f"INSERT INTO history (watch, at, kind, text) {entries}")
    time.sleep(3)  # So that the comments are no longer the last moment's.


def measure(stage):
    url, thread, figures = stage.pull.url, stage.thread, {}

    def command(name, *arguments, **options):
        environment = stage.environment | {"GH_TOKEN": new_token(stage)}
        figures[name], _, out = timed([*stage.command, *arguments], environment, **options)
        return out.decode()

    command("watch", "watch", url, "--thread", thread, "--interval", "3600")
    (consumer,) = stage.consumers()
    forget_budgets(stage)  # Or the poll would be timed waiting for the minute that `watch` used up.
    stage.pull.apply(comment("new", "bob"))
    began, served = time.time(), len(stage.github.served)
    with closing(sqlite3.connect(stage.home / "ledger.sqlite")) as db, db:
        db.execute("UPDATE watches SET due = 0, tick_at = 0 WHERE ended_at IS NULL")
    until(lambda: stage.t3.messages(thread), seconds=90)
    figures["a poll that finds a comment, to the wake"] = stage.t3.arrivals(thread)[0] - began
    figures["that poll, requests"] = len(stage.github.served) - served
    figures["consumer, MB"] = megabytes(consumer)
    forget_budgets(stage)
    assert "Woke" in command("wake", "wake", url)
    served = len(stage.github.served)
    command("status", "status", url)
    figures["status, requests"] = len(stage.github.served) - served
    command("list", "list")
    command("list --threads", "list", "--threads")
    assert "/pull/2000" in command("list --unwatched", "list", "--unwatched")
    command("log", "log")
    command("queue", "queue")
    command("stop", "stop", url)
    assert "CI failed" in command("wait, on a failure that stands", "wait", url)
    command("stop --all", "stop", "--all")
    command("wait --until green", "wait", url, "--until", "green", expect=3)
    stage.run("stop", "--all")
    with hook_event(stage, "gh pr create", url, _claude_session(stage)) as event:
        assert "now watches" in command("hook, after gh pr create", "hook", "claude", stdin=event)
    stage.run("stop", "--all")
    for tool, arguments in (
        ("watch", {"pr": url, "threadId": thread}),
        ("status", {"pr": url}),
        ("list", {"threads": True}),
        ("stop", {"id": url}),
    ):
        session = Session(stage, GH_TOKEN=new_token(stage))
        began = time.perf_counter()
        session.call(tool, **arguments)
        figures[f"MCP {tool}"] = time.perf_counter() - began
        if tool == "status":
            figures["MCP status, MB"] = megabytes(session.server)
        session.close()
    return figures


def _claude_session(stage):
    with mock.patch.dict(os.environ, stage.environment):
        Path(stage.environment["PATH"]).mkdir()
        return Claude().id


def three_sizes(new_stage):
    columns = []
    for size in SIZES.values():
        with new_stage(protocol=2) as stage:
            stage.github.hourly_limit = 10**6
            fill(stage, *size)
            columns.append(measure(stage))
    for name in columns[0]:
        small, large, tenfold = (column[name] for column in columns)
        row(
            f"{name} ({', '.join(SIZES)})",
            f"{small:.2f}, {large:.2f}, {tenfold:.2f}",
            holds=tenfold <= 10 * large,
        )
