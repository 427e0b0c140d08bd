"""What only one protocol can say, and what real servers said."""

import pytest

from t3poll.destinations.protocol import Doing, Rejected, Uncertain
from t3poll.destinations.t3 import T3Thread
from t3poll.service.threads import list_threads
from t3poll.simulator.server import LoopbackServer, json_response
from t3poll.support import clock
from t3poll.support.caller import Caller
from tests.t3.support import Courier, bind, recording

pytestmark = pytest.mark.usefixtures("token_file")

on_protocol_2 = pytest.mark.parametrize("protocol", [2])


@pytest.fixture
def replay(monkeypatch):
    """Puts a server that gives recorded answers in the simulator's place."""
    answers = {"session": {"authenticated": True, "scopes": ["orchestration:read", "orchestration:operate"]}}
    server = LoopbackServer(lambda request: json_response(answers[request.path.split("/")[-1]]))
    monkeypatch.setenv("T3POLL_URL", server.url)

    def serve(protocol, **recordings):
        for path, name in {"environment": "descriptor", **recordings}.items():
            answers[path] = recording(protocol, name)["response"]["body"]

    yield serve
    server.close()


@pytest.mark.parametrize(
    ("generation", "shell", "states"),
    [
        (1, "shell-states", {"fresh": "idle", "completed": "idle", "interrupted": "idle", "stopped": "idle"}),
        (1, "shell-states", {"running": "running", "approval": "approval", "question": "question"}),
        (1, "shell-states", {"failed": "error", "settled": "idle", "snoozed": "snoozed"}),
        (1, "shell-after-restart", {"running": "error", "approval": "error", "completed": "idle"}),
        (2, "shell-states", {"fresh": "idle", "running": "running", "failed": "error", "snoozed": "snoozed"}),
        (2, "shell-pending-approval", {"approval": "approval"}),
    ],
)
def test_recorded_threads_are_read_right(replay, monkeypatch, generation, shell, states):
    monkeypatch.setattr(clock, "now", lambda: 1_800_000_000)
    replay(generation, shell=shell)
    listed = {thread["title"]: thread for thread in list_threads(Caller())["threads"]}
    assert "archived" not in listed
    for title, state in states.items():
        assert (listed[title]["state"], listed[title]["project"]) == (state, "demo")
        assert (Courier(listed[title]["id"]).hold() is None) == (state in ("idle", "running", "error"))


def test_recorded_codex_id_leads_to_its_thread(replay):
    running = "ab64a6b6-1cc5-4f47-a863-bfed452a127c"
    replay(2, shell="shell-states", **{running: "thread-detail"})
    assert bind(meta={"threadId": "5ca2024e-d018-42b5-9bd6-5b20f2b56589"}).name == running


def test_message_that_has_not_yet_started_its_turn_holds_for_a_while(simulator, pass_time):
    courier = Courier(simulator.add_thread(latestUserMessageAt=clock.iso(clock.now() + 1)))
    assert "starting" in courier.hold().reason
    pass_time(40)
    assert courier.hold() is None


def test_provider_that_died_as_it_started_is_a_failed_turn(simulator):
    session = {"status": "stopped", "lastError": "Claude runtime stream failed.\n    at main.js:1"}
    activity = T3Thread(bind(simulator.add_thread(session=session, latestTurn=None))).activity()
    assert activity[:2] == (Doing.FAILED, "Claude runtime stream failed.")


def test_request_that_died_with_its_turn_holds_nothing_between_turns(simulator):
    thread = simulator.add_thread(state="error", hasPendingApprovals=True)
    courier = Courier(thread)
    courier.hold()
    simulator.set_state(thread, "running")
    assert "approval" in courier.hold().reason, "this one may be a new request"
    simulator.set_state(thread, "idle")
    assert courier.hold() is None

    simulator.set_state(thread, "idle", hasPendingApprovals=False)
    courier.hold()
    simulator.set_state(thread, "idle", hasPendingApprovals=True)
    assert "approval" in courier.hold().reason


@on_protocol_2
def test_usage_limit_holds_until_its_reset(simulator, pass_time):
    courier = Courier(simulator.add_thread(state="error", usageLimitResetAt=clock.iso(clock.now() + 7200)))
    courier.hold()
    pass_time(7100)
    assert "usage limit" in courier.hold().reason
    pass_time(101)
    assert courier.hold() is None


@on_protocol_2
@pytest.mark.parametrize(
    ("fields", "held"),
    [
        ({"state": "running", "status": "queued"}, False),
        ({"state": "running", "status": "queued", "activityRunStatus": "starting"}, True),
        ({"state": "running", "status": "cancelled", "provider": "claudeAgent"}, True),
        ({"state": "running", "pendingRuntimeRequest": {"kind": "user_input", "blocking": False}}, False),
        ({"state": "running", "providerInstanceId": "my-second-account"}, False),
        ({"status": "queued"}, True),
        ({"status": "waiting"}, True),
    ],
)
def test_run_at_work_decides_and_not_the_newest(simulator, fields, held):
    assert bool(Courier(simulator.add_thread(**fields)).hold()) == held


@on_protocol_2
@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("OrchestratorProviderAdapterError", Rejected),
        ("OrchestratorThreadAboveModeLimitError", Rejected),
        ("OrchestratorProviderSelectionBusyError", Rejected),
        ("OrchestratorErrorOfALaterRelease", Uncertain),
    ],
)
def test_only_a_known_refusal_frees_the_news_for_another_command(simulator, monkeypatch, name, outcome):
    monkeypatch.setattr(simulator, "_dispatch", lambda command: name)
    assert isinstance(Courier(simulator.add_thread()).send(), outcome)
