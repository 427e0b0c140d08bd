import pytest

from t3poll import config
from t3poll.agents.settings import AgentSettings
from t3poll.service.settings import change_settings
from t3poll.support.files import write_private
from tests.sidebar.window import Window, calls
from tests.waiting import until

ARGUMENTS = "providers.claude.arguments"
VARIABLES = "providers.claude.environment"


def test_page_saves_to_the_settings_file_and_the_next_turn_obeys(window):
    window.request("save", "saved", key="auto_accept_edits", value=True)
    window.request("save", "saved", key="providers.claude.arguments", value="--model\r\n big one \n\n")
    assert AgentSettings.load().auto_accept_edits
    window.turn("hi")
    assert calls()[0]["mode"] == "acceptEdits"
    assert calls()[0]["argv"][1:3] == ["--model", "big one"]


def test_editor_settings_come_first_and_lock_their_fields(window):
    change_settings({"auto_accept_edits": True, VARIABLES: {"A": "file", "B": "file"}})
    window.use_settings(autoApprove=False, providers={"claude": {"environment": {"B": "editor"}}})
    switch = window.field("auto_accept_edits")
    assert (switch["value"], switch["locked"]) == (False, True)
    assert not window.field(VARIABLES)["locked"]
    window.turn("hi")
    assert (calls()[0]["mode"], calls()[0]["env"]["A"], calls()[0]["env"]["B"]) == (
        "default",
        "file",
        "editor",
    )


def test_unset_editor_settings_leave_the_file_in_force(window):
    change_settings({"auto_accept_edits": True, "default_provider": "codex"})
    window.use_settings(autoApprove=None, defaultProvider="", providers={})
    assert window.field("auto_accept_edits")["value"] is True
    assert window.state["provider"] == "codex"


def test_hidden_variables_keep_their_values(window):
    change_settings({VARIABLES: {"KEPT": "secret", "DROPPED": "secret"}})
    assert window.field(VARIABLES)["value"] == "KEPT=[hidden]\nDROPPED=[hidden]"
    window.request("save", "saved", key=VARIABLES, value="KEPT=[hidden]\nNEW=a=b")
    assert AgentSettings.load().by_key()[VARIABLES] == {"KEPT": "secret", "NEW": "a=b"}


@pytest.mark.parametrize(
    ("key", "typed", "complaint"),
    [
        ("providers.claude.binary", "./claude", "absolute path"),
        (VARIABLES, "KEY=[hidden]\nsk-pasted", "line 2 as NAME=value"),
        (VARIABLES, "A=1 B=2", "write one variable"),
        (VARIABLES, 'A="two words', "one pair of quotes"),
        (ARGUMENTS, "--name 'two words", "close the quote on line 1"),
        ("providers.codex.arguments", "--full-auto", "cannot pass --full-auto on to Codex"),
        ("max_turns", "many", "Not saved: it must be a whole number from 1 to 100."),
        ("github.hosts", "not a host!", "such as github.example.com."),
        ("notify_command", "./tell", "then each argument: curl -d @-."),
        ("notify_command", "jq .reason | wall", "no shell runs this"),
        ("watch.mute", "noise", 'Not saved: "noise" cannot be muted. The kinds are: ci'),
        (VARIABLES, "RENAMED=[hidden]", "line 1 as NAME=value"),
        (VARIABLES, "KEY=[hidden]sk-pasted", "replace all of [hidden]"),
    ],
)
def test_bad_value_is_refused_and_changes_nothing(window, key, typed, complaint):
    before = change_settings({VARIABLES: {"KEY": "secret"}})
    error = window.request("save", "saved", key=key, value=typed)["error"]
    assert complaint in error and "sk-pasted" not in error
    assert AgentSettings.load() == before


def test_broken_settings_are_named_and_start_no_turn(window):
    form = window.use_settings(providers={"claude": {"binry": "x"}})
    assert "editor's t3poll settings" in form["problem"] and "providers.claude.binary" in form["problem"]
    write_private(config.path(), "= nonsense")
    assert "not valid TOML" in window.request("ask", "notice", text="hi")["text"]
    assert not calls()
    until(lambda: not window.state["providers"] and "not valid TOML" in window.state["problem"])


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        (ARGUMENTS, "--model opus", ["--model", "opus"]),
        (ARGUMENTS, "--model=opus \\\n  --verbose", ["--model=opus", "--verbose"]),
        (ARGUMENTS, """--name "it's mine" --add-dir a b""", ["--name", "it's mine", "--add-dir", "a", "b"]),
        (ARGUMENTS, '--settings {"model": "opus"}', ["--settings", '{"model": "opus"}']),
        ("providers.acp.arguments", "agent acp", ["agent", "acp"]),
        (VARIABLES, 'NAME="two words"', {"NAME": "two words"}),
        (VARIABLES, "# Mine\n\nexport FOO=bar  # why\nBAZ = two words", {"FOO": "bar", "BAZ": "two words"}),
        (
            VARIABLES,
            """A='$LANG' # why\nB="${LANG}/\\"x\\""\nC=pa$$w0rd#1""",
            {"A": "$LANG", "B": 'C.UTF-8/"x"', "C": "pa$$w0rd#1"},
        ),
        (VARIABLES, '$env:DIR = "C:\\work\\"\nEMPTY=', {"DIR": "C:\\work\\", "EMPTY": ""}),
        ("github.hosts", "https://git.acme.com/a/b, other.acme.com", ["git.acme.com", "other.acme.com"]),
        ("providers.claude.binary", ' "~/my tools/claude" ', "~/my tools/claude"),
        ("max_turns", " 7 ", 7),
        (
            "notify_command",
            "curl -H 'Title: a PR' -d @- ntfy.sh/x",
            ["curl", "-H", "Title: a PR", "-d", "@-", "ntfy.sh/x"],
        ),
        ("watch.ignore_checks", "test (3.11, linux)\nlint", ["test (3.11, linux)", "lint"]),
        ("watch.interval", "30", "30"),
    ],
)
def test_field_takes_what_people_type_and_what_it_then_shows(window, key, typed, value):
    for _ in range(2):
        typed = window.request("save", "saved", key=key, value=typed)["value"]
        assert AgentSettings.load().by_key()[key] == value


def test_editor_cannot_seem_to_decide_what_wakes_read_from_the_file(window):
    form = window.use_settings(providers={"claude": {"unattended": False}})
    assert "cannot set providers.claude.unattended" in form["problem"]


def test_page_has_every_setting(window):
    keys = [field["key"] for section in window.form()["sections"] for field in section["fields"]]
    assert sorted(keys) == sorted(AgentSettings.catalogue())


@pytest.mark.parametrize("leave", [lambda window: window.request("close-settings", "settings"), Window.close])
def test_field_being_edited_is_saved_when_the_page_goes_or_else_comes_back(window, open_window, leave):
    window.send("typing", key=ARGUMENTS, value="--model opus")
    window.send("typing", key="max_turns", value="many")
    leave(window)
    assert AgentSettings.load().by_key()[ARGUMENTS] == ["--model", "opus"]
    assert window.texts("alert") == ["Not saved: max_turns."]
    assert open_window(None).request("show-settings", "settings", isNew=True)["refused"] == {
        "max_turns": "many"
    }
