"""One budget for each host and token. The hourly allowance is the user's too."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from t3poll.github.failures import BadToken, RateLimited
from t3poll.github.stores import Stores
from t3poll.support import clock
from t3poll.support.errors import T3pollError

CORE = "core"
GRAPHQL = "graphql"
EVERYTHING = "everything"

PER_MINUTE = 600
CLIENTS_PER_MINUTE = 500  # So that a script that adds watches cannot starve the polls.
# Polls run at an even pace below the limit, or they would spend a minute's worth and then stall.
POLLS_PER_SECOND = 9.0
POLL_BURST = 50
LONGEST_SLEEP = 3.0

RESERVE = 0.43  # The user's 40%, and room for requests in flight and for the trickle.
PACE_BELOW = 0.25  # Of the limit, above the reserve.
TRICKLE = 0.01  # Of the limit an hour, when the user's own work has eaten into the reserve.
PACE_SLACK = 0.25  # Of the time to the reset.


@dataclass(kw_only=True)
class _Record:
    seen_at: float = 0.0
    seconds: list[list[int]] = field(default_factory=list)  # [second, requests, of which by clients]
    next_poll_request: float = 0.0
    stops: dict[str, dict[str, Any]] = field(default_factory=dict)
    allowances: dict[str, dict[str, float]] = field(default_factory=dict)

    def paced_until(self, resource: str) -> float:
        """News comes in bursts, so polls may spend somewhat ahead of an even pace."""
        if not (allowance := self.allowances.get(resource)):
            return 0.0
        ahead = PACE_SLACK * (allowance["reset"] - self.seen_at)
        return min(allowance["paced_until"] - ahead, allowance["reset"])

    def turn_back(self, seconds: float) -> None:
        self.next_poll_request -= seconds
        for entry in self.seconds:
            entry[0] -= int(seconds)
        for times in (*self.stops.values(), *self.allowances.values()):
            for name in times.keys() & {"until", "reset", "paced_until"}:
                times[name] -= seconds


class Budget:
    def __init__(self, stores: Stores, account: str, *, polling: bool) -> None:
        """A poll gives way and is scheduled again. A client has someone waiting, and goes first."""
        self._stores = stores
        self._account = account
        self._polling = polling
        self._was_stopped = False

    def admit(self, resource: str) -> None:
        """Count one request, after a short wait at most. Raises if it may not be made."""
        while True:
            with self._record() as record:
                now = record.seen_at
                _raise_if_stopped(record, resource)
                wait = self._wait_for_room(record)
                if wait <= 0:
                    if not record.seconds or record.seconds[-1][0] != int(now):
                        record.seconds.append([int(now), 0, 0])
                    record.seconds[-1][1] += 1
                    record.seconds[-1][2] += not self._polling
                    if self._polling:
                        record.next_poll_request = max(record.next_poll_request, now) + 1 / POLLS_PER_SECOND
                    return
            if self._polling and wait > LONGEST_SLEEP:
                raise RateLimited(
                    f"Waiting, to stay under {PER_MINUTE} GitHub requests a minute.", now + wait
                )
            clock.sleep(wait)

    def pace(self, resource: str, *scopes: str) -> None:
        """Raise if polls should not begin to spend `resource` yet, or if one of the scopes is stopped."""
        with self._record() as record:
            _raise_if_stopped(record, resource, *scopes)
        until = record.paced_until(resource)
        if self._polling and until > record.seen_at:
            raise RateLimited("Polling slowly, to leave you 40% of this hour's GitHub allowance.", until)

    def has_slack(self) -> bool:
        """For work that can wait."""
        with self._record() as record:
            backlog = record.next_poll_request - record.seen_at
        return backlog < POLL_BURST / POLLS_PER_SECOND / 3 and record.paced_until(CORE) <= record.seen_at

    def note(self, resource: str, headers: Mapping[str, str], *, reset: float | None) -> None:
        """Record a reply that cost a point."""
        with self._record() as record:
            now = record.seen_at
            limit, remaining = headers.get("x-ratelimit-limit", ""), headers.get("x-ratelimit-remaining", "")
            if reset is None or not (limit.isdecimal() and remaining.isdecimal() and int(limit)):
                return
            spare = int(remaining) - RESERVE * int(limit)
            paced_until = 0.0
            if spare < PACE_BELOW * int(limit):
                cost = min((reset - now) / max(spare, 1), 3600 / (TRICKLE * int(limit)))
                before = min(record.allowances.get(resource, {}).get("paced_until", 0.0), reset)
                # What a client spends shows in `remaining`; it puts no poll off.
                paced_until = max(before, now) + (cost if self._polling else 0)
            record.allowances[resource] = {"reset": reset, "paced_until": paced_until}

    def forgive(self, *scopes: str) -> None:
        """After a good reply, the next refusal is a first one again."""
        if self._was_stopped:
            with self._record() as record:
                for scope in record.stops.keys() & {*scopes, EVERYTHING}:
                    if record.stops[scope]["until"] <= record.seen_at:
                        del record.stops[scope]

    def refusals(self, scope: str) -> int:
        """How many there have been in a row, counting the one at hand."""
        with self._record() as record:
            stop = record.stops.get(scope, {"count": 0, "until": 0.0})
            return int(stop["count"]) + int(stop["until"] <= record.seen_at)

    def stop(self, scope: str, seconds: float, reason: T3pollError) -> Exception:
        """Refuse `scope` in every process. Returns the error to raise."""
        count = self.refusals(scope)
        with self._record() as record:
            until = max(record.seen_at + seconds, record.stops.get(scope, {}).get("until", 0.0))
            why = {"cause": reason.cause, "mend": reason.mend, "bad_token": isinstance(reason, BadToken)}
            stop = {"until": until, "count": count, **why}
            record.stops[scope] = stop
        return _error(stop)

    @contextmanager
    def _record(self) -> Iterator[_Record]:
        with self._stores.budget(self._account) as stored:
            record, now = _Record(**stored), clock.now()
            if now < record.seen_at:
                record.turn_back(record.seen_at - now)
            record.seen_at = now
            record.seconds = [entry for entry in record.seconds if entry[0] + 62 > now]
            self._was_stopped = bool(record.stops)
            yield record
            stored.update(vars(record))

    def _wait_for_room(self, record: _Record) -> float:
        everyone, clients = (sum(entry[column] for entry in record.seconds) for column in (1, 2))
        if everyone >= PER_MINUTE or (not self._polling and clients >= CLIENTS_PER_MINUTE):
            return record.seconds[0][0] + 62.001 - record.seen_at
        wait = record.next_poll_request - POLL_BURST / POLLS_PER_SECOND - record.seen_at
        return wait if self._polling and wait > 0.001 else 0


def _raise_if_stopped(record: _Record, *scopes: str) -> None:
    for scope in (EVERYTHING, *scopes):
        if scope in record.stops and record.stops[scope]["until"] > record.seen_at:
            raise _error(record.stops[scope])


def _error(stop: Mapping[str, Any]) -> Exception:
    if stop["bad_token"]:
        return BadToken(stop["cause"], stop["mend"])
    return RateLimited(
        f"{stop['cause']} No request is made before {clock.iso(stop['until'])}.", stop["until"]
    )
