"""The manual and the program name the same commands, options, settings and variables."""

import re
from pathlib import Path

import click
import pytest

import t3poll
from t3poll.agents.registry import PROVIDERS
from t3poll.agents.settings import AgentSettings
from t3poll.cli import cli
from t3poll.mcp.tools import describe_tools
from t3poll.news.items import Label
from t3poll.service.settings import reference

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
MANUAL = "\n".join(PAGES.values())
SOURCE = "\n".join(path.read_text(encoding="utf-8") for path in Path(t3poll.__file__).parent.rglob("*.py"))
OPTION = r"(?<![\w-])--[a-z][a-zA-Z0-9-]*"
# By which t3poll's own processes speak to each other.
INTERNAL = {
    "T3POLL_ACP_MODE",
    "T3POLL_BODY",
    "T3POLL_OPENCODE_SESSION",
    "T3POLL_SECRETS",
    "T3POLL_SETUP_ALLOWED",
    "T3POLL_TITLE",
    "T3POLL_TURN",
}


def commands(group=cli, words=()):
    for name in group.list_commands(None):
        if not (command := group.get_command(None, name)).hidden:
            yield " ".join((*words, name)), command
            if isinstance(command, click.Group):
                yield from commands(command, (*words, name))


COMMANDS = dict(commands())


def options_of(command):
    names = (name for each in command.params for name in (*each.opts, *each.secondary_opts))
    return {name for name in names if name.startswith("--")}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def code_in(text):
    """Each line of a block, and each span."""
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", text)
    spans = re.findall(r"`([^`]+)`", re.sub(r"(?ms)^```.*?^```", "", text))
    return [*(line for block in blocks for line in block.splitlines()), *(" ".join(s.split()) for s in spans)]


def faults_in(line):
    """Of a command line that begins after `t3poll`."""
    words = line.split()
    name = next((name for name in (" ".join(words[:2]), words[0]) if name in COMMANDS), None)
    if name is None:
        return [] if words[0] in ("COMMAND", "--help", "--version") else [line]
    own = re.split(r" -- | && |\|\|| \| | #|\.arguments |notify_command ", line)[0]
    return [
        f"{line}: {each}"
        for each in re.findall(OPTION, own)
        if each not in {*options_of(COMMANDS[name]), "--help"}
    ]


def test_each_command_line_in_the_manual_and_in_the_help_would_be_understood():
    examples = [line.strip() for command in COMMANDS.values() for line in command.epilog.splitlines()]
    lines = [
        found[1]
        for code in (*code_in(MANUAL), *examples)
        if (found := re.search(r"(?:^|\$ |\| |/bin/)t3poll (\S.*)", code))
    ]
    lines += [code for code in code_in(MANUAL) if re.match(rf"({'|'.join(COMMANDS)}) .*--", code)]
    assert len(lines) > 100
    assert [fault for line in lines if not line.startswith("wake 5f0c") for fault in faults_in(line)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_is_in_the_reference_with_just_its_options(name):
    assert f"t3poll {name.split()[0]}" in COMMANDS[name].epilog
    (row,) = re.findall(rf"(?m)^\| `{name}(?: [^a-z`][^`]*)?` \|.*", page("commands").partition("\n## ")[0])
    named = set(re.findall(OPTION, row))
    if "#options-of-a-watch" in row:
        named |= set(
            re.findall(
                rf"(?m)(?<=^\| `){OPTION}|(?<=`, `){OPTION}",
                page("wakes").partition("## Options of a watch")[2],
            )
        )
    if "setup.md#options" in row:
        named |= set(re.findall(rf"(?m)(?<=^\| `){OPTION}|(?<=`, `){OPTION}", page("setup")))
    assert named - {"--json"} == options_of(COMMANDS[name]) - {"--json"}


def test_page_of_settings_has_each_setting_and_no_other():
    assert set(re.findall(r"(?m)^\| `([a-z][\w.]*)` \|", page("settings"))) == reference().keys()


def test_each_setting_that_any_page_names_exists():
    known = {*AgentSettings.catalogue(), *reference()}
    named = re.findall(
        r"(?<![\w./])((?:providers|watch|github)\.(?!com|md|example)[\w.]*\w)", " ".join(code_in(MANUAL))
    )
    named += re.findall(r"config (?:set|get|unset) ([a-z][\w.]+)", MANUAL)
    assert {re.sub(r"(\.environment)\..*", r"\1", name) for name in named} - known == set()


def test_variables_are_those_of_the_source():
    variable = r"T3POLL_[A-Z_]*[A-Z]"
    assert set(re.findall(variable, MANUAL)) == set(re.findall(variable, SOURCE)) - INTERNAL


def test_each_tool_argument_label_and_provider_is_in_the_manual():
    arguments = [name for tool in describe_tools() for name in (tool.name, *tool.input_schema["properties"])]
    assert [name for name in (*arguments, *Label, *PROVIDERS) if f"`{name}`" not in MANUAL] == []


def test_each_link_leads_to_a_page_and_a_heading():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = PAGES | {ROOT / "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")}
    broken = []
    for path, text in pages.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []
