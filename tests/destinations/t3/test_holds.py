import pytest

from t3poll.destinations.protocol import Accepted, Hold, Rejected, Uncertain
from t3poll.support import clock
from tests.t3.support import Courier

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
        ("error", "in error"),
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


class TestThreadInError:
    @pytest.fixture
    def thread(self, simulator):
        return simulator.add_thread(state="error", hasPendingApprovals=True)

    @pytest.fixture
    def courier(self, thread, token_file, pass_time):
        """One that has waited the ten minutes out."""
        courier = Courier(thread)
        assert "in error" in courier.hold().reason
        pass_time(590)
        assert "in error" in courier.hold().reason
        pass_time(11)
        return courier

    def test_is_tried_once(self, simulator, thread, courier, pass_time):
        assert isinstance(courier.send(), Accepted)
        simulator.set_state(thread, "error")
        for _ in range(2):
            assert "failed again" in courier.hold().reason
            pass_time(86_400)

    def test_try_is_not_used_up_by_a_command_that_never_arrived(self, simulator, thread, courier):
        simulator.inject("drop", "reject")
        assert isinstance(courier.send(), Uncertain)
        assert isinstance(courier.repeat(), Rejected)
        assert isinstance(courier.send(), Accepted)
        assert simulator.messages(thread) == ["news"]

    def test_try_is_used_up_by_a_command_whose_answer_was_lost(self, simulator, thread, courier):
        simulator.inject("accept_without_answer")
        assert isinstance(courier.send(), Uncertain)
        simulator.set_state(thread, "error")
        assert isinstance(courier.repeat(), Accepted)
        assert "failed again" in courier.hold().reason
        assert simulator.messages(thread) == ["news"]

    def test_message_from_a_person_earns_a_new_try(self, simulator, thread, courier, pass_time):
        courier.send()
        pass_time(60)
        simulator.set_state(thread, "error", latestUserMessageAt=clock.iso(clock.now()))
        assert "try it once" in courier.hold().reason
        pass_time(601)
        assert courier.hold() is None

    def test_error_after_a_recovery_waits_anew(self, simulator, thread, courier):
        courier.send()
        simulator.set_state(thread, "idle")
        assert courier.hold() is None
        simulator.set_state(thread, "error")
        assert "try it once" in courier.hold().reason


def test_clock_set_back_does_not_lengthen_the_wait_after_an_error(simulator, pass_time):
    courier = Courier(simulator.add_thread(state="error"))
    courier.hold()
    pass_time(-86_400)
    assert isinstance(courier.hold(), Hold)
    pass_time(601)
    assert courier.hold() is None


def test_try_that_the_first_version_noted_is_not_repeated(simulator, pass_time):
    courier = Courier(simulator.add_thread(state="error"))
    courier.memo = {"error": {"stage": "sent", "lastMessageAt": None}}
    pass_time(601)
    assert "failed again after t3poll's one try" in courier.hold().reason
