"""Every case, and for each safeguard the case that must fail without it."""

from dataclasses import dataclass
from subprocess import TimeoutExpired

from proof.faults import clients, crashes, servers
from proof.faults.trial import Trial

CASES = (
    crashes.random_kills,
    clients.watch_against_exit,
    crashes.kills_at_each_boundary,
    crashes.queue_file_lost,
    crashes.full_disk,
    crashes.locked_ledger,
    servers.t3_down_for_an_hour,
    servers.t3_misbehaves,
    servers.t3_restarts_and_upgrades,
    servers.github_refuses,
    servers.github_drips,
    servers.token_changes,
    clients.sleep_and_clock_set_back,
    clients.daylight_saving_and_time_zones,
    clients.concurrent_watches,
    clients.stop_against_delivery,
    clients.clients_with_different_environments,
    clients.upgrade,
)

# Name → the case, and the edit that takes the safeguard out: file, old text, new text.
SAFEGUARDS = {
    "one transaction for a poll and its news": (
        crashes.kills_at_each_boundary,
        ("t3poll/ledger/transitions.py", "judgement.told)\n", "judgement.told); db.commit()\n"),
    ),
    "a frozen command outlives a crash": (
        crashes.kills_at_each_boundary,
        (
            "t3poll/ledger/deliveries.py",
            "(delivery.command or _freeze(",
            "((delivery.command and thaw(db, key, delivery.command.command_id, now)) or _freeze(",
        ),
    ),
    "a retry repeats its ids": (
        servers.t3_misbehaves,
        (
            "t3poll/engine/delivery.py",
            "isinstance(outcome, Rejected)",
            "isinstance(outcome, Rejected | Uncertain)",
        ),
    ),
    "only an acknowledgement counts": (
        servers.t3_misbehaves,
        (
            "t3poll/engine/delivery.py",
            "destination.send(command, delivery.memo)",
            "destination.send(command, delivery.memo) and Accepted()",
        ),
    ),
    "a rejection gets new ids": (
        servers.t3_misbehaves,
        ("t3poll/engine/delivery.py", "isinstance(outcome, Rejected)", "False"),
    ),
    "the queue is rebuilt from the ledger": (
        crashes.queue_file_lost,
        ("tasks/consumer.py", "if check or version != self._version:", "if self._version is None:"),
    ),
    "a damaged queue is begun again": (
        crashes.queue_file_lost,
        ("t3poll/ledger/database.py", '    for suffix in ("", "-wal", "-shm"):', "    for suffix in ():"),
    ),
    "one consumer holds a lock": (
        clients.concurrent_watches,
        ("t3poll/support/locks.py", "; BEGIN EXCLUSIVE", ""),
    ),
    "the lock is given up inside the last transaction": (
        clients.watch_against_exit,
        ("tasks/consumer.py", "                self._lock.release()\n", ""),
    ),
    "stop discards unsent news": (
        clients.stop_against_delivery,
        ("t3poll/ledger/transitions.py", "ending is Ending.STOPPED or ", ""),
    ),
    "each request has a deadline": (
        servers.github_drips,
        ("t3poll/support/web.py", "        timer.start()\n", ""),
    ),
    "many workers": (servers.github_drips, ("tasks/consumer.py", "WORKERS = 16", "WORKERS = 1")),
    "a refusal stops the whole token": (
        servers.github_refuses,
        ("t3poll/github/budget.py", "            record.stops[scope] = stop\n", ""),
    ),
    "a new token is picked up": (
        servers.token_changes,
        ("t3poll/github/client.py", "if after_failure or stamp != self._stamp:", "if False:"),
    ),
    "due times follow a clock that is set back": (
        clients.sleep_and_clock_set_back,
        ("t3poll/ledger/owed.py", "transitions.follow_clock_back", "lambda *_: None"),
    ),
    "the schedule ignores the time zone": (
        clients.daylight_saving_and_time_zones,
        ("tasks/storage.py", "moment.replace(tzinfo=UTC).timestamp()", "moment.timestamp()"),
    ),
    "a watch keeps its client's way to GitHub": (
        clients.clients_with_different_environments,
        ("t3poll/engine/poller.py", "Access.load(access_id)", 'Access(host="", api="", graphql="")'),
    ),
    "a newer ledger is refused": (
        clients.upgrade,
        ("t3poll/ledger/database.py", "if version > len(self._migrations):", "if False:"),
    ),
    "state is private from the start": (
        servers.token_changes,
        ("t3poll/support/files.py", "path.touch(mode=0o600)", "path.touch(); path.chmod(0o644)"),
    ),
}


@dataclass(frozen=True)
class Outcome:
    posted: int
    lost: int
    repeated: int
    faults: list[str]
    remarks: list[str]

    @property
    def held(self) -> bool:
        return not (self.lost or self.repeated or self.faults)

    def __str__(self) -> str:
        counts = f"{self.posted} news, {self.lost} lost, {self.repeated} repeated"
        return "; ".join([counts, *self.faults[:2], *self.remarks])


def try_case(case, *arguments, **options) -> Outcome:
    with Trial(*arguments, **options) as trial:
        try:
            case(trial)
            trial.drain()
            faults = trial.leaks()
        except (AssertionError, TimeoutExpired) as error:
            faults = [" ".join(str(error).split())[:200] or "an expectation failed"]
        return Outcome(len(trial.posted), trial.lost(), trial.repeated(), faults, trial.remarks)
