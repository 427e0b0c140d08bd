import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from t3poll import __version__
from t3poll.agents.registry import PROVIDERS
from t3poll.cli import cli
from t3poll.sidebar import vsix
from tests.programs import stand_in


def run(*arguments):
    return CliRunner().invoke(cli, ["sidebar", *arguments])


@pytest.fixture
def package():
    assert run("build", "--out", "new folder/x.vsix").exit_code == 0
    with zipfile.ZipFile("new folder/x.vsix") as archive:
        yield archive


def test_vsix_holds_what_runs_and_nothing_of_development(package):
    sources = {path.relative_to(vsix.SOURCES.parent).as_posix() for path in vsix.SOURCES.rglob("*.*")}
    manifests = {"extension.vsixmanifest", "[Content_Types].xml"}
    assert set(package.namelist()) == sources - {"extension/protocol.d.ts"} | manifests
    identity = ElementTree.fromstring(package.read("extension.vsixmanifest")).find(".//{*}Identity")
    manifest = json.loads(package.read("extension/package.json"))
    assert identity.get("Version") == manifest["version"] == __version__


def test_workspace_can_set_nothing_and_must_be_trusted(package):
    manifest = json.loads(package.read("extension/package.json"))
    settings = manifest["contributes"]["configuration"]["properties"]
    assert {setting["scope"] for setting in settings.values()} == {"application"}
    assert manifest["capabilities"]["untrustedWorkspaces"]["supported"] is False
    assert list(settings["t3poll.providers"]["properties"]) == list(PROVIDERS)


def test_install_hands_the_vsix_to_the_only_editor():
    stand_in(
        "cursor",
        "import os, sys; os.stat(sys.argv[4]).st_size and print(*sys.argv[1:], file=open('asked', 'w'))",
    )
    assert run("install", "--", "--profile", "Work").exit_code == 0
    assert Path("asked").read_text().startswith("--profile Work --install-extension ")


def test_install_never_guesses_an_editor():
    assert "No editor's command was found" in str(run("install").exception)
    stand_in("code", "open('code-ran', 'w')")
    stand_in("cursor", "open('cursor-ran', 'w')")
    assert "Several editors" in str(run("install").exception)
    assert run("install", "--editor", "cursor").exit_code == 0
    assert [path.name for path in Path().glob("*-ran")] == ["cursor-ran"]


def test_editor_that_refuses_is_quoted():
    stand_in("code", "raise SystemExit('not compatible')")
    assert "did not install the extension: not compatible" in str(run("install").exception)
