import json
import os
import shlex
from pathlib import Path

import pytest

from t3poll.support.files import write_private
from tests.programs import stand_in
from tests.service.setup.support import CODEX, SETTINGS, entry_name, files, load, save, switch, text

WAIT = "-c mcp_optional_startup_grace_ms=0"

pytestmark = pytest.mark.usefixtures("stopped_t3")


def instances(**providers):
    save(SETTINGS, {"providerInstances": providers})


def arguments(provider="codex"):
    return load(SETTINGS)["providers"][provider]["launchArgs"]


def test_codex_gets_an_entry_that_only_t3_switches_on(setup, server, home):
    assert setup().result["applied"]

    entry = load(CODEX)["mcp_servers"][entry_name()]
    assert (entry["command"], entry["args"], entry["enabled"]) == (str(server), ["mcp"], False)
    assert entry["default_tools_approval_mode"] == "approve"
    assert entry["env"]["T3POLL_BASE_DIR"] == str(Path.home() / ".t3")
    assert entry["env"]["T3POLL_HOME"] == str(home)
    assert arguments() == f"{switch()} {WAIT}"
    assert list(load(CODEX)) == ["mcp_servers", "hooks"]


def test_claude_gets_a_file_that_only_t3_names(setup, server):
    assert setup().result["applied"]

    flag, path, *rest = shlex.split(arguments("claudeAgent"))
    assert (flag, rest[:2]) == ("--mcp-config", ["--allowed-tools", "mcp__t3poll"])
    assert load(path)["mcpServers"]["t3poll"]["command"] == str(server)
    assert not (Path.home() / ".claude.json").exists()


def test_a_home_with_spaces_accents_and_quotes_is_one_argument(setup):
    settings = save("José's T3/userdata/settings.json", {})
    assert setup("--base-dir", settings.parents[1], "--provider", "claude").result["applied"]

    _, path, *_ = shlex.split(load(settings)["providers"]["claudeAgent"]["launchArgs"])
    assert load(path)["mcpServers"]["t3poll"]["env"]["T3POLL_BASE_DIR"] == str(settings.parents[1])
    assert setup("--base-dir", settings.parents[1], "--remove").result["applied"]
    assert text(settings) == "{}"


@pytest.mark.parametrize("own", ["--mcp-config mine.json --chrome", '--mcp-config="my servers.json"'])
def test_claudes_own_mcp_config_is_not_displaced(setup, own):
    save(SETTINGS, {"providers": {"claudeAgent": {"launchArgs": own}}})
    assert setup("--provider", "claudeAgent").result["applied"]

    assert arguments("claudeAgent").startswith(f"{own} --plugin-dir ")
    folder, _, rule = shlex.split(arguments("claudeAgent"))[-3:]
    assert load(Path(folder, ".claude-plugin", "plugin.json"))["name"] == "t3poll"
    assert rule == "mcp__plugin_t3poll_t3poll"


@pytest.mark.parametrize(
    ("own", "ours"),
    [("--allowedTools Read", "--allowed-tools"), ("--allowed-tools mcp__t3poll", "--allowedTools")],
)
def test_claudes_own_allowed_tools_are_not_displaced_or_removed(setup, own, ours):
    save(SETTINGS, {"providers": {"claudeAgent": {"launchArgs": own}}})
    assert setup("--provider", "claude").result["applied"]
    assert f"{ours} mcp__t3poll" in arguments("claudeAgent").removeprefix(own)
    assert setup("--remove").result["applied"]
    assert arguments("claudeAgent") == own


def test_an_mcp_config_added_after_setup_moves_ours_aside(setup):
    assert setup("--provider", "claudeAgent").result["applied"]
    save(
        SETTINGS, {"providers": {"claudeAgent": {"launchArgs": f"{arguments('claudeAgent')} --mcp-config a"}}}
    )

    assert setup("--provider", "claudeAgent").result["applied"]
    assert shlex.split(arguments("claudeAgent"))[:3] == ["--mcp-config", "a", "--plugin-dir"]


@pytest.mark.parametrize(
    ("provider", "own", "cause"),
    [
        ("codex", '-c key="secret', "open quote"),
        ("codex", "-c key=secret --", "bare `--`"),
        ("codex", "-c key=secret -c", "no key=value"),
        ("codex", "--config secret", "no key=value"),
        ("codex", "--config=mcp_servers={secret=1}", "override"),
        ("codex", "-c mcp_servers.ENTRY.command=secret", "override"),
        ("claudeAgent", "--key secret\\", "backslash"),
        ("claudeAgent", "--mcp-config secret --plugin-dir b", "no way"),
        ("claudeAgent", "--mcp-config secret --strict-mcp-config", "no way"),
    ],
)
def test_launch_arguments_that_would_defeat_ours_are_refused_unquoted(setup, provider, own, cause):
    save(SETTINGS, {"providers": {provider: {"launchArgs": own.replace("ENTRY", entry_name())}}})
    before = files()

    refusal = setup().refusal
    assert cause in refusal and "secret" not in refusal
    assert files() == before


def test_own_arguments_survive_setup_and_removal(setup):
    own = r"""-c  'model="a  b"' -c dir=C:\Users\me -c mcp_optional_startup_grace_ms=9000"""
    save(SETTINGS, {"theme": "dark", "providers": {"codex": {"launchArgs": own}}})
    save(CODEX, 'model = "x"\n')
    before = files()

    assert setup().result["applied"]
    assert arguments() == f"{own} {switch()}"
    assert setup().result["files"] == []
    assert setup("--remove").result["applied"]
    assert files() == before
    assert setup("--remove").result["files"] == []


def test_an_instance_is_edited_instead_of_the_block_that_it_replaces(setup):
    older = {"codex": {"homePath": "/unused"}}
    save(SETTINGS, {"providers": older, "providerInstances": {"codex": {"driver": "codex"}}})
    assert setup("--provider", "codex").result["applied"]

    assert load(SETTINGS)["providers"] == older
    assert switch() in load(SETTINGS)["providerInstances"]["codex"]["config"]["launchArgs"]
    assert entry_name() in load(CODEX)["mcp_servers"]


@pytest.mark.parametrize("protocol", [2])
def test_a_t3_that_ignores_the_older_block_gets_an_instance(setup, t3):
    before = save(SETTINGS, {"providers": {"codex": {"binaryPath": "/opt/codex"}}}).read_bytes()
    assert setup().result["applied"]

    config = {"binaryPath": "/opt/codex", "launchArgs": f"{switch()} {WAIT}"}
    assert load(SETTINGS)["providerInstances"]["codex"] == {"driver": "codex", "config": config}
    assert setup().result["files"] == []
    assert setup("--remove").result["applied"]
    assert text(SETTINGS).encode() == before


def test_yes_never_chooses_among_providers(setup, t3poll, server):
    instances(work={"driver": "codex"}, off={"driver": "codex", "enabled": False})
    assert "codex, work. Name one with --provider" in setup().refusal
    assert "disabled" in setup("--provider", "off").refusal
    assert "Use one of" in setup("--provider", "wrok").refusal

    assert t3poll("setup", "--runtime-path", server, typed=["2", "y"]).code == 0
    assert list(load(CODEX)["mcp_servers"]) == [entry_name("work")]


def test_yes_never_chooses_among_homes(setup, monkeypatch):
    monkeypatch.chdir(save("project/.t3/userdata/settings.json", {}).parents[2])
    assert "Name one with --base-dir" in setup().refusal


def test_a_provider_whose_cli_is_missing_is_left_out(setup):
    stand_in("claude", "")
    result = setup().result
    assert result["places"] == ["T3's provider claudeAgent"]
    assert any("--provider codex" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("config", "own", "folder"),
    [
        ({"homePath": "~/chosen"}, "~/own", "chosen"),
        ({}, "~/own", "own"),
        ({}, None, "inherited"),
        ({"shadowHomePath": "~/shadow"}, "~/own", ".codex"),
    ],
)
def test_the_entry_goes_into_the_home_that_t3_gives_codex(setup, t3, t3_variables, config, own, folder):
    t3_variables["CODEX_HOME"] = str(Path.home() / "inherited")
    environment = [{"name": "CODEX_HOME", "value": own}] if own else []
    instances(codex={"driver": "codex", "config": config, "environment": environment})
    assert setup("--provider", "codex").result["applied"]
    assert list(Path.home().glob("*/config.toml")) == [Path.home() / folder / "config.toml"]


def test_another_user_folder_is_not_written_to_unasked(setup, t3, t3_variables, tmp_path):
    t3_variables.update(HOME=str(tmp_path / "other"), USERPROFILE=str(tmp_path / "other"))
    assert "--codex-home" in setup().refusal

    assert setup("--codex-home", "~/mine").result["applied"]
    assert load(SETTINGS)["providers"]["codex"]["homePath"] == str(Path.home() / "mine")
    assert entry_name() in load("mine/config.toml")["mcp_servers"]


def test_a_hidden_variable_is_not_guessed(setup):
    instances(codex={"driver": "codex", "environment": [{"name": "CODEX_HOME", "sensitive": True}]})
    assert "marks CODEX_HOME as sensitive" in setup().refusal


def test_arguments_from_t3s_environment_must_hold_the_switch(setup, t3, t3_variables):
    t3_variables["T3CODE_CODEX_LAUNCH_ARGS"] = "-c key=secret"
    refusal = setup().refusal
    assert f"{switch()} {WAIT}" in refusal and "secret" not in refusal

    t3_variables["T3CODE_CODEX_LAUNCH_ARGS"] = switch()
    assert [file["path"] for file in setup("--provider", "codex").result["files"]] == [
        str(Path.home() / name) for name in (CODEX, ".codex/hooks.json")
    ]
    assert "out of T3CODE_CODEX_LAUNCH_ARGS" in setup("--remove").refusal
    instances(work={"driver": "codex"})
    assert "all its Codex providers" in setup("--provider", "codex").refusal


def test_the_typescript_installers_entry_is_taken_over(setup, server, monkeypatch):
    monkeypatch.delenv("T3POLL_HOME")
    name, theirs = entry_name(), '# Added by Codex.\n[projects."/a"]\ntrust_level = "trusted"\n'
    save(
        CODEX,
        f'model = "x"\n\n# t3poll managed {name} begin\n[mcp_servers.{name}]\nenabled = false\n'
        'command = "/usr/bin/node"\nargs = ["npm-cli.js", "exec", "--yes", "t3poll@latest", "mcp"]\n'
        f'startup_timeout_sec = 120\n\n[mcp_servers.{name}.env]\nT3POLL_HOME = "/my/state"\n'
        f"{theirs}# t3poll managed {name} end\n",
    )
    save(SETTINGS, {"providers": {"codex": {"launchArgs": switch()}}})
    assert setup("--provider", "codex").result["applied"]

    [entry] = load(CODEX)["mcp_servers"].values()
    assert (entry["command"], entry["args"], entry["env"]["T3POLL_HOME"]) == (
        str(server),
        ["mcp"],
        "/my/state",
    )
    assert arguments() == f"{switch()} {WAIT}"
    assert setup("--remove").result["applied"]
    assert text(CODEX) == f'model = "x"\n{theirs}'


def test_an_entry_for_all_sessions_is_switched_off_until_removal(setup):
    before = text(save(CODEX, '[mcp_servers.t3poll]\ncommand = "npx"\nargs = ["t3poll", "mcp"]\n'))
    assert setup("--keep-global").result["applied"]
    assert "enabled" not in load(CODEX)["mcp_servers"]["t3poll"]
    assert setup().result["applied"]
    assert load(CODEX)["mcp_servers"]["t3poll"]["enabled"] is False
    assert setup("--remove").result["applied"]
    assert text(CODEX) == before


def test_entry_that_setup_for_codex_switched_on_again_survives_removal_from_t3(setup):
    save(CODEX, '[mcp_servers.t3poll]\ncommand = "npx"\nargs = ["t3poll", "mcp"]\n')
    for options in ([], ["--agent", "codex"], ["--remove"]):
        assert setup(*options).result["applied"]
    assert setup("--agent", "codex").result["files"] == []


def test_claude_as_the_first_version_set_it_up_gains_its_rule(setup):
    assert setup("--provider", "claude").result["applied"]
    whole = arguments("claudeAgent")
    save(SETTINGS, {"providers": {"claudeAgent": {"launchArgs": whole.partition(" --allowed")[0]}}})
    assert setup("--provider", "claude").result["applied"]
    assert arguments("claudeAgent") == whole


def test_setup_for_t3_does_not_undo_setup_for_codex_itself(setup):
    assert setup("--agent", "codex").result["applied"]
    assert setup().result["applied"]
    assert load(CODEX)["mcp_servers"]["t3poll"]["enabled"] is True


@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.parametrize("state", ["running", "approval", "starting", "snoozed at work"])
def test_a_turn_is_not_ended_unasked(setup, t3, state):
    snooze = {"snoozedUntil": "2100-01-01T00:00:00.000Z"} if " " in state else {}
    t3.add_thread(state="running" if snooze else state, title="Deep work", **snooze)
    before = files()
    assert 'would end 1 running turn in T3: "Deep work"' in setup().refusal
    assert files() == before


def test_a_turn_is_ended_only_on_request(setup, t3poll, t3, server):
    thread = t3.add_thread(state="running")
    asked = t3poll("setup", "--runtime-path", server, typed=["y", "n"])
    assert "Go ahead all the same?" in asked.out and "Nothing was changed" in asked.err
    assert setup("--interrupt").result["applied"]
    assert setup().result["files"] == []
    assert "running turn" in setup("--remove").refusal
    assert t3.messages(thread) == []


def test_only_the_edited_providers_turns_matter(setup, t3):
    t3.add_thread(state="running", provider="claudeAgent")
    for state in ("idle", "error", "snoozed"):
        t3.add_thread(state=state)
    assert setup("--provider", "codex").result["applied"]


def test_a_t3_whose_turns_cannot_be_seen_is_not_edited(setup):
    save(".t3/userdata/server-runtime.json", json.dumps({"pid": os.getpid(), "origin": "http://127.0.0.1:1"}))
    assert "Cannot tell whether" in setup().refusal


def test_nothing_is_written_without_a_credential(setup, t3):
    t3.pairing_credential = "another"
    before = files()
    assert "pairing credential" in setup().refusal
    assert files() == before


def test_a_token_file_is_used_and_only_its_path_is_stored(setup, t3, monkeypatch):
    t3.pairing_credential = "another"
    write_private(path := Path.home() / "my token", t3.token)
    monkeypatch.setenv("T3POLL_TOKEN_FILE", str(path))
    assert setup().result["applied"]
    assert load(CODEX)["mcp_servers"][entry_name()]["env"]["T3POLL_TOKEN_FILE"] == str(path)
    assert t3.token not in text(CODEX)


def test_a_provider_that_was_never_set_up_does_not_block_removal(setup):
    instances(odd={"driver": "codex", "config": {"homePath": "relative"}})
    before = files()
    assert setup("--provider", "codex").result["applied"]
    assert setup("--remove").result["applied"]
    assert files() == before
