import json

import pytest
from click.testing import CliRunner

from t3poll import config
from t3poll.agents.settings import AgentSettings
from t3poll.cli.config import command
from t3poll.service.settings import change_settings
from t3poll.support.errors import T3pollError
from tests.permissions import needs_links, open_to_others

SAMPLE = """\
# Mine.
default_provider = "codex"  # for now

[github]
hosts = ["ghe.example.com"]

[providers.claude]
binary = "~/Mes outils/claudé"

[providers.claude.environment]
# The proxy.
HTTPS_PROXY = "http://proxy.example.com"
"""


def save(text):
    config.path().parent.mkdir(exist_ok=True)
    config.path().write_bytes(text if isinstance(text, bytes) else text.encode())


def run(*arguments, stdin=None):
    result = CliRunner().invoke(command, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.output)


def test_defaults_are_safe_and_need_no_file():
    settings = AgentSettings.load()
    assert (settings.default_provider, settings.auto_accept_edits, settings.github.hosts) == ("", False, [])
    assert not config.path().parent.exists()


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n"), SAMPLE.rstrip()])
def test_file_reads_and_rewrites_the_same_however_it_was_saved(text):
    save(text)
    run("set", "providers.claude.environment.DEBUG", "1")
    run("set", "auto_accept_edits", "on")
    run("set", "default_provider", "Claude")
    settings, written = AgentSettings.load(), config.path().read_bytes().decode()
    assert (settings.default_provider, settings.auto_accept_edits) == ("claude", True)
    assert settings.github.hosts == ["ghe.example.com"]
    assert settings.provider("claude").binary == "~/Mes outils/claudé"
    assert settings.provider("claude").environment == {
        "HTTPS_PROXY": "http://proxy.example.com",
        "DEBUG": "1",
    }
    assert all(comment in written for comment in ("# Mine.", '"claude"  # for now', "# The proxy."))
    assert written.count("\r\n") == (written.count("\n") if "\r" in text else 0)


@pytest.mark.parametrize(
    "text",
    [
        "providers.claude.enabled = false\n",
        "providers = { claude = { enabled = false } }\n",
        "[providers]\nclaude.enabled = false\n",
        "[providers.claude]\nenabled = false\n[github]\n[providers.cursor]\n",
    ],
)
def test_any_toml_layout_can_be_changed(text):
    save(text)
    change_settings(
        {"providers.claude.environment": {"A": "1"}, "providers.codex.home": "~/x", "auto_accept_edits": True}
    )
    settings = AgentSettings.load()
    assert not settings.provider("claude").enabled and settings.auto_accept_edits
    assert (settings.provider("claude").environment, settings.provider("codex").particular) == (
        {"A": "1"},
        {"home": "~/x"},
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("default_provider = codex", "not valid TOML.*line 1"),
        ('auto_accept_edits = "false"', "auto_accept_edits must be true or false"),
        ("auto-accept-edits = true", "Did you mean auto_accept_edits"),
        ("[providers.codex]\nauto_accept_edits = true", "belongs at the top"),
        ("[providers.claud]\nenabled = true", "Did you mean providers.claude"),
        ('[providers.claude]\narguments = "--model x"', "must be a list"),
        ('[providers.claude]\nbinary = "bin/claude"', "absolute path"),
        ('[providers.claude]\nbinary = "C:\\Users\\me"', "single quotes"),
        ('[providers.claude]\nbinary = "C:\\bin\\tools"', "single quotes"),
        ('[providers.claude]\nenvironment = "KEY=sk-secret"', "table of variables"),
        ('[github]\nhosts = ["me:sk-secret@ghe.example.com"]', "host names"),
        ('default_provider =\u00a0"codex"', "no-break space"),
        ("github = 1", "must be a table"),
        (SAMPLE.encode("utf-16"), "not UTF-8"),
        pytest.param("#" * 1_000_001, "larger than", id="huge"),
    ],
)
def test_mistake_names_the_file_and_the_cause(text, cause):
    save(text)
    with pytest.raises(T3pollError, match=cause) as failure:
        AgentSettings.load()
    assert str(config.path()) in str(failure.value) and "sk-secret" not in str(failure.value)


def test_wrong_value_is_not_saved_and_one_in_the_file_can_be_mended():
    save('default_provider = "nobody"\n')
    with pytest.raises(T3pollError, match="Not saved: default_provider must be one of claude"):
        run("set", "default_provider", "gemini")
    assert "nobody" in config.path().read_text()
    assert run("unset", "default_provider") == {"default_provider": ""}


@pytest.mark.parametrize(
    "words", [["--model", "a b"], ["--", "--model", "a b"], ['["--model", "a b"]'], ["['--model', 'a b']"]]
)
def test_list_is_typed_as_words_or_in_brackets(words):
    run("set", "providers.codex.arguments", *words)
    assert run("get", "providers.codex.arguments") == ["--model", "a b"]


def test_hosts_are_taken_as_pasted():
    run(
        "set",
        "github.hosts",
        "https://GHE.example.com/acme/widgets",
        " ghe.example.com ",
        "git.example.com:8443",
    )
    assert AgentSettings.load().github.hosts == ["ghe.example.com", "git.example.com:8443"]


def test_secret_comes_from_stdin_and_shows_only_when_named():
    key = "providers.claude.environment.API_KEY"
    shown = [run("set", key, "-", stdin="sk-secret\r\n"), run(), run("get", "providers.claude.environment")]
    assert all("API_KEY" in str(result) and "sk-secret" not in str(result) for result in shown)
    assert run("get", key) == "sk-secret"
    assert not open_to_others(config.path())
    run("unset", key)
    assert "API_KEY" not in config.path().read_text()


@needs_links
def test_linked_file_is_changed_at_its_target(tmp_path, home):
    home.mkdir()
    (tmp_path / "dotfile").write_text(SAMPLE)
    config.path().symlink_to(tmp_path / "dotfile")
    change_settings({"auto_accept_edits": True})
    assert config.path().is_symlink() and "auto_accept_edits = true" in (tmp_path / "dotfile").read_text()


def test_json_overlays_the_file_and_round_trips():
    save(SAMPLE)
    settings = AgentSettings.load().overlaid(
        {"providers": {"claude": {"environment": {"PORT": 80}}}}, "the editor"
    )
    assert list(settings.provider("claude").environment.items())[1:] == [("PORT", "80")]
    assert AgentSettings.parsed(json.loads(settings.model_dump_json()), "JSON").by_key() == settings.by_key()
    with pytest.raises(T3pollError, match=r"^the editor: auto_accept_edits must be"):
        settings.overlaid({"auto_accept_edits": 1}, "the editor")


def test_key_that_is_quoted_whole_is_read_and_never_silently_outlives_a_change():
    save('"providers.claude.enabled" = false\n')
    assert not AgentSettings.load().provider("claude").enabled
    with pytest.raises(T3pollError, match="cannot rewrite"):
        change_settings({"providers.claude.enabled": None})


def test_number_in_place_of_a_switch_can_be_mended():
    save("auto_accept_edits = 1\n")
    assert run("set", "auto_accept_edits", "true") == {"auto_accept_edits": True}


def test_hosts_are_read_whatever_a_providers_table_holds():
    save('github.hosts = ["ghe.example.com"]\nproviders.claude.enabled = "no"\n')
    assert config.Settings.load().github.hosts == ["ghe.example.com"]
