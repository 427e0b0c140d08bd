"""The simulated GitHub's HTTP side: tokens, ETags, pages, redirects and rate limits."""

import json
import ssl
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from email.utils import format_datetime, formatdate, parsedate_to_datetime
from hashlib import sha256
from threading import RLock
from typing import Self
from urllib.parse import urlencode

from t3poll.simulator.github import graphql, rest
from t3poll.simulator.github.commit import Record
from t3poll.simulator.github.faults import Faults, History
from t3poll.simulator.github.pull import VIEWER, Pull
from t3poll.simulator.github.repository import MAIN, Forbidden, Repository
from t3poll.simulator.github.routes import Listed, Log, Lookup
from t3poll.simulator.github.schema import ABSENT_FROM_3_12, PREVIEW_ONLY_IN_3_12
from t3poll.simulator.server import LoopbackServer, Request, Response, json_response

# Takes the request and the normal way to answer it: for faults, and for changes between two requests.
Intercept = Callable[[Request, Callable[[Request], Response]], Response | None]


@dataclass(frozen=True)
class Served:
    at: float
    path: str
    status: int


class GitHubSimulator:
    """With `tls` it is an Enterprise host of its own; without, it stands in for github.com."""

    def __init__(
        self,
        *,
        latency: float = 0.0,
        tls: ssl.SSLContext | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.latency = latency
        self.token = "ghp_simulated0token"
        self.tokens = {self.token}
        self.hourly_limit = 5000
        self.has_graphql = True
        self.is_enterprise_3_12 = False
        self.faults = Faults()
        self.intercept: Intercept | None = None
        self.served: list[Served] = []
        self.points: Counter[str] = Counter()  # Since the start, by resource.
        self.spent_this_hour: Counter[str] = Counter()
        self.log_requests: list[Request] = []
        self.lock = RLock()
        self._clock = clock
        self._reset_at = clock() + 3600
        self._repositories: list[tuple[Repository, dict[int, Pull]]] = []
        self._by_node: dict[str, Pull] = {}
        self._logs: dict[str, Record] = {}
        self._server = LoopbackServer(self.handle, tls=tls)
        self._log_server = LoopbackServer(self._serve_log, tls=tls)
        self.url = self._server.url
        self.host = self.url.removeprefix("https://") if tls else "github.com"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()
        self._log_server.close()

    @property
    def environment(self) -> dict[str, str]:
        """What points t3poll here."""
        if self.host == "github.com":
            return {"T3POLL_GITHUB_API_URL": self.url, "GH_TOKEN": self.token}
        return {"GH_HOST": self.host, "GH_ENTERPRISE_TOKEN": self.token}

    def add_pull(self, number: int = 12, repository: str = "acme/widgets") -> Pull:
        with self.lock:
            if not any(known.name == repository for known, _ in self._repositories):
                history: History[Repository] = History(self.faults, self._clock)
                # The same in every run, since the times of full reads follow from it.
                place = len(self._repositories) + 1
                added = Repository(
                    id=place, name=repository, host=self.host, clock=self._clock, history=history
                )
                added.push(MAIN)
                self._repositories.append((added, {}))
            known, pulls = next(entry for entry in self._repositories if entry[0].name == repository)
            pull = pulls[number] = Pull(known, number, faults=self.faults, lock=self.lock)
            self._by_node[pull.node_id] = pull
        return pull

    def begin_hour(self, limit: int) -> None:
        self.hourly_limit, self._reset_at = limit, self._clock() + 3600
        self.spent_this_hour.clear()

    def handle(self, request: Request) -> Response | None:
        # The reply shows the state at the middle of the round trip.
        self._travel()
        response = self.intercept(request, self._answer) if self.intercept else self._answer(request)
        self.served.append(Served(self._clock(), request.path, response.status if response else 0))
        self._travel()
        return response

    def _travel(self) -> None:
        if self.latency:  # Even a sleep of no length gives the processor away.
            time.sleep(self.latency / 2)

    def _answer(self, request: Request) -> Response:
        path = request.path.removeprefix("/api/v3").removeprefix("/api")
        resource = "graphql" if path == "/graphql" else "core"
        with self.lock:
            if self.faults.outage is not None and self.faults.outage in path:
                return _message(503, "Service Unavailable")
            if request.headers.get("Authorization", "").partition(" ")[2] not in self.tokens:
                return _message(401, "Bad credentials")
            if self._clock() >= self._reset_at:
                self.begin_hour(self.hourly_limit)
            if self.spent_this_hour[resource] >= self.hourly_limit:
                limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
                refusal = (
                    _message(403, "API rate limit exceeded") if resource == "core" else json_response(limited)
                )
                response, cost = refusal, 0
            elif resource == "graphql":
                response, cost = self._graphql(request)
            else:
                response = self._rest(request, path)
                cost = response.status != 304 and path != "/rate_limit"
            self.points[resource] += cost
            self.spent_this_hour[resource] += cost
            allowance = {
                f"X-RateLimit-{name}": str(value) for name, value in self._allowance(resource).items()
            }
            response.headers.update(allowance, Date=formatdate(self._clock(), usegmt=True))
        return response

    def _allowance(self, resource: str) -> Record:
        used = self.spent_this_hour[resource]
        remaining = max(0, self.hourly_limit - used)
        return {
            "limit": self.hourly_limit,
            "used": used,
            "remaining": remaining,
            "reset": int(self._reset_at),
        }

    def _graphql(self, request: Request) -> tuple[Response, int]:
        if not self.has_graphql:
            return _message(404, "Not Found"), 0
        asked = json.loads(request.body)
        variables = asked.get("variables") or {}
        lacking: set[str] = set()
        if self.is_enterprise_3_12:
            has_preview = "merge-info-preview" in request.headers.get("Accept", "")
            lacking.update(ABSENT_FROM_3_12, () if has_preview else PREVIEW_ONLY_IN_3_12)
        reply, cost = graphql.answer(asked["query"], variables, self._by_node, lacking)
        if "data" in reply and len(variables.get("ids", ())) > self.faults.largest_batch:
            return Response(
                502, b"<html><h1>502 Bad Gateway</h1></html>", {"Content-Type": "text/html"}
            ), cost
        return json_response(reply), cost

    def _rest(self, request: Request, path: str) -> Response:
        if path == "/user":
            return _conditional(request, rest.user(VIEWER))
        if path == "/rate_limit":
            return json_response({"resources": {name: self._allowance(name) for name in ("core", "graphql")}})
        for repository, pulls in self._repositories:
            by_id = f"/repositories/{repository.id}/"
            for root in (f"/repos/{name.lower()}/" for name in repository.former_names):
                if path.lower().startswith(root):
                    moved = request.path.removesuffix(path) + by_id + path[len(root) :]
                    location = f"{self.url}{moved}?{urlencode(request.query)}".removesuffix("?")
                    return Response(301, headers={"Location": location})
            for root in (by_id, f"/repos/{repository.name.lower()}/"):
                if path.lower().startswith(root):
                    return self._resource(request, repository, pulls, path[len(root) :])
        return _message(404, "Not Found")

    def _resource(
        self, request: Request, repository: Repository, pulls: dict[int, Pull], path: str
    ) -> Response:
        try:
            found = Lookup(
                repository=repository, pulls=pulls, faults=self.faults, path=path, query=request.query
            ).find()
        except LookupError:
            return _message(404, "Not Found")
        except Forbidden:
            return _message(403, "Resource not accessible by personal access token")
        if isinstance(found, Log):
            self._logs[f"/{found.job['id']}"] = found.job
            return Response(302, headers={"Location": f"{self._log_server.url}/{found.job['id']}"})
        if not isinstance(found, Listed):
            return _conditional(request, found, modified=found.get("updated_at"))
        size, number = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
        page = [found.render(record) for record in found.records[(number - 1) * size : number * size]]
        response = _conditional(
            request,
            found.beside | {"total_count": len(found.records), found.inside: page} if found.inside else page,
        )
        if response.status == 200 and len(found.records) > number * size:
            here = self.url + request.path
            pages = {"next": number + 1, "last": -(-len(found.records) // size)}
            response.headers["Link"] = ", ".join(
                f'<{here}?{urlencode(request.query | {"page": str(page)})}>; rel="{relation}"'
                for relation, page in pages.items()
            )
        return response

    def _serve_log(self, request: Request) -> Response:
        self.log_requests.append(request)
        log = self._logs[request.path].get("log", "")
        return Response(200, log() if callable(log) else log.encode())


def _message(status: int, text: str) -> Response:
    return json_response({"message": text}, status)


def _conditional(request: Request, value: object, *, modified: str | None = None) -> Response:
    body = json.dumps(value).encode()
    etag = f'W/"{sha256(request.headers["Authorization"].encode() + body).hexdigest()}"'
    headers = {"ETag": etag, "Cache-Control": "private, max-age=60"}
    is_known = request.headers.get("If-None-Match") == etag
    if modified:
        moment = datetime.fromisoformat(modified)
        headers["Last-Modified"] = format_datetime(moment, usegmt=True)
        if "If-Modified-Since" in request.headers and "If-None-Match" not in request.headers:
            is_known = moment <= parsedate_to_datetime(request.headers["If-Modified-Since"])
    if is_known:
        return Response(304, headers=headers)
    return Response(200, body, headers | {"Content-Type": "application/json; charset=utf-8"})
