"""The token for each GitHub host, and what is left of its hourly allowance."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from t3poll.github.access import Access
from t3poll.github.budget import RESERVE
from t3poll.github.client import Client, decoded
from t3poll.github.failures import BadToken, Denied, RateLimited
from t3poll.github.hosts import named_hosts
from t3poll.github.reference import default_host
from t3poll.ledger.cache import Cache
from t3poll.service.doctor.findings import Finding, Health, failure, guarded
from t3poll.support import clock


class _Unwritten:
    """Stores that obey a stop which GitHub has asked of another process, and save nothing."""

    def cached(self, key: str) -> None:
        return None

    def remember(self, key: str, about: str, body: str) -> None:
        pass

    @contextmanager
    def budget(self, account: str) -> Iterator[dict[str, Any]]:
        yield Cache().peek_budget(account)


def check_github() -> Iterator[Finding]:
    hosts = sorted(named_hosts(), key=lambda host: (host != default_host(), host))
    findings = [finding for host in hosts for finding in guarded("github", partial(_check_host, host))]
    # One host with a token is enough: many people use only their company's.
    with_token = [finding for finding in findings if finding.status is not Health.UNUSED]
    yield from with_token or [Finding("github", Health.FAULT, findings[0].summary, findings[0].mend)]


def _check_host(host: str) -> Iterator[Finding]:
    access = Access.of_this_process(host)
    try:
        client = Client(access, _Unwritten())
    except BadToken as error:
        yield failure("github", error, status=Health.FAULT if access.token else Health.UNUSED)
        return
    try:
        with closing(client):
            yield _account(client)
            yield _allowance(client)
    except RateLimited as error:
        yield failure("budget", error)


def _account(client: Client) -> Finding:
    account = ""
    with suppress(Denied):  # An app's token is nobody's.
        match decoded(client.get("/user")):
            case {"login": str(login)}:
                account = f" as {login}"
    return Finding("github", Health.OK, f"{client.access.host} accepts {client.access.source}{account}.")


def _allowance(client: Client) -> Finding:
    with suppress(Denied):  # An Enterprise host may have no limit.
        match decoded(client.get("/rate_limit")):
            case {"resources": {"core": {"remaining": int(left), "limit": int(limit), "reset": int(reset)}}}:
                summary = f"{left:,} of {limit:,} requests are left this hour."
                if left > RESERVE * limit:
                    return Finding("budget", Health.OK, summary)
                mend = f"Polls are slowed until {clock.iso(reset)}. Wait, or give t3poll a token of its own."
                return Finding("budget", Health.WARNING if left else Health.FAULT, summary, mend)
    return Finding("budget", Health.OK, f"{client.access.host} reports no limit.")
