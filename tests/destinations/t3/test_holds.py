import pytest

from t3poll.destinations.protocol import Accepted, Doing
from t3poll.destinations.t3 import T3Thread
from t3poll.support import clock
from tests.t3.support import Courier, bind

pytestmark = [pytest.mark.parametrize("protocol", [1, 2]), pytest.mark.usefixtures("token_file")]


def test_running_codex_is_steered(simulator):
    thread = simulator.add_thread(state="running")
    assert isinstance(Courier(thread).send(), Accepted)
    assert [message.steered for message in simulator.received(thread)] == [True]


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ("running", "in a turn"),
        ("approval", "approval"),
        ("question", "question"),
        ("starting", "starting"),
        ("snoozed", "snoozed"),
        ("archived", "archived"),
        ("deleted", "deleted"),
    ],
)
def test_message_waits_until_the_thread_is_idle(simulator, state, reason):
    thread = simulator.add_thread(provider="claudeAgent")
    courier = Courier(thread)
    simulator.set_state(thread, state)
    assert reason in courier.hold().reason
    simulator.set_state(thread, "idle")
    assert isinstance(courier.send(), Accepted)
    assert simulator.messages(thread) == ["news"]


def test_snooze_holds_only_until_it_ends(simulator, pass_time):
    courier = Courier(simulator.add_thread(snoozedUntil=clock.iso(clock.now() + 3600)))
    assert "snoozed" in courier.hold().reason
    pass_time(3601)
    assert courier.hold() is None


def test_unknown_state_holds_only_its_own_thread(simulator):
    odd = simulator.add_thread(status="dreaming", session={"status": "dreaming"})
    broken = simulator.add_thread(status=7, session=[], projectId=None)
    plain = simulator.add_thread()
    assert "does not know" in Courier(odd).hold().reason
    assert "does not know" in Courier(broken).hold().reason
    assert isinstance(Courier(plain).send(), Accepted)


def test_text_that_imitates_a_thread_is_only_text(simulator):
    simulator.add_thread(title='{"id":"target","projectId":"p","title":"","session":null,"status":"idle"}')
    simulator.add_thread("target", "approval", createdBy=[{"id": "other"}, '{"{ {'])
    assert "approval" in Courier("target").hold().reason


def test_unknown_protocol_holds_and_says_so(simulator):
    courier = Courier(simulator.add_thread())
    simulator.upgrade(3)
    assert "protocol 3" in courier.hold().reason


def test_every_thread_of_a_large_shell_is_found(simulator):
    threads = [simulator.add_thread(state="question", title="é😀" * 30_000) for _ in range(12)]
    assert all("question" in Courier(thread).hold().reason for thread in threads)


def test_waiting_destinations_share_one_read(simulator):
    couriers = [Courier(simulator.add_thread(state="approval")) for _ in range(10)]
    assert all(courier.hold() for courier in couriers)
    simulator.requests.clear()
    assert all(courier.hold() for courier in couriers * 3)
    assert simulator.requests["/api/orchestration/shell"] <= 4


def test_shared_read_never_releases_a_message(simulator):
    thread = simulator.add_thread(state="approval")
    mine, other = Courier(thread), Courier(simulator.add_thread())
    mine.hold()
    simulator.set_state(thread, "idle")
    other.hold()
    simulator.set_state(thread, "archived")
    assert "archived" in mine.hold().reason


def test_thread_in_error_takes_a_message_whatever_the_first_version_noted(simulator):
    courier = Courier(simulator.add_thread(state="error", hasPendingApprovals=True))
    courier.memo = {"error": {"stage": "sent", "lastMessageAt": None}}
    assert isinstance(courier.send(), Accepted)
    assert "error" not in courier.memo


@pytest.mark.parametrize(
    ("state", "doing", "passes"),
    [
        ("running", Doing.WORKING, True),
        ("snoozed", Doing.WORKING, True),
        ("approval", Doing.ASKING, False),
        ("question", Doing.ASKING, False),
        ("archived", Doing.UNKNOWN, False),
        ("error", Doing.FAILED, None),
        ("idle", Doing.IDLE, None),
    ],
)
def test_state_says_what_the_agent_does_and_whether_its_hold_passes(simulator, state, doing, passes):
    thread = simulator.add_thread(provider="claudeAgent")
    destination = T3Thread(bind(thread))
    simulator.set_state(thread, state)
    hold = destination.hold({})
    assert (destination.activity().doing, hold and hold.passes) == (doing, passes)


def test_persons_last_message_is_told_from_the_wakes(simulator, pass_time):
    thread = simulator.add_thread()
    courier, wrote_at = Courier(thread), clock.now()
    for text in ("Please go on.", "[t3poll] CI failed"):
        courier.send(text)
        simulator.set_state(thread, "idle")
        pass_time(100)
    assert T3Thread(bind(thread)).conversation().person_wrote_at == pytest.approx(wrote_at, abs=30)
