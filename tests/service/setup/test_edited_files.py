import json
import re

import pytest

from tests.service.setup.support import CODEX, load, save, text

JSONC = ".config/opencode/opencode.jsonc"

TOML_FILES = {
    "tables": '# Top\nmodel = "x"  # why\n\n[mcp_servers.a]\ncommand = "/é b/a"\n\n# Next\n[tui]\nx = 1\n',
    "no last newline": "[tui]\nx = 1 # end",
    "dotted": 'mcp_servers.a.command = "a"\n[tui]\nx = nan\n',
    "inline": 'mcp_servers = {a = {command = "a"}}  # mine\n',
    "lookalike": 'notes = """\n[mcp_servers.t3poll]\n# text\n"""\n[[hooks."a.b"]]\nrun = [\n"]", # ]\n]\n',
    "comments only": "# Nothing yet.\n",
}
JSON_FILES = {
    "plain": '{\n    "a": "é b",\n    "mcp": {\n        "x": {}\n    }\n}\n',
    "comments": '// Top\n{\n\t"a": "http://x/*y*/", /* b, } */\n\t"c": [1,] // why\n}',
    "last comma": '{\n  "mcp": {\n    "x": {}, // mine\n  },\n}\n',
    "one line": '{"a": 1.10, "b": "\\u00e9"}',
    "comments only": "{\n  // Nothing yet.\n}\n",
}
SAVED = {"unix": str, "windows": lambda content: "\ufeff" + content.replace("\n", "\r\n")}


def assert_same_habits(written, original):
    assert written.startswith("\ufeff") == original.startswith("\ufeff")
    assert set(re.findall(r"\r?\n", written)) <= {"\r\n" if "\r" in original else "\n"}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", TOML_FILES)
def test_toml_comes_back_byte_for_byte(setup, server, kind, saved):
    original = text(save(CODEX, SAVED[saved](TOML_FILES[kind])))
    assert setup("--agent", "codex").result["applied"]
    assert load(CODEX)["mcp_servers"]["t3poll"]["command"] == str(server)
    assert_same_habits(text(CODEX), original)
    assert setup("--agent", "codex", "--remove").result["applied"]
    assert text(CODEX) == original


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", JSON_FILES)
def test_json_comes_back_byte_for_byte(setup, server, kind, saved):
    original = text(save(JSONC, SAVED[saved](JSON_FILES[kind])))
    assert setup("--agent", "opencode").result["applied"]
    assert json.dumps(str(server), ensure_ascii=False) in text(JSONC)
    assert_same_habits(text(JSONC), original)
    assert setup("--agent", "opencode", "--remove").result["applied"]
    assert text(JSONC) == original


def test_removal_keeps_the_comments_around_the_entry(setup):
    save(CODEX, '[mcp_servers.t3poll]\ncommand = "t3poll"\n\n# About the next.\n[tui]\n')
    save(JSONC, '{"mcp": {\n  // First\n  "t3poll": {"command": ["t3poll"]}, "b": {} // Last\n}}')
    assert setup("--agent", "codex", "--agent", "opencode", "--remove").result["applied"]
    assert text(CODEX) == "\n# About the next.\n[tui]\n"
    assert text(JSONC) == '{"mcp": {\n  // First\n   "b": {} // Last\n}}'


def test_a_comment_keeps_its_otherwise_empty_table(setup):
    original = text(save(JSONC, '{\n  "mcp": {\n    // "old": {}\n  }\n}\n'))
    assert setup("--agent", "opencode").result["applied"]
    assert setup("--agent", "opencode", "--remove").result["applied"]
    assert text(JSONC) == original


@pytest.mark.parametrize(
    ("agent", "name", "content", "cause"),
    [
        ("codex", CODEX, b'a = 1\nkey = "secret', "not valid TOML"),
        ("codex", CODEX, b'mcp_servers = "secret"', "mcp_servers must be a table"),
        ("codex", CODEX, 'key = "secret"'.encode("utf-16"), "not UTF-8"),
        ("claude", ".claude.json", b'{\n/* a\nb */ "key": secret}', "line 3"),
        ("claude", ".claude.json", b'["secret"]', "the top level must be a table"),
        ("claude", ".claude.json", b'{"mcpServers": {"t3poll": {"args": "secret"}}}', "args must be a list"),
    ],
)
def test_a_bad_file_is_named_with_the_cause_and_not_quoted(setup, agent, name, content, cause):
    path = save(name, "")
    path.write_bytes(content)
    refusal = setup("--agent", agent).refusal
    assert str(path) in refusal and cause in refusal and "secret" not in refusal
    assert path.read_bytes() == content
