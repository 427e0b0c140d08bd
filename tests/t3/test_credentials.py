import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from t3poll.destinations import registry
from t3poll.destinations.protocol import Accepted
from t3poll.support.errors import T3pollError
from t3poll.t3.credentials import credential_path, stored_credential
from tests.permissions import open_to_others
from tests.t3.support import Courier, bind

DAY = 86_400


@pytest.fixture
def courier(simulator, t3_home):
    return Courier(simulator.add_thread())


def issued(simulator):
    return simulator.requests["/oauth/token"]


def test_token_can_only_read_and_operate(simulator, t3_home, courier):
    token = stored_credential(t3_home).token
    assert sorted(simulator.tokens[token]) == ["orchestration:operate", "orchestration:read"]
    assert token not in json.dumps(courier.address.route) + repr(stored_credential(t3_home))


def test_token_is_private_on_disk(home, courier):
    assert any(home.glob("credentials/*.json")) and not open_to_others(home)


def test_ten_callers_together_issue_one_token(simulator, t3_home):
    with ThreadPoolExecutor(10) as pool:
        keys = {address.key for address in pool.map(bind, [simulator.add_thread()] * 10)}
    assert (len(keys), issued(simulator)) == (1, 1)


def test_upkeep_renews_only_when_due(simulator, t3_home, courier, pass_time):
    first = stored_credential(t3_home).token
    simulator.requests.clear()
    pass_time(22 * DAY)
    registry.upkeep([courier.address])
    assert not simulator.requests
    pass_time(DAY)
    registry.upkeep([courier.address])
    assert stored_credential(t3_home).token != first


@pytest.mark.parametrize("protocol", [1, 2])
def test_token_revoked_just_before_the_send_is_replaced(simulator, courier):
    assert courier.hold() is None
    simulator.tokens.clear()
    assert isinstance(courier.send_now("news"), Accepted)
    assert issued(simulator) == 2


def test_expired_or_damaged_token_is_replaced(simulator, t3_home, courier, pass_time):
    pass_time(31 * DAY)
    assert courier.hold() is None
    credential_path(t3_home).write_bytes(b"\xff{")
    assert courier.hold() is None
    assert issued(simulator) == 3


def test_failed_renewal_keeps_the_working_token(simulator, t3_home, courier, pass_time):
    working, pairing = stored_credential(t3_home), simulator.pairing_credential
    simulator.pairing_credential = "from another version"
    pass_time(25 * DAY)
    for _ in range(3):
        (failure,) = registry.upkeep([courier.address])
        assert "restart it" in str(failure)
    assert issued(simulator) == 2, "a failure is not tried again at once"
    assert isinstance(courier.send(), Accepted)
    assert bind(courier.address.name).key == courier.address.key
    assert stored_credential(t3_home) == working

    simulator.pairing_credential = pairing
    pass_time(600)
    registry.upkeep([courier.address])
    assert stored_credential(t3_home) != working


def test_token_with_wider_rights_is_not_kept(simulator, t3_home, monkeypatch):
    issue = simulator.issue_token
    monkeypatch.setattr(simulator, "issue_token", lambda *scopes: issue(*scopes, "access:write"))
    with pytest.raises(T3pollError, match="other rights"):
        bind(simulator.add_thread())
    assert not credential_path(t3_home).exists()


def test_failing_cli_is_reported_without_its_output(simulator, t3_home):
    (launcher,) = (t3_home / "bin").iterdir()
    first_line = "@echo off" if launcher.suffix == ".cmd" else "#!/bin/sh"
    launcher.write_text(f"{first_line}\necho hush-hush\necho hush-hush >&2\nexit 3\n")
    with pytest.raises(T3pollError, match="exit status 3") as failure:
        bind(simulator.add_thread())
    assert "hush-hush" not in str(failure.value)


def test_users_token_is_never_renewed(simulator, t3_home, token_file, pass_time):
    address = bind(simulator.add_thread())
    pass_time(40 * DAY)
    registry.upkeep([address])
    assert (issued(simulator), token_file.read_text()) == (0, simulator.token)
