"""The quick cases, at a small scale. `python -m proof.faults` runs all of them in full."""

import sys

import pytest

from tests.faults import clients, crashes, servers
from tests.faults.trial import Product, try_case
from tests.stage import INSTALLED

removes_an_open_file = pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no open file")


@pytest.mark.real_time
@pytest.mark.parametrize(
    ("case", "protocol"),
    [
        (crashes.random_kills, 1),
        pytest.param(crashes.queue_file_lost, 1, marks=removes_an_open_file),
        (servers.t3_restarts_and_upgrades, 1),
        (clients.concurrent_watches, 2),
        (clients.clients_with_different_environments, 2),
    ],
)
def test_news_arrives_exactly_once(tmp_path, case, protocol):
    outcome = try_case(case, tmp_path, Product.installed_as(INSTALLED), protocol, 1, scale=0.02, patience=30)
    assert outcome.posted
    assert outcome.held, outcome
