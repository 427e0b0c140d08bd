from dataclasses import replace
from pathlib import Path

import pytest

from t3poll.agents import traces
from t3poll.agents.claude.protocol import ALLOW_UNATTENDED
from t3poll.destinations import registry
from t3poll.service.settings import change_settings
from tests.checkout import Git
from tests.destinations.agent.sessions import (
    Claude,
    Codex,
    Cursor,
    append,
    calls,
    ended,
    send,
    started_with,
    wake,
)


def turn_on(provider):
    change_settings({f"providers.{provider}.unattended": True})


def resumed_with(address, number=1, *, granted=False):
    send(address, replace(wake(number), unattended=granted))
    ended(f"c{number}")
    return started_with(calls()[-1])


def test_setting_is_read_for_each_wake_and_leaves_the_mode_as_it_is():
    address = Claude(mode="default").bind()
    assert ALLOW_UNATTENDED not in resumed_with(address)
    turn_on("claude")
    assert f"{ALLOW_UNATTENDED} --permission-mode default" in resumed_with(address, 2)


def test_session_that_only_plans_is_widened_by_wake_alone():
    turn_on("claude")
    address = Claude(mode="plan").bind()
    assert ALLOW_UNATTENDED not in resumed_with(address)
    assert f"{ALLOW_UNATTENDED} --permission-mode default" in resumed_with(address, 2, granted=True)


def test_turn_that_repeats_watch_does_not_make_its_grant_last(inbox, monkeypatch):
    session = Claude()
    session.open(inbox.path)
    monkeypatch.setattr(traces, "command_line", lambda pid: ["claude", ALLOW_UNATTENDED, "--tools=Bash"])
    assert registry.reach(session.bind())._delivery.session.launch.arguments == ["--tools=Bash"]


def test_codex_gets_the_network_and_gits_folders_but_keeps_its_sandbox(monkeypatch):
    session, git = Codex(mode="read-only"), Git()
    git.commit()
    git("worktree", "add", "-b", "other", session.folder)
    (session.home / "config.toml").write_text('sandbox_workspace_write.writable_roots = ["/cache"]')
    resumed_with(session.bind(), granted=True)
    settings = dict(calls()[-1]["requests"])["thread/resume"]
    assert settings["sandbox"] == "workspace-write"
    assert settings["config"]["sandbox_workspace_write.network_access"] is True
    own, private, shared = settings["config"]["sandbox_workspace_write.writable_roots"]
    assert (own, Path(private).parent.parent, Path(shared)) == (
        "/cache",
        *[Path.cwd().resolve() / ".git"] * 2,
    )


@pytest.mark.parametrize(
    ("make", "could"),
    [
        (lambda: Claude(mode="acceptEdits"), False),
        (lambda: Claude(mode="auto"), True),
        (lambda: Codex(mode="workspace-write"), False),
        (lambda: Codex(mode="danger-full-access"), True),
    ],
)
def test_it_is_said_when_a_woken_turn_could_not_push_and_how_to_change_that(make, could):
    session = make()
    destination = registry.reach(session.bind())
    mend = f"setup --agent {session.provider} --unattended"
    assert (mend not in str(destination.cannot_push())) == could
    turn_on(session.provider)
    assert destination.cannot_push() is None


@pytest.mark.parametrize(
    ("rule", "could"),
    [("Bash", True), ("Bash(git push *)", True), ("Bash(git:*)", True), ("Bash(git status)", False)],
)
def test_users_own_rule_to_push_counts(rule, could):
    session = Claude(mode="default")
    append(session.folder / ".claude/settings.local.json", {"permissions": {"allow": ["Read", rule]}})
    assert (registry.reach(session.bind()).cannot_push() is None) == could


def test_cursor_is_never_unattended():
    turn_on("cursor")
    address = Cursor().bind()
    assert "--mode ask" in resumed_with(address, granted=True)
    assert "own rules" in str(registry.reach(address).cannot_push())
