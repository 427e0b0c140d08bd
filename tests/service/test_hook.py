import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

from t3poll.cli import cli
from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.service.doctor.hook import check_hook
from t3poll.service.list import list_watches
from t3poll.service.stop import stop
from tests.checkout import ORIGIN, Git
from tests.destinations.agent.sessions import Claude
from tests.service.setup.support import save
from tests.world import Inbox, comment, job, only, run, running

URL = "https://github.com/acme/widgets/pull/12"
PUSHED = "To github.com:acme/widgets.git\n   1a2b3c4..5d6e7f8  HEAD -> feature-12\n"


def event(command, output="", session="main"):
    fields = {"session_id": session, "cwd": str(Path.cwd()), "hook_event_name": "PostToolUse"}
    return json.dumps(
        fields | {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output}
    )


def hook(*arguments, options=(), **fields):
    """What the model is told."""
    done = CliRunner().invoke(cli, ["hook", "claude", *options], event(*arguments, **fields))
    assert (done.exit_code, done.stderr) == (0, ""), done.exception
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def watching():
    return [watch["threadTitle"] for watch in list_watches()["watches"] if watch["status"] == "watching"]


def troubles():
    return [finding.summary for finding in check_hook()]


@pytest.fixture
def git():
    return Git()


@pytest.fixture
def push(world, git, monkeypatch):
    """By a session whose wakes go to the inbox of its name."""

    def bind(name, caller, url):
        to = name.partition(":")[2]
        world.inboxes.setdefault(to, Inbox())
        return Address(kind="t3", key=f"t3:{to}", name=to, title=to, route={})

    monkeypatch.setattr(registry, "bind_session", bind)
    return lambda session="main": hook("git push", PUSHED, session=session)


def test_opening_watches_for_the_calling_session_with_the_servers_variables(world, monkeypatch):
    claude = Claude()
    save(".claude.json", {"mcpServers": {"t3poll": {"env": {"GH_TOKEN": world.github.token}}}})
    monkeypatch.delenv("GH_TOKEN")
    told = hook("gh pr create --fill", URL, session=claude.id)
    assert told.startswith(f"t3poll now watches {URL}") and "\n" not in told
    assert [watch["agent"] for watch in list_watches()["watches"]] == [claude.name]


def test_push_is_announced_once_and_a_failure_then_wakes_once(world, push):
    assert "now watches" in push()
    assert push() == ""
    world.step(*running("test"))
    assert "CI failed" in only(world.step(job("test", "failure"), run("failure")))


def test_push_to_someone_elses_or_an_ended_pull_request_is_ignored(world, push):
    world.pull.author = "alice"
    assert push() == ""
    world.pull.author = "me"
    world.pull.do("close")
    assert (push(), hook("gh pr create", URL), watching(), troubles()) == ("", "", [], [])


def test_stopped_watch_stays_stopped_for_that_session_alone(push):
    push()
    stop(URL, Path.cwd())
    assert (push(), watching()) == ("", [])
    assert push("other") and watching() == ["other"]


def test_push_by_another_session_moves_the_watch_with_its_unsent_news(world, push):
    push()
    world.inbox.held = True
    world.step(comment("held"))
    world.pull.apply(comment("not yet seen", by="bob"))
    assert "now watches" in push("other") and watching() == ["other"]
    world.inbox.held = False
    world.step(*running("test"))
    world.step(job("test", "failure"), run("failure"))
    told = " ".join(world.inboxes["other"].messages)
    assert [told.count(words) for words in ("alice", "bob", "- CI failed")] == [1, 1, 1]
    assert world.inbox.messages == []
    assert "now watches" in push() and watching() == ["main"]


def test_watch_that_was_asked_for_is_not_moved_or_doubled(world, push):
    push()
    world.watch()
    assert "Another session" in push("other")
    assert watching() == ["main"]


def test_session_that_asked_and_pushes_ends_anothers_automatic_watch(world, push):
    push("other")
    world.watch()
    assert (push(), watching()) == ("", ["main"])


def test_reviewers_watch_is_not_in_the_way(world, push):
    world.watch(to="reviewer", pushes=True)
    assert push() and sorted(watching()) == ["main", "reviewer"]


def test_quiet_push_from_a_worktree_counts_only_if_git_made_it(git, push):
    git.commit()
    git("worktree", "add", "-b", "mine", "../my tree")
    command = "cd '../my tree' && git push -q origin HEAD:feature-12"
    with chdir("../my tree"):
        git.commit()
    assert hook(command, "error: failed to push some refs") == ""
    git.push("-q", "origin", "mine:feature-12")
    assert "now watches" in hook(command)


def test_push_to_a_fork_finds_the_pull_request_upstream(world, git, push):
    world.pull.from_fork = True
    git("config", "remote.origin.pushurl", ORIGIN.replace("acme", "me"))
    assert push() == ""
    assert "now watches" in hook("git push", PUSHED.replace("acme", "me"))


def test_pull_request_whose_url_was_not_shown_is_found_by_its_branch(push):
    assert URL in hook("gh pr create --fill > /dev/null")


def test_push_elsewhere_than_github_asks_nothing(world, push):
    assert hook("git push heroku", PUSHED.replace("github.com", "git.example.com")) == ""
    assert (world.github.served, troubles()) == ([], [])


def test_it_is_off_when_told_so_and_outside_the_t3_that_it_is_for(world, push, monkeypatch):
    assert hook("git push", PUSHED, options=["--t3", str(Path.home() / ".t3"), "claudeAgent"]) == ""
    entry = save(".claude.json", {"mcpServers": {"t3poll": {"enabled": False}}})
    assert push() == ""
    entry.unlink()
    monkeypatch.setenv("T3POLL_AUTO_WATCH", "off")
    assert (push(), world.github.served, troubles()) == ("", [], [])


def test_trouble_goes_to_doctor_until_it_is_mended(world, push, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("GH_TOKEN")
        assert push() == hook("gh pr create", URL) == ""
    assert ["No GitHub token" in trouble for trouble in troubles()] == [True, True]
    assert push() and troubles() == []


def test_bug_goes_to_doctor_too(push, monkeypatch):
    monkeypatch.setattr(registry, "bind_session", None)
    assert push() == "" and "a bug (TypeError)" in only(troubles())


def test_it_gives_up_before_the_agent_would():
    stuck = (
        "import threading; from t3poll.service import hook; from t3poll.cli import main; "
        "hook.DEADLINE = 0.01; hook.pulls_of = lambda *_: threading.Event().wait(); main()"
    )
    command = [sys.executable, "-c", stuck, "hook", "claude"]
    assert subprocess.check_output(command, input=event("gh pr create", URL), text=True, timeout=60) == ""
    assert "took over" in only(troubles())


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe push",
        b'{"tool_input": {"command": "git push"',
        b'["push"]',
        b'{"tool_name": "Bash", "tool_input": {"command": ["git", "push"]}, "cwd": 1}',
        b"[" * 100_000 + b"push",
        event("git push " + "$(" * 10_000).encode(),
        event("gh pr create", f"{URL}\n{'x' * 5_000_000}").encode(),
    ],
    ids=range(8),
)
def test_malformed_or_huge_event_gets_a_quiet_exit(data, home):
    done = CliRunner().invoke(cli, ["hook", "codex"], data)
    assert (done.exit_code, done.output, home.exists()) == (0, "", False)


def test_other_commands_load_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "t3poll", "hook", "claude"]
    done = subprocess.run(command, input=event("gh pr view 12", URL), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "t3poll.hook.deeds" in loaded
    assert not loaded & {"sqlite3", "pydantic", "httpx", "huey", "mcp", "psutil", "t3poll.service"}
