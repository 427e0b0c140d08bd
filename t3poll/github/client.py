"""Requests to one GitHub host: the token, the budget, redirects, and what each refusal means."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin

from t3poll.github.access import Access
from t3poll.github.budget import CORE, EVERYTHING, GRAPHQL, Budget
from t3poll.github.failures import BadToken, Denied, Outage, Unreadable
from t3poll.github.stores import Stores
from t3poll.support import clock, retry
from t3poll.support.errors import T3pollError
from t3poll.support.web import Reply, UntrustedCertificate, Web

_REDIRECTS = (301, 302, 307, 308)
_REPOSITORY = re.compile(r"/repos/[^/?]+/[^/?]+|/repositories/\d+")
_LONGEST_STOP = 24 * 3600


class Client:
    def __init__(self, access: Access, stores: Stores, *, polling: bool = False) -> None:
        self.access = access
        self.stores = stores
        self.polling = polling
        self.web = Web(
            proxy=access.proxy, authorities=access.authorities, authorities_folder=access.authorities_folder
        )
        self._stamp = access.login_stamp()
        self._token = access.read_token()

    def close(self) -> None:
        self.web.close()

    @property
    def account(self) -> str:
        """Names the host and token, whose budget and ETags are their own."""
        return sha256(f"{self.access.api} {self._token}".encode()).hexdigest()[:16]

    @property
    def budget(self) -> Budget:
        return Budget(self.stores, self.account, polling=self.polling)

    def notice_new_token(self, *, after_failure: bool = False) -> bool:
        stamp, before = self.access.login_stamp(), self._token
        if after_failure or stamp != self._stamp:
            self._stamp = stamp
            with suppress(T3pollError):  # A keyring locks overnight; the token in hand may still work.
                self._token = self.access.read_token()
        return self._token != before

    def get(self, path: str, *, etag: str | None = None, follow: bool = True) -> Reply:
        """A reply of 200 or 304; unless `follow`, a redirect to another host too."""
        named = _REPOSITORY.match(path)
        moved_key = f"{self.account} moved {named[0].lower()}" if named else ""
        if named and (moved := self.stores.cached(moved_key)):
            path = moved[1] + path[named.end() :]
        for _ in range(5):
            reply = self._request(
                "GET", self.access.api + path, CORE, {"If-None-Match": etag} if etag else {}
            )
            if reply.status not in _REDIRECTS:
                return reply
            target = urljoin(self.access.api + path, reply.headers.get("location", ""))
            if not target.startswith(self.access.api + "/"):
                if follow:
                    raise Unreadable(f"{self.access.host} redirects to another host, which gets no token.")
                return reply
            path = target.removeprefix(self.access.api)
            if named and reply.status in (301, 308) and (renamed := _REPOSITORY.match(path)):
                self.stores.remember(moved_key, "", renamed[0])
        raise Outage(f"{self.access.host} redirects in a circle.")

    def query(self, query: str, variables: Mapping[str, object]) -> tuple[Any, list[dict[str, Any]]]:
        """GraphQL's `data` and `errors`. Null in the data is unknown, not empty."""
        budget = self.budget
        budget.pace(GRAPHQL)
        try:
            reply = self._request("POST", self.access.graphql, GRAPHQL, {}, query=query, variables=variables)
            answer = decoded(reply)
            if not isinstance(answer, dict):
                raise Outage("GitHub's GraphQL answer is not an object.")
            errors = [error for error in answer.get("errors") or [] if isinstance(error, dict)]
            for error in errors:
                message = str(error.get("message")).lower()
                if error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") or "secondary rate limit" in message:
                    raise self._rate_limited(reply, GRAPHQL, message)
            if not isinstance(answer.get("data"), dict):
                raise Outage("GitHub's GraphQL gave no data.")
        except (Outage, Denied) as error:
            raise budget.stop(GRAPHQL, retry.after_refusal(budget.refusals(GRAPHQL)), str(error)) from None
        budget.forgive(GRAPHQL)
        return answer["data"], errors

    def _request(
        self, method: str, url: str, resource: str, headers: dict[str, str], **body: object
    ) -> Reply:
        budget = self.budget
        budget.admit(resource)
        try:
            reply = self.web.fetch(
                method,
                url,
                json=body or None,
                headers={
                    "Authorization": f"Bearer {self._token}",
                    "Accept": "application/vnd.github+json",
                    "X-GitHub-Api-Version": "2022-11-28",
                    **headers,
                },
            )
        except T3pollError as error:
            if isinstance(error, UntrustedCertificate):
                raise Unreadable(
                    f"The certificate of {self.access.host} is not trusted. Put its authority's "
                    "certificate in a file, name that in SSL_CERT_FILE, and run `t3poll watch` again."
                ) from None
            raise Outage(f"{error} Check the network.") from None
        if reply.status != 304:
            budget.note(resource, reply.headers, reset=_reset_time(reply))
        if reply.status >= 400:
            raise self._refusal(reply, resource)
        if resource == CORE:
            budget.forgive(CORE)
        return reply

    def _refusal(self, reply: Reply, resource: str) -> Exception:
        host, source, status = self.access.host, self.access.source, reply.status
        # Matched, never shown: a proxy's page can say anything, and can echo the request.
        said = reply.body[:2000].decode(errors="replace").lower()
        if status == 401:
            reason = f"{host} refuses the token in {source} (401). Run `gh auth login`, or set a new token."
            wait = retry.after_refusal(self.budget.refusals(EVERYTHING))
            return self.budget.stop(EVERYTHING, wait, reason, bad_token=True)
        exhausted = reply.headers.get("x-ratelimit-remaining") == "0"
        limited = exhausted or "rate limit" in said or "abuse" in said
        if status == 429 or (status == 403 and limited) or "retry-after" in reply.headers:
            return self._rate_limited(reply, resource, said)
        if "required" in reply.headers.get("x-github-sso", "") or (status == 403 and "saml" in said):
            return BadToken(
                f"The token in {source} is not authorised for this organisation's SSO. Run `gh auth "
                f"refresh`, or choose Configure SSO for it at https://{host}/settings/tokens."
            )
        if status == 403:
            return Denied(
                f"{host} forbids the token in {source} to read this (403). Give it read access to the "
                "repository's pull requests, actions and commit statuses.",
                lacks_permission="not accessible" in said,
            )
        if status in (404, 410, 451):
            return Denied(
                f"{host} finds no such pull request ({status}). Check the URL; if the repository is "
                f"private, the token in {source} needs access to it."
            )
        return Outage(f"{host} answered {status}. Try again in a moment.")

    def _rate_limited(self, reply: Reply, resource: str, said: str) -> Exception:
        asked, reset = _retry_after(reply), _reset_time(reply)
        secondary = asked is not None or "secondary" in said or "abuse" in said
        if asked is None and reset and reply.headers.get("x-ratelimit-remaining") == "0":
            asked = reset - clock.now() + 1
        # The two hourly allowances are separate, and REST does without GraphQL.
        scope = GRAPHQL if resource == GRAPHQL and not secondary else EVERYTHING
        wait = min(retry.after_rate_limit(self.budget.refusals(scope), asked), _LONGEST_STOP)
        kind = "secondary rate limit" if secondary else "rate limit"
        cause = (
            f"is unavailable ({reply.status})" if reply.status >= 500 else f"says that its {kind} is reached"
        )
        return self.budget.stop(scope, wait, f"{self.access.host} {cause}.")


def decoded(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except (ValueError, RecursionError):
        raise Outage(
            "GitHub's answer is not whole JSON. A proxy or a sign-in page may be in the way."
        ) from None


def server_time(reply: Reply) -> float:
    try:
        return parsedate_to_datetime(reply.headers.get("date", "")).timestamp()
    except ValueError:
        return clock.now()


def _reset_time(reply: Reply) -> float | None:
    """By our clock, which may differ from GitHub's."""
    reset = reply.headers.get("x-ratelimit-reset", "")
    return clock.now() + int(reset) - server_time(reply) if reset.isdecimal() else None


def _retry_after(reply: Reply) -> float | None:
    value = reply.headers.get("retry-after", "").strip()
    try:
        return (
            int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - server_time(reply)
        )
    except ValueError:
        return None
