import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from t3poll.engine import consumer
from t3poll.ledger import watches
from t3poll.ledger.database import open_ledger
from t3poll.simulator.github import GitHubSimulator
from t3poll.support import clock
from t3poll.support.files import write_private
from tests.service.setup.support import CODEX, SETTINGS, files, save, switch


@pytest.fixture(autouse=True)
def github(home, monkeypatch):
    with GitHubSimulator() as simulator:
        for name, value in simulator.environment.items():
            monkeypatch.setenv(name, value)
        yield simulator


@pytest.fixture
def doctor(t3poll):
    """One check's findings, as `status: summary mend`."""

    def run(check):
        done = t3poll("doctor")
        rows = done.json["checks"]
        faulty = any(row["status"] == "fault" for row in rows)
        assert (done.code, done.json["ok"]) == (int(faulty), not faulty)
        assert all(row["mend"] for row in rows if row["status"] in ("fault", "warning"))
        assert "ghp_" not in done.out + done.err
        return "\n".join("{status}: {summary} {mend}".format(**row) for row in rows if row["check"] == check)

    return run


@pytest.fixture
def watch(t3poll, t3, github, monkeypatch):
    """A watch whose consumer never started, as after a reboot."""
    monkeypatch.setattr(consumer, "ensure", lambda: {"pid": None})
    assert t3poll("watch", github.add_pull().url, "--thread", t3.add_thread()).code == 0
    with closing(open_ledger()) as ledger, ledger.read() as db:
        return watches.live(db)[0]


def change(statement):
    with closing(open_ledger()) as ledger, ledger.write() as db:
        db.execute(statement)


def test_no_t3_is_no_fault_and_no_state_is_created(t3poll, home):
    statuses = {row["check"]: row["status"] for row in t3poll("doctor").result["checks"]}
    assert (statuses["github"], statuses["budget"], statuses["t3"]) == ("ok", "ok", "unused")
    assert not home.exists() and files() == {}


def test_a_terminal_gets_a_table_and_the_mend(t3poll, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    done = t3poll("doctor", typed=[])
    assert (done.code, done.out.split()[:3]) == (1, ["Check", "Status", "Finding"])
    assert "github: Run `gh auth login`, or set GH_TOKEN." in done.out


def test_a_refused_token_is_a_fault(doctor, github):
    github.tokens.clear()
    assert doctor("github").startswith("fault: github.com refuses the token in GH_TOKEN")


@pytest.mark.parametrize(
    ("spent", "status"), [(100, "ok: 4,899 of 5,000"), (4000, "warning"), (5000, "fault")]
)
def test_the_budget_is_judged(doctor, github, spent, status):
    github.spent_this_hour["core"] = spent
    assert doctor("budget").startswith(status)


def test_a_stop_that_github_asked_for_is_obeyed(doctor, t3poll, github):
    github.spent_this_hour["core"] = 5000
    assert t3poll("status", github.add_pull().url).code == 1
    requests = len(github.served)
    assert "rate limit" in doctor("budget")
    assert len(github.served) == requests


def test_a_t3_that_was_named_must_be_there(doctor, monkeypatch):
    monkeypatch.setenv("T3POLL_BASE_DIR", "~/nowhere")
    assert doctor("t3").startswith("fault: No T3 is running")


@pytest.mark.parametrize(("protocol", "finding"), [(2, "speaks protocol 2"), (3, "Upgrade t3poll")])
def test_the_protocol_is_named(doctor, t3, finding):
    assert finding in doctor("t3")


def test_the_credential_is_checked_and_never_issued(doctor, t3poll, t3):
    tokens = dict(t3.tokens)
    assert doctor("credential").startswith("unused") and t3.tokens == tokens
    assert t3poll("list", "--threads").code == 0
    assert doctor("credential").startswith("ok")
    t3.tokens.clear()
    assert doctor("credential").startswith("warning") and t3.tokens == {}


def test_a_token_file_that_cannot_operate_is_a_fault(doctor, t3, monkeypatch):
    write_private(path := Path.home() / "token", t3.issue_token("orchestration:read"))
    monkeypatch.setenv("T3POLL_TOKEN_FILE", str(path))
    assert doctor("credential").startswith("fault: T3 refuses the token")


def test_a_registration_that_has_decayed_is_found(doctor, setup, server, stopped_t3):
    assert doctor("registration").startswith("warning: No agent")
    assert setup().result["applied"] and setup("--agent", "opencode").result["applied"]
    assert doctor("registration").count("ok: ") == 3

    (Path.home() / ".config/opencode/plugins/t3poll.js").unlink()
    (Path.home() / CODEX).unlink()
    codex, _, opencode = doctor("registration").splitlines()
    assert codex.startswith("fault") and "`t3poll setup --provider codex`" in codex
    assert opencode.startswith("warning") and "plugin" in opencode
    server.with_suffix(".hook").write_text("sys.exit(1)")
    assert "does not answer" in doctor("registration")
    server.unlink()
    assert f"{server} is gone" in doctor("registration")


def test_the_typescript_entry_is_reported_and_not_run(doctor, stopped_t3):
    save(SETTINGS, {"providers": {"codex": {"launchArgs": switch()}}})
    save(CODEX, f'[{switch()[3:].removesuffix(".enabled=true")}]\ncommand = "/usr/bin/node"\n')
    assert "still runs the TypeScript" in doctor("registration")


def test_a_broken_file_stops_no_other_check(doctor, home):
    save(".claude.json", "{")
    assert ".claude.json is not valid JSON" in doctor("registration")
    assert doctor("ledger").startswith("unused")
    save(home / "config.toml", "x =")
    assert "config.toml is not valid TOML" in doctor("settings")


def test_a_missing_consumer_is_a_fault_and_nothing_is_changed(doctor, watch, tmp_path):
    def lasting():
        return {path: data for path, data in files(tmp_path).items() if not path.name.endswith("-shm")}

    before = lasting()
    assert doctor("consumer").startswith("fault: It is not running")
    assert lasting() == before and consumer.running() is None


def test_a_consumer_that_does_no_work_is_a_fault(doctor, watch):
    lock = consumer.consumer_lock()
    assert lock.acquire(1)
    consumer.announce(None, foreground=False)
    assert doctor("consumer").startswith("ok")
    change(f"UPDATE watches SET due = {clock.now() - 3600}")
    assert "60 min overdue" in doctor("consumer")
    lock.release()


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("UPDATE watches SET error = 'It failed. Mend it.', needs_token = 1", "fault"),
        ("UPDATE watches SET error = 'It failed. Mend it.'", "warning"),
        ("UPDATE destinations SET waiting = 'It failed. Mend it.', due = 0, failures = 3", "fault"),
    ],
)
def test_a_failing_watch_is_named(doctor, watch, statement, status):
    change(statement)
    short = watch.id[:8]
    assert (
        doctor("watches") == f"{status}: {short} ({watch.url}): It failed. Mend it. See `t3poll log {short}`."
    )


def test_a_t3_that_a_watch_needs_must_be_running(doctor, watch, t3):
    assert doctor("watches").startswith("ok")
    t3.stop()
    (finding,) = doctor("watches").splitlines()
    assert finding.startswith("fault: A watch cannot wake its thread.") and finding.endswith("Start it.")


def test_a_damaged_or_newer_ledger_is_reported_and_kept(doctor, home):
    ledger = save(home / "ledger.sqlite", "not a database" * 100)
    assert "is damaged" in doctor("ledger")
    assert ledger.read_text() == "not a database" * 100
    ledger.unlink()
    with closing(sqlite3.connect(ledger)) as db:
        db.execute("PRAGMA user_version = 999")
    assert "Upgrade t3poll" in doctor("ledger")
