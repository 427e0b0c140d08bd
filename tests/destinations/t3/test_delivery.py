import pytest

from t3poll.destinations.protocol import Accepted, Rejected, Uncertain
from t3poll.support.errors import T3pollError
from tests.t3.support import Courier

pytestmark = [pytest.mark.parametrize("protocol", [1, 2]), pytest.mark.usefixtures("token_file")]


@pytest.fixture
def thread(simulator):
    return simulator.add_thread("mcp:a/b é?")


@pytest.fixture
def courier(thread, token_file):
    return Courier(thread)


def test_idle_thread_gets_the_text_as_it_is(simulator, thread, courier):
    text = '[t3poll] CI failed: "naïve 😀"\n' + "x" * 70_000
    outcome = courier.send(text)
    assert outcome == Accepted(simulator.receipts[courier.command.command_id].sequence)
    assert simulator.messages(thread) == [text]


def test_repeated_command_adds_nothing(simulator, thread, courier):
    courier.send()
    assert isinstance(courier.repeat(), Accepted)
    assert simulator.messages(thread) == ["news"]


@pytest.mark.parametrize("fault", ["accept_without_answer", "drop", "html"])
def test_without_a_receipt_the_same_command_settles_it(simulator, thread, courier, fault):
    simulator.inject(fault)
    assert isinstance(courier.send(), Uncertain)
    assert isinstance(courier.repeat(), Accepted)
    assert simulator.messages(thread) == ["news"]


def test_web_page_is_not_taken_for_a_list_without_the_thread(simulator, courier):
    simulator.reads_give_html = True
    with pytest.raises(T3pollError, match="no JSON"):
        courier.hold()


def test_error_for_a_message_that_arrived_is_no_rejection(simulator, thread, courier):
    simulator.inject("accept_then_fail")
    assert not isinstance(courier.send(), Rejected)
    assert isinstance(courier.repeat(), Accepted)
    assert simulator.messages(thread) == ["news"]


def test_spent_id_is_rejected_and_a_new_one_works(simulator, thread, courier):
    simulator.inject("reject")
    assert isinstance(courier.send(), Rejected)
    assert isinstance(courier.repeat(), Rejected)
    assert isinstance(courier.send(), Accepted)
    assert simulator.messages(thread) == ["news"]


def test_nothing_is_rejected_unless_the_messages_can_be_seen(simulator, thread, courier, monkeypatch):
    monkeypatch.setattr("t3poll.simulator.t3.threads.Thread.detail", lambda *_: {})
    simulator.inject("reject")
    with pytest.raises(T3pollError, match="did not show"):
        courier.send()


@pytest.mark.parametrize("fault", ["accept_without_answer", "drop"])
def test_uncertain_command_arrives_once_across_an_upgrade(simulator, thread, courier, fault):
    simulator.inject(fault)
    assert isinstance(courier.send(), Uncertain)
    simulator.upgrade()
    assert isinstance(courier.repeat(), Accepted)
    assert simulator.messages(thread) == ["news"]


def test_steer_that_misses_its_turn_still_arrives_once(simulator, thread, courier, protocol):
    simulator.set_state(thread, "running")
    assert courier.hold() is None
    simulator.set_state(thread, "idle")
    outcomes = [courier.send_now("news")]
    if protocol == 2:
        outcomes += [courier.repeat(), courier.send()]
    assert list(map(type, outcomes)) == {1: [Accepted], 2: [Uncertain, Rejected, Accepted]}[protocol]
    assert simulator.messages(thread) == ["news"]


def test_delivery_resumes_after_a_restart(simulator, thread, courier):
    assert courier.hold() is None
    simulator.stop()
    assert isinstance(courier.send_now("news"), Uncertain)
    with pytest.raises(T3pollError, match="Cannot reach T3"):
        courier.repeat()
    simulator.start()
    assert isinstance(courier.repeat(), Accepted)
    assert simulator.messages(thread) == ["news"]


def test_another_server_on_the_port_is_not_sent_the_token(simulator, courier):
    simulator.environment_id = "another"
    simulator.requests.clear()
    with pytest.raises(T3pollError, match="not the one"):
        courier.hold()
    assert list(simulator.requests) == ["/.well-known/t3/environment"]


def test_replaced_token_is_picked_up(simulator, courier, token_file):
    scopes = simulator.tokens.pop(simulator.token)
    with pytest.raises(T3pollError, match="refuses the token") as refusal:
        courier.hold()
    assert simulator.token not in str(refusal.value)
    assert token_file.read_text() == simulator.token
    token_file.write_text(simulator.issue_token(*scopes))
    assert isinstance(courier.send(), Accepted)
