from pathlib import Path

import pytest

from t3poll.support.system.npm_shims import command_behind
from tests.programs import NPM_SHIM

SCRIPT = r"node_modules\@openai\codex\bin\codex.js"
NPM = NPM_SHIM.replace("TARGET", SCRIPT)
PNPM = rf"""@SETLOCAL
@SET "NODE_PATH=C:\pnpm\node_modules"
@IF EXIST "%~dp0\node.exe" (
  "%~dp0\node.exe"  "%~dp0\{SCRIPT}" %*
) ELSE (
  @SET PATHEXT=%PATHEXT:;.JS;=;%
  node  "%~dp0\{SCRIPT}" %*
)
"""


def at(path):
    return str(Path.cwd().joinpath(*path.split("\\")))


def behind(text, programs=("node",)):
    shim = Path(at("codex.cmd"))
    shim.write_text(text, newline="\r\n")
    return command_behind(shim, lambda name: f"{name}.exe" if name in programs else None)


@pytest.mark.parametrize("text", [NPM, PNPM], ids=["npm", "pnpm"])
def test_script_runs_on_the_node_beside_it_or_else_on_the_one_on_path(text):
    assert behind(text) == ["node.exe", at(SCRIPT)]
    assert behind(text, ["node", at("node")]) == [at("node.exe"), at(SCRIPT)]
    assert behind(text, []) is None


def test_nodes_options_are_kept():
    assert behind(NPM.replace('"%_prog%" ', '"%_prog%" --no-warnings'))[1] == "--no-warnings"


def test_native_program_runs_by_itself():
    assert behind(r'"%dp0%\node_modules\a\claude.exe"   %*') == [at(r"node_modules\a\claude.exe")]


def test_yarns_batch_file_leads_to_another():
    Path("node_modules/.bin").mkdir(parents=True)
    Path("node_modules/.bin/codex.cmd").write_text(PNPM.replace(SCRIPT, r"..\codex\cli.js"))
    assert behind(r'@"%~dp0\node_modules\.bin\codex.cmd"   %*')[1] == at(r"node_modules\.bin\..\codex\cli.js")


@pytest.mark.parametrize(
    "text",
    [
        f"set CODEX_HOME=D:\\work\n{NPM}",
        NPM.replace("_prog=node", "_prog=bun"),
        NPM.replace(" %*", " --profile work %*"),
        r'"%~dp0..\Code.exe" "%~dp0..\resources\app\out\cli.js" %*',
        r'"%dp0%\node_modules\a\notes.txt" %*',
    ],
    ids=["a variable", "another runtime", "an argument", "VS Code's", "no program"],
)
def test_batch_file_that_does_more_is_not_passed_over(text):
    assert behind(text) is None
