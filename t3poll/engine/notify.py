"""Telling the owner: on the desktop, and through `notify_command`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from t3poll.config import Settings
from t3poll.ledger import history, transitions, watches
from t3poll.ledger.database import Database
from t3poll.ledger.follow_ups import Need
from t3poll.ledger.history import Kind
from t3poll.support import clock, retry
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.files import private_folder, read_private, write_private
from t3poll.support.processes import bare_environment, run_program
from t3poll.support.secrets import Hider
from t3poll.support.system import desktop
from t3poll.support.text import one_line, short_pr

TIME_LIMIT = 30
MOST_RETRIES = 4


class Failure(NamedTuple):
    text: str
    may_pass: bool = False  # As an outage does, which may be the very reason for the notification.


class Notification(TypedDict):
    """What `notify_command` reads."""

    heading: str
    message: str
    id: str
    pr: str
    title: str
    kind: str
    reason: str
    since: str
    lastWords: str | None
    command: str


def notification(need: Need, *, watch_id: str, url: str, title: str) -> Notification:
    said = f'The agent said: "{need.last_words}"' if need.last_words else ""
    return Notification(
        heading=f"{short_pr(url)} needs you",
        message="\n".join(filter(None, (title, need.reason, said, need.command))),
        id=watch_id,
        pr=url,
        title=title,
        kind=need.kind,
        reason=need.reason,
        since=clock.iso(need.since),
        lastWords=need.last_words,
        command=need.command,
    )


def notify_next(ledger: Database) -> None:
    """It is recorded afterwards, since a crash had better repeat a notification than lose it."""
    with ledger.read() as db:
        if not (watch := watches.next_to_notify(db)):
            return
    failures = []
    if need := watch.needs_you:
        title = watch.situation.title if watch.situation else ""
        notice = notification(need, watch_id=watch.id, url=watch.url, title=title)
        failures = send(notice, on_desktop=not watch.notify_tries)
    now, again_at = clock.now(), None
    if watch.notify_tries < MOST_RETRIES and any(failure.may_pass for failure in failures):
        again_at = now + retry.after_rare_failure(watch.notify_tries + 1)
    with ledger.write() as db:
        if (current := watches.get(db, watch.id)) and current.notify_at == watch.notify_at:
            history.add_all(db, watch.id, now, Kind.ERROR, [failure.text for failure in failures])
            transitions.record_notification(db, current, again_at=again_at)


def send(notice: Notification, *, on_desktop: bool = True) -> list[Failure]:
    """`last_failures` has their words until the next notification."""
    failures = list(_send(notice, on_desktop=on_desktop))
    if failures:
        write_private(_failures_path(), "\n".join(failure.text for failure in failures))
    else:
        _failures_path().unlink(missing_ok=True)
    return failures


def last_failures() -> list[str]:
    return read_private(_failures_path()).splitlines() if _failures_path().exists() else []


def _failures_path() -> Path:
    return state_home() / "notify.log"


def _send(notice: Notification, *, on_desktop: bool) -> Iterator[Failure]:
    try:
        settings = Settings.load()
    except T3pollError as error:
        settings = Settings.model_construct()
        yield Failure(one_line(f"notify_command is unknown. {error}"))
    wants_desktop = on_desktop and settings.notify_desktop
    if wants_desktop and (shown := desktop.notifier(notice["heading"], notice["message"])):
        yield from _run("The desktop's notifier", shown.command, shown.variables, "", may_pass=False)
    if words := settings.notify_command:
        yield from _run("notify_command", words, {}, json.dumps(notice), may_pass=True)


def _run(
    name: str, command: Sequence[str], variables: Mapping[str, str], text: str, *, may_pass: bool
) -> Iterator[Failure]:
    environment, folder = {**bare_environment(), **variables}, private_folder(state_home())
    try:
        done = run_program(
            command, seconds=TIME_LIMIT, folder=folder, environment=environment, stdin=f"{text}\n"
        )
    except OSError as error:  # One that ran out of time may have sent it.
        yield Failure(one_line(f"{name} failed: {error.strerror} ({command[0]})."))
        return
    if done.returncode:
        # An argument may hold the key to the user's phone.
        said = Hider(command[1:])(done.stderr.strip().rpartition("\n")[2])
        how = f"{name} exited with code {done.returncode}{f': {said}' if said else '.'}"
        yield Failure(one_line(how), may_pass)
