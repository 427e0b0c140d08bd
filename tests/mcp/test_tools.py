import gc
import json
from urllib.parse import urlsplit

import psutil
import pytest

from t3poll.mcp.tools import call, describe_tools
from t3poll.service.options import Choices
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from tests.world import job, run


@pytest.fixture
def asked(monkeypatch):
    """What a tool hands to its operation."""

    def asked(tool, **arguments):
        monkeypatch.setattr(f"t3poll.service.{tool}.{tool}", lambda *values, **named: (values, named))
        return call(tool, arguments, Caller())

    return asked


def test_watch_takes_what_models_write(asked):
    (pr, choices, _), named = asked(
        "watch",
        pr=12,
        threadId=" ",
        intervalSeconds=30,
        remind=None,
        mute="approved",
        muteAuthors=[],
        ignoreChecks="test (3.11, linux)",
        anyone="True",
        unknown={},
        **{"for": " 2h "},
    )
    assert (pr, named) == ("12", {"thread": None, "agent": None})
    assert choices == Choices(
        interval="30",
        lifetime="2h",
        mute=["approved"],
        mute_authors=[],
        ignore_checks=["test (3.11, linux)"],
        anyone=True,
    )


def test_status_takes_what_models_write(asked):
    _, named = asked("status", only="threads", skip="3", maxBytes="", anyone="none")
    assert named == {"only": "threads", "skip": 3, "max_bytes": None, "anyone": False} | dict.fromkeys(
        ("job", "lines", "search")
    )


@pytest.mark.parametrize(
    ("tool", "argument", "values", "expected"),
    [
        ("watch", "pr", [True, ["12"], {}], "a string"),
        ("watch", "for", [[]], "a string"),
        ("watch", "mute", [3, [3], [None], {"ci": True}], "a list of strings"),
        ("watch", "anyone", ["perhaps", []], "true or false"),
        ("status", "skip", [-1, 1.5, "many", True, 10**10], "a whole number"),
    ],
)
def test_wrong_argument_is_named(tool, argument, values, expected):
    for value in values:
        with pytest.raises(T3pollError, match=f"^`{argument}` must be {expected}.$"):
            call(tool, {argument: value}, Caller())


def test_each_argument_has_one_plain_type():
    tools = {tool.name: tool.input_schema for tool in describe_tools()}
    assert tools["stop"]["required"] == ["id"]
    assert tools["watch"]["properties"]["intervalSeconds"]["type"] == "integer"
    for schema in tools.values():
        for argument in schema["properties"].values():
            assert argument["type"] in ("string", "integer", "boolean", "array")
            assert argument.keys() <= {"type", "description", "items", "enum", "minimum", "maximum"}


@pytest.mark.filterwarnings("error")  # A socket that is only dropped gives a warning.
def test_calls_leave_no_connection_open(world, request):
    world.pull.apply(run("failure"), job("test", "failure", log="##[error]Failed."))
    port = urlsplit(world.github.url).port
    gc.disable()  # Or it might close them for us.
    request.addfinalizer(gc.enable)
    assert call("status", {"pr": world.pull.url}, Caller())["failures"]
    world.watch()
    assert [
        each for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port
    ] == []


def test_list_is_bounded_and_can_be_paged(world):
    for number in range(1, 41):
        world.watch(to=f"thread {number}")
    first = call("list", {}, Caller())
    rest = call("list", {"skip": len(first["watches"])}, Caller())
    assert len(json.dumps(first, separators=(",", ":"))) < 13_000
    assert f"Pass skip: {len(first['watches'])}" in first["leftOut"] and "leftOut" not in rest
    assert len({watch["id"] for watch in first["watches"] + rest["watches"]}) == 40


def test_no_tool_can_allow_an_unattended_turn():
    assert "unattended" not in str(describe_tools()) and "wake" not in [
        tool.name for tool in describe_tools()
    ]
