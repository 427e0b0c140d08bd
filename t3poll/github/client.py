"""Requests to one GitHub host: the token, the budget, redirects, and what each refusal means."""

import json
import re
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin

from t3poll.github.access import Access
from t3poll.github.budget import CORE, EVERYTHING, GRAPHQL, Budget
from t3poll.github.failures import BadToken, Denied, Outage, TooSlow, Unreadable
from t3poll.github.stores import Stores
from t3poll.support import clock, retry
from t3poll.support.errors import T3pollError
from t3poll.support.web import Reply, UntrustedCertificate, Web

_REDIRECTS = (301, 302, 307, 308)
_REPOSITORY = re.compile(r"/repos/[^/?]+/[^/?]+|/repositories/\d+")
_LONGEST_STOP = 24 * 3600
# Enterprise Server 3.12 has `mergeStateStatus` only as a preview.
_PREVIEW = {"Accept": "application/vnd.github.merge-info-preview+json"}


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
        self._turns: dict[str, threading.Lock] = {}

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

    def get(self, path: str, *, unless: Mapping[str, str] | None = None, follow: bool = True) -> Reply:
        """A reply of 200, or 304 by the headers in `unless`. Without `follow`, a redirect elsewhere too."""
        named = _REPOSITORY.match(path)
        moved_key = f"{self.account} moved {named[0].lower()}" if named else ""
        if named and (moved := self.stores.cached(moved_key)):
            path = moved[1] + path[named.end() :]
        for _ in range(5):
            reply = self._request("GET", self.access.api + path, CORE, unless or {})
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

    def query(
        self, query: str, variables: Mapping[str, object], *, can_shrink: bool = False
    ) -> tuple[Any, list[dict[str, Any]]]:
        """GraphQL's `data` and `errors`. Null in the data is unknown, not empty.

        A query that fails backs off by itself, as `RateLimited`. One that `can_shrink` raises `TooSlow`.
        """
        budget, scope = self.budget, f"query {sha256(query.encode()).hexdigest()[:8]}"
        budget.pace(GRAPHQL, scope)
        try:
            answer = self._query(query, variables)
        except (Outage, Denied) as error:
            if can_shrink and isinstance(error, TooSlow):
                raise
            raise budget.stop(scope, retry.after_refusal(budget.refusals(scope)), error) from None
        budget.forgive(GRAPHQL, scope)
        return answer

    def one_at_a_time(self, work: str) -> AbstractContextManager[object]:
        return self._turns.setdefault(work, threading.Lock())

    def _query(self, query: str, variables: Mapping[str, object]) -> tuple[Any, list[dict[str, Any]]]:
        reply = self._request(
            "POST", self.access.graphql, GRAPHQL, _PREVIEW, query=query, variables=variables
        )
        answer = decoded(reply)
        if not isinstance(answer, dict):
            raise Outage("GitHub's GraphQL answer is not an object.")
        errors = [error for error in answer.get("errors") or [] if isinstance(error, dict)]
        for error in errors:
            kind, message = error.get("type"), str(error.get("message")).lower()
            if kind in ("RATE_LIMITED", "RATE_LIMIT") or "secondary rate limit" in message:
                raise self._rate_limited(reply, GRAPHQL, message)
            if kind == "RESOURCE_LIMITS_EXCEEDED" or "timeout" in message or "timedout" in message:
                raise TooSlow("GitHub's GraphQL gave up on a query.")
        if not isinstance(answer.get("data"), dict):
            raise Outage("GitHub's GraphQL gave no data.")
        return answer["data"], errors

    def _request(
        self, method: str, url: str, resource: str, headers: Mapping[str, str], **body: object
    ) -> Reply:
        budget = self.budget
        budget.admit(resource)
        began = clock.now()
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
        except UntrustedCertificate:
            raise Unreadable(
                f"The certificate of {self.access.host} is not trusted.",
                "Put its authority's certificate in a file, name that in SSL_CERT_FILE, and run "
                "`t3poll watch` again.",
            ) from None
        except T3pollError as error:
            raise TooSlow(error.cause, error.mend or "Check the network.") from None
        budget.note_response_time(clock.now() - began)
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
            refusal = BadToken(
                f"{host} refuses the token in {source} (401).", "Run `gh auth login`, or set a new token."
            )
            return self.budget.stop(
                EVERYTHING, retry.after_refusal(self.budget.refusals(EVERYTHING)), refusal
            )
        exhausted = reply.headers.get("x-ratelimit-remaining") == "0"
        limited = exhausted or "rate limit" in said or "abuse" in said or "retry-after" in reply.headers
        if status == 429 or (status == 403 and limited):
            return self._rate_limited(reply, resource, said)
        if "required" in reply.headers.get("x-github-sso", "") or (status == 403 and "saml" in said):
            return BadToken(
                f"The token in {source} is not authorised for this organisation's SSO.",
                f"Run `gh auth refresh`, or choose Configure SSO for it at https://{host}/settings/tokens.",
            )
        if status == 403:
            return Denied(
                f"{host} forbids the token in {source} to read this (403).",
                "Give it read access to the repository's pull requests, actions and commit statuses.",
                lacks_permission="not accessible" in said,
            )
        if status in (404, 410, 451):
            return Denied(
                f"{host} finds no such pull request ({status}).",
                f"Check the URL; if the repository is private, the token in {source} needs access to it.",
                status=status,
            )
        kind = TooSlow if status in (502, 504) else Outage
        asked = min(_retry_after(reply) or 0, _LONGEST_STOP)
        return kind(f"{host} answered {status}.", "Try again in a moment.", retry_after=asked)

    def _rate_limited(self, reply: Reply, resource: str, said: str) -> Exception:
        asked, reset = _retry_after(reply), _reset_time(reply)
        secondary = asked is not None or "secondary" in said or "abuse" in said
        if asked is None and reset and reply.headers.get("x-ratelimit-remaining") == "0":
            asked = reset - clock.now() + 1
        # The two hourly allowances are separate, and REST does without GraphQL.
        scope = GRAPHQL if resource == GRAPHQL and not secondary else EVERYTHING
        wait = min(retry.after_rate_limit(self.budget.refusals(scope), asked), _LONGEST_STOP)
        kind = "secondary rate limit" if secondary else "rate limit"
        return self.budget.stop(
            scope, wait, T3pollError(f"{self.access.host} says that its {kind} is reached.")
        )


def decoded(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except (ValueError, RecursionError):
        raise Outage(
            "GitHub's answer is not whole JSON.", "A proxy or a sign-in page may be in the way."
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
