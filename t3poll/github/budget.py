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
POLL_BURST = 150  # What the news of one tick of a large fleet can take.
SLACK = 15  # Of the burst, for work that can wait.
LONGEST_SLEEP = 3.0

# GitHub allows about 90 s of response time a minute. Past the first no poll begins, and past the second
# every request waits: a read that was given up half-way would only have to spend it again.
RESPONSE_TIME_FOR_POLLS = 60.0
RESPONSE_TIME = 80.0
_SHARE_WITH_SLACK = 0.8
_LONGEST_RESPONSE = 10.0  # GitHub gives up then, so the rest was the network's.
_MINUTE = 62  # Whole seconds, with one to spare at each end.
_REQUESTS, _BY_CLIENTS, _MILLISECONDS = 1, 2, 3

RESERVE = 0.43  # The user's 40%, and room for requests in flight and for the trickle.
PACE_BELOW = 0.25  # Of the limit, above the reserve.
TRICKLE = 0.01  # Of the limit an hour, when the user's own work has eaten into the reserve.
PACE_SLACK = 0.25  # Of the time to the reset.


@dataclass(kw_only=True)
class _Record:
    seen_at: float = 0.0
    seconds: list[list[int]] = field(default_factory=list)  # Each is a second, and the three counts above.
    next_poll_request: float = 0.0
    stops: dict[str, dict[str, Any]] = field(default_factory=dict)
    allowances: dict[str, dict[str, float]] = field(default_factory=dict)

    def paced_until(self, resource: str) -> float:
        """News comes in bursts, so polls may spend somewhat ahead of an even pace."""
        if not (allowance := self.allowances.get(resource)):
            return 0.0
        ahead = PACE_SLACK * (allowance["reset"] - self.seen_at)
        return min(allowance["paced_until"] - ahead, allowance["reset"])

    def count(self, column: int, amount: int) -> None:
        if not self.seconds or self.seconds[-1][0] != int(self.seen_at):
            self.seconds.append([int(self.seen_at), 0, 0, 0])
        self.seconds[-1][column] += amount

    def wait_to_be_under(self, column: int, limit: float) -> float:
        """How long it is until the last minute's sum has fallen below `limit`."""
        total = 0
        for entry in reversed(self.seconds):
            if (total := total + entry[column]) >= limit:
                return entry[0] + _MINUTE + 0.001 - self.seen_at
        return 0.0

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
        """Count one request, after a wait if need be. Raises if it may not be made."""
        while True:
            with self._record() as record:
                now = record.seen_at
                _raise_if_stopped(record, resource)
                wait = self._wait_for_room(record)
                wait_for_time = record.wait_to_be_under(_MILLISECONDS, 1000 * RESPONSE_TIME)
                if max(wait, wait_for_time) <= 0:
                    record.count(_REQUESTS, 1)
                    record.count(_BY_CLIENTS, not self._polling)
                    if self._polling:
                        record.next_poll_request = max(record.next_poll_request, now) + 1 / POLLS_PER_SECOND
                    return
            if self._polling and wait > LONGEST_SLEEP:
                raise RateLimited(
                    f"Waiting, to stay under {PER_MINUTE} GitHub requests a minute.", now + wait
                )
            clock.sleep(max(wait, wait_for_time))

    def pace(self, resource: str, *scopes: str) -> None:
        """Raise if polls should not begin to spend `resource` yet, or if one of the scopes is stopped."""
        with self._record() as record:
            _raise_if_stopped(record, resource, *scopes)
        until = record.paced_until(resource)
        if self._polling and until > record.seen_at:
            raise RateLimited("Polling slowly, to leave you 40% of this hour's GitHub allowance.", until)
        if self._polling and (wait := record.wait_to_be_under(_MILLISECONDS, 1000 * RESPONSE_TIME_FOR_POLLS)):
            raise RateLimited(
                "GitHub is answering slowly. Waiting, to stay under its limit on response time.",
                record.seen_at + wait,
            )

    def has_slack(self) -> bool:
        """For work that can wait."""
        with self._record() as record:
            backlog = record.next_poll_request - record.seen_at
        is_slow = record.wait_to_be_under(_MILLISECONDS, 1000 * RESPONSE_TIME_FOR_POLLS * _SHARE_WITH_SLACK)
        return (
            backlog < SLACK / POLLS_PER_SECOND and record.paced_until(CORE) <= record.seen_at and not is_slow
        )

    def note_response_time(self, seconds: float) -> None:
        with self._record() as record:
            record.count(_MILLISECONDS, round(1000 * min(max(seconds, 0), _LONGEST_RESPONSE)))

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
            record.seconds = [entry for entry in record.seconds if entry[0] + _MINUTE > now]
            self._was_stopped = bool(record.stops)
            yield record
            stored.update(vars(record))

    def _wait_for_room(self, record: _Record) -> float:
        if self._polling:
            own = record.next_poll_request - POLL_BURST / POLLS_PER_SECOND - record.seen_at
        else:
            own = record.wait_to_be_under(_BY_CLIENTS, CLIENTS_PER_MINUTE)
        return max(own if own > 0.001 else 0, record.wait_to_be_under(_REQUESTS, PER_MINUTE))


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
