"""The released 0.1.0 fills a state folder, and this version takes over from its running consumer.

Both are driven only as users drive them, so nothing here knows how either stores anything.
"""

import json
import re
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from importlib.resources import files

import pytest

from t3poll import __version__
from tests import release
from tests.programs import stand_in
from tests.stage import STOCK_CONSUMER, Stage, command_in
from tests.waiting import until
from tests.world import comment, green, job, op, run, running

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="0.1.0 finds no agent CLI on Windows")

# Runs an installed script with the wall clock ahead, past the rules' wait for later failures.
LATER = 600
RUN_LATER = f"""\
import runpy, sys, time
time.time = lambda real=time.time: real() + {LATER}
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")"""

RABBIT, CODEX, GREPTILE = "coderabbitai[bot]", "chatgpt-codex-connector[bot]", "greptile-apps[bot]"
CLEAN_SUMMARY = (
    "<!-- This is an auto-generated comment: summarize by coderabbit.ai -->\n"
    "No actionable comments were generated between aaa1111 and bbb2222."
)
FAILURE = [job("test", "failure"), run("failure")]
QUEUE_REMOVAL = [op("queue", state="queued"), op("queue", state="removed")]


@dataclass(frozen=True, kw_only=True)
class Story:
    """A pull request's life. Each step is its changes, and words of the one wake that they bring."""

    start: list = field(default_factory=list)
    options: tuple = ()
    told: list
    new: tuple


STORIES = {
    "a failure and its re-run": Story(
        start=running("lint", "test"),
        told=[
            ([job("lint", "success"), *FAILURE], "CI failed"),
            ([op("rerun", run="a", jobs=["test"]), *FAILURE], "CI failed"),
        ],
        new=([op("rerun", run="a", jobs=["test"]), *green()], "CI passed"),
    ),
    "a pass and the merge queue": Story(
        start=running("test"),
        told=[
            (
                [
                    *green(),
                    op("check", app="scanner", name="scan", state="success"),
                    op("status", context="jenkins", state="success"),
                ],
                "CI passed",
            ),
            ([*QUEUE_REMOVAL, op("mergeable", value=True, state="behind")], "Left merge queue"),
        ],
        new=(QUEUE_REMOVAL, "Left merge queue"),
    ),
    "a block": Story(
        start=[comment("from before the watch")],
        options=("--mute", "approved", "--mute-author", "bob", "--remind", "2h", "--for", "3d"),
        told=[
            ([run("action_required"), comment("muted", by="bob")], "CI blocked"),
        ],
        new=([*FAILURE, comment("muted too", by="bob")], "CI failed"),
    ),
    "failed statuses and a conflict": Story(
        told=[
            (
                [
                    op("status", context="jenkins", state="error"),
                    op("check", app="scanner", name="scan", state="failure"),
                ],
                "CI failed",
            ),
            ([op("mergeable", value=False)], "Merge conflict"),
        ],
        new=([op("push")], "Merge conflict"),
    ),
    "people": Story(
        told=[
            (
                [
                    comment("remark"),
                    comment("outsider's", by="stranger1"),
                    op("review", id="r", by="alice", state="CHANGES_REQUESTED", body="Two things."),
                    op("inline", id="i", by="alice", review="r", body="This leaks the file."),
                ],
                "Changes requested",
            ),
            (
                [
                    comment("remark", body="Please rename both."),
                    op("inline", id="answer", by="me", reply_to="i", body="Done.\n<!-- t3poll -->"),
                    op("review", id="approval", by="bob", state="APPROVED"),
                ],
                "Approved",
            ),
        ],
        new=([op("inline", id="i", by="alice", body="This leaks the socket too.")], "alice"),
    ),
    "bots": Story(
        start=[comment("summary", RABBIT, CLEAN_SUMMARY)],
        told=[
            (
                [
                    op("review", id="r", by=RABBIT, state="COMMENTED", body="Actionable comments posted: 1"),
                    op("inline", id="i", by=RABBIT, review="r", body="The lock is released twice."),
                    comment("score", GREPTILE, "<h3>Confidence Score: 3/5</h3>\n<sub>Commit: abc1234</sub>"),
                    comment("preview", "vercel[bot]", "The preview is ready: https://example.com/1"),
                    comment("gate", "sonarqubecloud[bot]", "Quality Gate passed. 2 New issues"),
                    comment("finding", "linter[bot]", "Line 40 shadows a builtin, as of 2027-01-02 10:00."),
                ],
                "coderabbitai",
            ),
            ([op("react", by=CODEX, content="+1")], "codex"),
        ],
        new=([op("inline", id="another", by=RABBIT, body="The retry never ends.")], "coderabbitai"),
    ),
}


@pytest.fixture(scope="module")
def released(pytestconfig, tmp_path_factory):
    """The command of 0.1.0. A module's fixture runs before PATH is emptied."""
    git = [shutil.which("git"), "-C", pytestconfig.rootpath]
    if not git[0] or subprocess.run([*git, "cat-file", "-e", release.COMMIT], capture_output=True).returncode:
        pytest.skip("0.1.0 comes from the git history, which this copy lacks")
    return command_in(release.unpack(pytestconfig.rootpath, tmp_path_factory.mktemp("released"), git[0]))


class Clock:
    ahead = 0

    def __call__(self):
        return time.time() + self.ahead


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def stage(tmp_path, clock):
    with Stage(tmp_path, clock=clock) as stage:
        yield stage


class Watched:
    """A pull request with a thread and a token, and so a rate budget, of its own."""

    def __init__(self, stage, number):
        self._stage = stage
        self.pull, self.thread = stage.github.add_pull(number), stage.t3.add_thread()
        self._token = f"ghp_simulated{number}"
        stage.github.tokens.add(self._token)

    def start(self, command, *options):
        return self._stage.start(command, self.pull.url, "--interval", "1", *options, GH_TOKEN=self._token)

    @property
    def wakes(self):
        return self._stage.t3.messages(self.thread)

    def reads(self):
        return sum(served.path.endswith(f"/pulls/{self.pull.number}") for served in self._stage.github.served)

    def listed(self):
        return next(watch for watch in self._stage.run("list")["watches"] if watch["pr"] == self.pull.url)


class Sidebar:
    """The extension's side of `sidebar serve`."""

    def __init__(self, stage, version):
        self.rows, self.state = {}, {}
        self._stage, self._server = stage, stage.start("sidebar", "serve")
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.send("hello", folder=str(stage.folder), editor={}, version=version, takeOver=False)

    def _listen(self):
        for reply in map(json.loads, self._server.stdout):
            if reply["type"] == "rows":
                self.rows = ({} if reply["reset"] else self.rows) | {row["id"]: row for row in reply["rows"]}
            elif reply["type"] == "state":
                self.state = reply

    def send(self, kind, **fields):
        print(json.dumps({"type": kind, **fields}), file=self._server.stdin, flush=True)

    def shown(self):
        """Of a wake, its links: the words around them are drawn anew."""
        rows = ((row["kind"], row.get("html") or row["output"]) for row in self.rows.values())
        return [(kind, re.findall('href="(.*?)"', text) if kind == "wake" else text) for kind, text in rows]

    def wait_for_answers(self, count):
        until(
            lambda: (
                self.shown().count(("text", "<p><strong>Done</strong></p>\n")) == count
                and self.state.get("working") is False
            ),
            what=f"answer {count} in the sidebar",
        )

    def close(self):
        self._server.terminate()
        self._listener.join()
        self._stage.finish(self._server)


class Claude:
    """A stand-in for Claude Code, on the stage's PATH."""

    def __init__(self, stage):
        self._stage = stage
        source = files("tests.sidebar").joinpath("fake_claude.py").read_text(encoding="utf-8")
        self._program = stand_in(stage.folder / "bin" / "claude", source)
        stage.callback(self.finish_turns)

    def begin_session(self):
        self._stage.finish(self._stage.start("--permission-mode", "acceptEdits", command=[self._program]))
        return self.newest_session()

    def newest_session(self):
        return f"s{self._calls()[-1]['pid']}"

    def resumptions(self, session):
        return [call for call in self._calls() if call["resume"] == session]

    def prolong_turns(self):
        (self._stage.folder / "behaviour").write_text("slow")

    def finish_turns(self):
        (self._stage.folder / "go").touch()

    def _calls(self):
        return list(map(json.loads, (self._stage.folder / "calls").read_text().splitlines()))


def play(steps):
    """One step for each of several pull requests, side by side."""
    before = {watched: len(watched.wakes) for watched in steps}
    for watched, (changes, _) in steps.items():
        watched.pull.apply(*changes)
    for watched, (_, words) in steps.items():
        wakes = until(lambda w=watched: w.wakes[before[w] :], what=f"a wake with {words!r}")
        assert len(wakes) == 1 and words in wakes[0], wakes


def let_polls_pass(watches):
    """Enough for one to see a change, one to confirm it, and its wake to be sent."""
    enough = {watched: watched.reads() + 3 for watched in watches}
    until(lambda: all(watched.reads() >= enough[watched] for watched in watches), what="three polls")


def items(wake):
    return [line for line in wake.splitlines() if line.startswith("- ")]


def lasting(stage):
    """What `list` and `log` show that neither time nor an upgrade may change."""
    passing = ("lastPoll", "deliveryStatus", "lastTurn")
    watches = {
        watch["id"]: {name: value for name, value in watch.items() if name not in passing}
        for watch in stage.run("list")["watches"]
    }
    return watches, [
        entry for entry in stage.run("log", "--limit", "500")["entries"] if entry["kind"] == "wake"
    ]


def test_upgrade_loses_nothing_and_tells_nothing_again(stage, clock, released):
    current, stage.command = stage.command, released
    claude = Claude(stage)
    stories = {Watched(stage, number): story for number, story in enumerate(STORIES.values(), 100)}
    held, in_doubt, merged, in_terminal, of_agent, of_chat = (Watched(stage, n) for n in range(200, 206))

    # 0.1.0 begins a chat and the watches.
    sidebar = Sidebar(stage, "0.1.0")
    sidebar.send("ask", text="Open a pull request.")
    sidebar.wait_for_answers(1)
    chat, session = claude.newest_session(), claude.begin_session()
    for watched, story in stories.items():
        watched.pull.apply(*story.start)
    clients = [
        *(each.start("watch", "--thread", each.thread, *story.options) for each, story in stories.items()),
        *(each.start("watch", "--thread", each.thread) for each in (held, in_doubt, merged)),
        of_agent.start("watch", "--agent", f"claude:{session}"),
        of_chat.start("watch", "--agent", f"claude:{chat}"),
    ]
    stage.finish(in_terminal.start("wait", "--timeout", "0"))
    (old_consumer,) = {stage.result(client)["worker"]["pid"] for client in clients}

    # It tells the stories, and is left with news that a thread or a terminal has yet to take.
    stage.t3.set_state(held.thread, "approval")
    held.pull.apply(comment("held"), run("in_progress"), *FAILURE)
    for watched in (in_terminal, of_chat):
        watched.pull.apply(comment("first"))
    play({merged: ([op("merge")], "Merged")} | {each: story.told[0] for each, story in stories.items()})
    play({each: story.told[1] for each, story in stories.items() if story.told[1:]})

    # The chat has had a wake, and its settings now hold the next one back.
    sidebar.wait_for_answers(2)
    sidebar.send("editor", editor={"providers": {"claude": {"enabled": False}}})
    until(lambda: any("turned off" in (watch["detail"] or "") for watch in sidebar.state["watches"]))
    conversation = sidebar.shown()
    sidebar.close()

    # A turn is under way, and T3 has taken a command without saying so.
    until(lambda: not any(watch["pendingDelivery"] for watch in stage.run("list")["watches"]))
    claude.prolong_turns()
    stage.t3.inject("accept_without_answer")
    for watched in (of_chat, of_agent, in_doubt):
        watched.pull.apply(comment("second"))
    until(lambda: in_doubt.wakes)
    stage.t3.set_state(in_doubt.thread, "approval")
    until(lambda: of_agent.listed()["lastDelivery"] and of_chat.listed()["pendingChanges"])
    assert in_doubt.listed()["pendingDelivery"]
    assert stage.run("list")["worker"] == {"pid": old_consumer, "version": "0.1.0"}
    watches, log = lasting(stage)
    told = {watched: watched.wakes for watched in (*stories, merged, in_doubt)}

    # The upgrade.
    stage.command = current
    until(lambda: stage.run("list")["worker"].get("version") == __version__, what="the new consumer")
    until(lambda: old_consumer not in [each.pid for each in stage.consumers()], what="the old one to leave")
    watches_now, log_now = lasting(stage)
    assert {key: {name: watches_now[key][name] for name in watches[key]} for key in watches_now} == watches
    assert [{name: now[name] for name in entry} for entry, now in zip(log, log_now, strict=True)] == log
    assert of_agent.listed()["lastTurn"]["state"] == "running"

    # What waited arrives once. A post of the agent's own makes the new rules judge each old story.
    live = [*stories, held, in_doubt, in_terminal, of_agent, of_chat]
    for watched in live:
        watched.pull.apply(comment("own", "me", "Looking into it.\n<!-- t3poll -->"))
    for watched in (held, in_doubt):
        stage.t3.set_state(watched.thread, "idle")
    claude.finish_turns()
    let_polls_pass(live)
    until(lambda: of_agent.listed()["lastTurn"]["state"] == "finished", what="the old turn to end")

    # Nor does old news come back once a rule's wait has run out.
    stage.kill_consumer()
    clock.ahead, later = LATER, [sys.executable, "-I", "-c", RUN_LATER]
    stage.command = [*later, *current]
    stage.start("tasks.huey", "--quiet", command=[*later, STOCK_CONSUMER])
    let_polls_pass(live)
    assert {watched: watched.wakes for watched in told} == told
    assert len(claude.resumptions(chat)) == 1
    assert len(items(stage.result(in_terminal.start("wait", "--timeout", "0"))["message"])) == 1

    # New news wakes each once, and the chat goes on where it was.
    sidebar = Sidebar(stage, __version__)
    of_agent.pull.apply(comment("third"))
    play({watched: story.new for watched, story in stories.items()})
    sidebar.wait_for_answers(3)
    assert sidebar.shown()[: len(conversation)] == conversation
    until(lambda: len(claude.resumptions(session)) >= 2, what="the agent's next turn")
    let_polls_pass(live)
    until(
        lambda: (
            not any(
                each["pendingChanges"] or each["pendingDelivery"] for each in stage.run("list")["watches"]
            )
        ),
        what="all news to be sent",
    )

    for watched in stories:
        assert [len(items(wake)) for wake in watched.wakes[len(told[watched]) :]] == [1], watched.wakes
    assert (merged.wakes, in_doubt.wakes) == (told[merged], told[in_doubt])
    (wake,) = held.wakes
    assert len(items(wake)) == 2 and "CI failed" in wake and "alice" in wake
    for name, mode in ((session, "acceptEdits"), (chat, "default")):
        calls = claude.resumptions(name)
        assert [(len(items(call["prompt"])), call["mode"]) for call in calls] == [(1, mode)] * 2
