import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from t3poll.destinations.protocol import Accepted
from t3poll.destinations.t3 import T3Thread
from t3poll.simulator.t3 import T3Simulator
from t3poll.simulator.t3.home import announce, installed
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.t3.discovery import discover
from t3poll.t3.processes import matching_cli, own_command
from tests.permissions import needs_links
from tests.t3.support import Courier, bind


def test_watch_survives_a_move_and_an_upgrade(simulator, t3_home):
    thread = simulator.add_thread()
    courier = Courier(thread)
    simulator.move()
    announce(simulator, t3_home)
    assert isinstance(courier.send("moved"), Accepted)
    simulator.upgrade()
    assert isinstance(courier.send("upgraded"), Accepted)
    assert simulator.messages(thread) == ["moved", "upgraded"]
    assert bind(thread).key == courier.address.key


def test_named_local_server_is_followed_to_another_port(simulator, t3_home, token_file):
    courier = Courier(simulator.add_thread())
    simulator.move()
    announce(simulator, t3_home)
    assert isinstance(courier.send(), Accepted)
    assert list(simulator.tokens) == [simulator.token]


def test_key_is_the_same_however_t3_was_found(simulator, t3_home, token_file, monkeypatch):
    thread = simulator.add_thread()
    named = bind(thread).key
    monkeypatch.delenv("T3POLL_URL")
    monkeypatch.delenv("T3POLL_TOKEN_FILE")
    assert bind(thread).key == named != bind(simulator.add_thread()).key


@pytest.mark.parametrize(
    "stale",
    [{"pid": 2**22 + 1}, {"pid": os.getppid()}, {"origin": "http://127.0.0.1:1"}, {"pid": "damaged"}],
    ids=["dead process", "pid reused", "port not owned", "damaged"],
)
def test_stale_runtime_file_is_ignored(simulator, t3_home, stale):
    runtime = t3_home / "userdata" / "server-runtime.json"
    runtime.write_text(json.dumps(json.loads(runtime.read_text()) | stale))
    with pytest.raises(T3pollError, match="No T3 is running"):
        bind("thread")
    assert not simulator.requests


def test_copy_of_a_home_is_not_a_second_server(t3_home, tmp_path):
    shutil.copytree(t3_home, tmp_path / "project" / ".t3")
    assert discover(Caller(folder=tmp_path / "project")).home == t3_home


def test_several_servers_are_listed_and_a_variable_chooses(t3_home, tmp_path, monkeypatch):
    folder = tmp_path / "my prójèct" / "src"
    with T3Simulator() as second, installed(second, folder.parent / ".t3") as second_home:
        thread = second.add_thread()
        with pytest.raises(T3pollError, match="Several") as several:
            bind(thread, folder=folder)
        assert str(t3_home) in str(several.value) and str(second_home) in str(several.value)
        for name, value in {"T3POLL_BASE_DIR": second_home, "T3POLL_URL": second.url}.items():
            with monkeypatch.context() as patch:
                patch.setenv(name, str(value))
                assert bind(thread, folder=folder).route["home"] == str(second_home)


def test_t3code_home_replaces_the_usual_home(simulator, tmp_path, monkeypatch):
    monkeypatch.setenv("T3CODE_HOME", "~/elsewhere")
    with installed(simulator, Path.home() / "elsewhere") as t3_home:
        assert discover(Caller()).home == t3_home


SCRIPT = "apps/server/dist/bin.mjs"


@pytest.mark.parametrize(
    ("executable", "arguments", "script"),
    [
        ("/usr/lib/node_modules/@t3code/t3-linux-x64/t3", ["serve"], None),
        ("/home/user/.t3/runtime/0.1.11/t3", [], None),
        (r"C:\npm\node_modules\@t3code\t3-win32-x64\t3.exe", ["serve"], None),
        ("/usr/bin/node", ["--no-warnings", "/usr/lib/node_modules/t3/dist/bin.mjs", "serve"], 1),
        ("/tmp/.mount_T3abc/t3code", [f"/tmp/.mount_T3abc/resources/app.asar/{SCRIPT}"], 0),
        ("/T3.app/Contents/MacOS/T3 Code", [f"/T3.app/Contents/Resources/app.asar/{SCRIPT}"], 0),
        (r"C:\T3\T3 Code.exe", [r"C:\T3\resources\server.asar\apps\server\dist\bin.mjs"], 0),
        ("/T3/t3code", ["--require", "/T3/app.asar/compileCache.cjs", f"/T3/app.asar/{SCRIPT}"], 2),
    ],
    ids=["native", "script", "native on Windows", "npm", "AppImage", "macOS app", "Windows app", "preload"],
)
def test_each_layout_is_its_own_cli(tmp_path, executable, arguments, script):
    scripts = () if script is None else (str((tmp_path / arguments[script]).resolve()),)
    assert matching_cli(own_command(executable, arguments, tmp_path), tmp_path) == (executable, *scripts)


@needs_links
def test_npm_link_leads_to_the_script(tmp_path):
    script = tmp_path / "node_modules" / "t3" / "dist" / "bin.mjs"
    (tmp_path / "t3").symlink_to(script)
    assert own_command("/usr/bin/node", ["t3", "serve"], tmp_path) == ("/usr/bin/node", str(script))


def test_other_program_is_not_taken_for_t3(tmp_path):
    assert own_command("/usr/bin/node", ["/srv/other/dist/bin.mjs"], tmp_path) is None
    assert own_command("/usr/bin/vim", ["t3"], tmp_path) is None
    assert own_command("/usr/bin/node", ["lint.js", f"/t3code/{SCRIPT}"], tmp_path) is None


def test_desktop_launcher_is_not_used_for_a_native_server(t3_home):
    assert Path(matching_cli(("/app", f"/app.asar/{SCRIPT}"), t3_home)[0]).parent == t3_home / "bin"
    assert matching_cli(("/opt/t3",), t3_home) == ("/opt/t3",)


def denied(process):
    raise psutil.AccessDenied(process.pid)


@pytest.fixture
def desktop(t3_home, monkeypatch):
    """This process, which serves `t3_home`, looks like the desktop app's server and like our parent."""
    words = [
        "T3 Code",
        "--require",
        "/app.asar/compileCache.cjs",
        f"/app.asar/{SCRIPT}",
        "--bootstrap-fd",
        "3",
    ]
    monkeypatch.setattr(psutil.Process, "cmdline", lambda _: words)
    monkeypatch.setattr(psutil.Process, "environ", lambda _: dict(os.environ))
    monkeypatch.setattr(psutil.Process, "parents", lambda process: [process])
    return words


def test_desktop_app_is_seen_to_call_and_is_its_own_cli_without_a_launcher(desktop, t3_home):
    shutil.rmtree(t3_home / "bin")
    assert T3Thread.is_calling(Caller())
    assert Path(discover(Caller()).cli[1]) == Path(desktop[3]).resolve()


def test_caller_with_another_user_folder_stands_apart(desktop):
    elsewhere = dict.fromkeys(("HOME", "USERPROFILE"), "/elsewhere")
    assert not T3Thread.is_calling(Caller(environ=elsewhere))


@pytest.mark.parametrize("environ", [lambda _: {}, denied], ids=["empty", "denied"])
@pytest.mark.parametrize("is_desktop", [True, False], ids=["desktop", "npm"])
def test_environment_that_cannot_be_read_is_not_another_home(
    desktop, simulator, tmp_path, monkeypatch, environ, is_desktop
):
    monkeypatch.setattr(psutil.Process, "environ", environ)
    desktop[-2:] = desktop[-2:] if is_desktop else ["serve"]
    with installed(simulator, tmp_path / "chosen") as chosen:
        database = SimpleNamespace(path=str(chosen / "userdata" / "state.sqlite"))
        monkeypatch.setattr(psutil.Process, "open_files", lambda _: [database])
        assert T3Thread.is_calling(Caller())
        assert discover(Caller()).home == chosen


@pytest.mark.parametrize("open_files", [lambda _: [], denied], ids=["empty", "denied"])
def test_desktop_app_whose_files_cannot_be_listed_is_found_in_the_usual_home(
    desktop, t3_home, monkeypatch, open_files
):
    monkeypatch.setattr(psutil.Process, "open_files", open_files)
    assert T3Thread.is_calling(Caller())
    assert discover(Caller()).home == t3_home
