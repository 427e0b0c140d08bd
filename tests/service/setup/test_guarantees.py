import sys
from pathlib import Path

import pytest

from tests.permissions import needs_links, open_to_everyone, open_to_others
from tests.service.setup.support import CODEX, SETTINGS, files, load, save, text


def test_a_dry_run_writes_nothing_and_gets_no_credential(setup, t3, tmp_path):
    before, tokens = files(tmp_path), dict(t3.tokens)
    result = setup("--dry-run").result
    assert (len(result["files"]), result["applied"]) == (5, False)
    assert (files(tmp_path), t3.tokens) == (before, tokens)


def test_nothing_is_written_without_a_yes(t3poll, server):
    command = ("setup", "--agent", "claude", "--runtime-path", server)
    assert "--yes" in t3poll(*command).refusal
    declined = t3poll(*command, typed=[""])
    assert declined.code == 0 and "Add the MCP server t3poll." in declined.out
    assert files() == {}


def test_without_t3_the_error_points_to_the_agents(setup):
    assert "--agent" in setup().refusal


def test_backups_are_exact_and_private(setup):
    open_to_everyone(save(CODEX, "\ufeff# é\r\n"))
    [backup] = map(Path, setup("--agent", "codex").result["backups"])
    assert text(backup) == "\ufeff# é\r\n" and not open_to_others(backup)
    assert setup("--agent", "codex").result["backups"] == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_edited_file_keeps_its_mode(setup):
    save(CODEX, "").chmod(0o644)
    assert setup("--agent", "codex").result["applied"]
    assert (Path.home() / CODEX).stat().st_mode & 0o777 == 0o644


def test_only_the_first_and_the_latest_backups_stay(setup):
    save(".cursor/mcp.json", {"mine": 1})
    own = save(".cursor/mcp.json.t3poll-mine.bak", "")
    made = [setup("--agent", "cursor", *options).result["backups"] for options in ([], ["--remove"]) * 2]
    assert sorted(own.parent.glob("*.bak")) == sorted(map(Path, [own, *made[0], *made[-1]]))


@needs_links
def test_a_linked_file_is_edited_at_its_target(setup):
    target = save("dotfiles/codex", "")
    link = Path.home() / CODEX
    link.parent.mkdir()
    link.symlink_to(target)
    assert setup("--agent", "codex").result["applied"]
    assert link.is_symlink() and "[mcp_servers.t3poll]" in text(target)
    assert list(target.parent.iterdir()) == [target]


def test_a_file_that_changed_since_the_plan_is_refused(setup, server, stopped_t3):
    settings = save(SETTINGS, {})
    server.with_suffix(".hook").write_text(f"open({str(settings)!a}, 'w').write('{{\"theirs\": 1}}')")
    assert f"{settings} has changed since the plan" in setup().refusal
    assert files() == {settings: b'{"theirs": 1}'}


def test_a_failed_write_puts_back_the_earlier_ones(setup, stopped_t3):
    save(CODEX, "# mine\n")
    save(SETTINGS, {}).chmod(0o400)
    before = files()
    assert "read-only" in setup().refusal
    assert files() == before


def test_rolling_back_spares_someone_elses_edit(setup, stopped_t3, monkeypatch):
    codex, replace = save(CODEX, "# mine\n"), Path.replace

    def full_disk(draft, target):
        if target.name == "settings.json":
            save(CODEX, "# theirs\n")
            raise OSError(28, "No space left on device")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", full_disk)
    assert f"No space left on device. Could not put back {codex}" in setup().refusal
    assert files() == {codex: b"# theirs\n"}


def test_a_server_that_does_not_work_is_not_registered(setup, server, make_server):
    older = make_server("older", tools=("watch", "list", "stop"))
    assert "lacks the tools status" in setup("--agent", "claude", "--runtime-path", older).refusal
    assert "not a program" in setup("--agent", "claude", "--runtime-path", "cli.js").refusal
    server.with_suffix(".hook").write_text("sys.exit(1)")
    assert "does not answer over MCP" in setup("--agent", "claude").refusal
    assert files() == {}


def test_the_check_cannot_resume_the_users_watches(setup, server, home):
    assert setup("--agent", "claude").result["applied"]
    [used] = server.with_suffix(".starts").read_text().splitlines()
    assert used != str(home) == load(".claude.json")["mcpServers"]["t3poll"]["env"]["T3POLL_HOME"]
