import plistlib
from pathlib import Path

import pytest

from t3poll.service.doctor import login as doctors_login
from t3poll.service.setup import login
from t3poll.support.system.login_entries import LaunchAgent, StartupScript, SystemdUnit
from tests.service.setup.support import files, text

on_each_platform = pytest.mark.parametrize("entry", [SystemdUnit, LaunchAgent, StartupScript], indirect=True)


@pytest.fixture
def entry(request, monkeypatch):
    entry = getattr(request, "param", LaunchAgent)()
    monkeypatch.setattr(entry, "obstacle", lambda: None)
    for module in (login, doctors_login):
        monkeypatch.setattr(module, "login_entry", lambda: entry)
    return entry


def finding():
    [found] = doctors_login.check_login()
    return f"{found.status}: {found.summary} {found.mend}"


@on_each_platform
def test_entry_is_suggested_made_checked_and_removed_without_t3(setup, entry, make_server):
    program = make_server("100% mine")
    assert "setup --at-login" in finding()
    assert setup("--at-login", "--runtime-path", program).result["places"] == ["your login"]
    assert finding().startswith("ok")
    program.unlink()
    assert f"{program}, which is gone" in finding()
    assert setup("--remove").result["applied"]
    assert files() == {} and not list(Path.home().rglob("*.bak"))


def test_entry_lists_once_in_the_servers_state_folder(setup, entry, server, monkeypatch):
    assert setup("--agent", "cursor", "--state-home", "theirs").result["applied"]
    monkeypatch.delenv("T3POLL_HOME")
    assert setup("--agent", "cursor", "--at-login").result["applied"]
    job = plistlib.loads(text(entry.path).encode())
    assert job["ProgramArguments"] == [str(server), "list"] and "KeepAlive" not in job
    assert job["EnvironmentVariables"] == {"T3POLL_HOME": str(Path.home() / "theirs")}


def test_entry_goes_with_the_last_registration_or_when_it_is_named(setup, entry):
    both = ("--agent", "cursor", "--agent", "opencode", "--at-login")
    assert setup(*both).result["applied"]
    assert setup("--agent", "cursor", "--remove").result["applied"] and entry.path.exists()
    assert setup("--agent", "opencode", "--remove").result["applied"] and files() == {}

    assert setup(*both).result["applied"]
    assert [file["path"] for file in setup("--at-login", "--remove").result["files"]] == [str(entry.path)]
