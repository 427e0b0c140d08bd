"""`list --unwatched`: the user's open pull requests that nothing watches."""

from contextlib import closing, suppress
from typing import TypedDict

from t3poll.destinations import registry
from t3poll.github.failures import BadToken
from t3poll.github.hosts import named_hosts
from t3poll.github.own_pulls import MOST, OwnPull, own_pulls
from t3poll.github.reference import default_host
from t3poll.ledger import deliveries, watches
from t3poll.ledger.database import Connection, open_ledger
from t3poll.service.pulls import GitHub
from t3poll.service.resume import resume
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.system import system
from t3poll.support.text import one_line
from t3poll.t3.route import choose_route, connect
from t3poll.t3.shell import read_shell
from t3poll.t3.threads import Thread, ThreadState, includes


class UnwatchedPull(TypedDict):
    pr: str
    title: str
    branch: str
    draft: bool
    updatedAt: str
    command: str


class Unwatched(TypedDict):
    unwatched: list[UnwatchedPull]
    notes: list[str]


def list_unwatched(caller: Caller) -> Unwatched:
    pulls, notes = _on_every_host()
    threads = _threads(caller) if pulls else []
    with closing(open_ledger()) as ledger:
        if error := resume(ledger).get("error"):
            notes.append(error)
        with ledger.read() as db:
            watched = {watch.node_id for watch in watches.live(db)}
            views = [
                _view(pull, _last_destination(db, pull) or _linking_thread(threads, pull))
                for pull in sorted(pulls, key=lambda pull: pull.updated_at, reverse=True)
                if pull.node_id not in watched
                and not any(includes(thread.watched_by_t3, pull.url) for thread in threads)
            ]
    return Unwatched(unwatched=views, notes=notes)


def _on_every_host() -> tuple[list[OwnPull], list[str]]:
    """Many people have a token for only one of the hosts that they have named."""
    pulls: list[OwnPull] = []
    notes: list[str] = []
    failures: list[T3pollError] = []
    hosts = sorted(named_hosts(), key=lambda host: (host != default_host(), host))
    with closing(GitHub()) as github:
        for host in hosts:
            try:
                found, is_whole = own_pulls(github.client(host))
            except T3pollError as error:
                failures.append(error)
                notes += [] if isinstance(error, BadToken) and host != hosts[0] else [str(error)]
                continue
            pulls += found
            if not is_whole:
                notes.append(
                    f"Some on {host} are missing: the token may not see them, or there are over {MOST:,}."
                )
    if len(failures) == len(hosts):
        raise failures[0]
    return pulls, notes


def _threads(caller: Caller) -> list[Thread]:
    """Those that name any pull request."""
    with suppress(T3pollError):  # Having no T3 is no fault.
        threads = read_shell(connect(choose_route(caller))).threads
        return [thread for thread in threads if thread.pull_requests or thread.watched_by_t3]
    return []


def _last_destination(db: Connection, pull: OwnPull) -> list[str]:
    for watch in watches.with_url(db, pull.url):
        delivery = deliveries.of_watch(db, watch)
        described = registry.describe(delivery.kind, delivery.name)
        if name := described.thread_id or described.agent:
            return ["--thread" if described.thread_id else "--agent", name]
    return []


def _linking_thread(threads: list[Thread], pull: OwnPull) -> list[str]:
    linking = [
        thread
        for thread in threads
        if thread.state is not ThreadState.SUBAGENT and includes(thread.pull_requests, pull.url)
    ]
    return ["--thread", linking[0].id] if len(linking) == 1 else []


def _view(pull: OwnPull, destination: list[str]) -> UnwatchedPull:
    return UnwatchedPull(
        pr=pull.url,
        title=one_line(pull.title, 120),
        branch=one_line(pull.branch, 100),
        draft=pull.is_draft,
        updatedAt=pull.updated_at,
        command=system.shell_line(["t3poll", "watch", pull.url, *destination]),
    )
