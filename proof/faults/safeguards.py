"""Each safeguard, how to take it out, and the case that must then fail."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from proof.faults import tampering
from tests.faults import clients, crashes, servers
from tests.faults.trial import Product


class Safeguard(NamedTuple):
    claim: str
    name: str  # MODULE:NAME of the function or constant to replace.
    way: Callable
    case: Callable

    def taken_out_of(self, product: Product, folder: Path, complaint: Path) -> Product:
        """At the end of its module, so that every process and every importer gets the replacement."""
        module, _, name = self.name.partition(":")
        ending = (
            "from t3poll import tampering\n"
            f"{name} = tampering.applied(tampering.{self.way.__name__}, {name}, {str(complaint)!r})"
        )
        altered = product.altered(folder, endings={module: ending})
        shutil.copy(tampering.__file__, altered.packages / "t3poll")
        return altered


SAFEGUARDS = (
    Safeguard(
        "one transaction for a poll and its news",
        "t3poll.ledger.watches:set_told",
        tampering.commit_afterwards,
        crashes.kills_at_each_boundary,
    ),
    Safeguard(
        "a frozen command outlives a crash",
        "t3poll.ledger.deliveries:begin_send",
        tampering.thaw_first,
        crashes.kills_at_each_boundary,
    ),
    Safeguard(
        "a retry repeats its ids",
        "t3poll.destinations.registry:reach",
        tampering.take_doubt_for_rejection,
        servers.t3_misbehaves,
    ),
    Safeguard(
        "only an acknowledgement counts",
        "t3poll.destinations.registry:reach",
        tampering.take_doubt_for_acceptance,
        servers.t3_misbehaves,
    ),
    Safeguard(
        "a rejection gets new ids",
        "t3poll.destinations.registry:reach",
        tampering.take_rejection_for_doubt,
        servers.t3_misbehaves,
    ),
    Safeguard(
        "the queue is rebuilt from the ledger",
        "tasks.agenda:Agenda.reconcile",
        tampering.reconcile_all_only_once,
        crashes.queue_file_lost,
    ),
    Safeguard(
        "a damaged queue is begun again",
        "t3poll.ledger.database:remove_database",
        tampering.do_nothing,
        crashes.queue_file_lost,
    ),
    Safeguard(
        "one consumer holds a lock",
        "t3poll.support.locks:Lock.acquire",
        tampering.always_succeed,
        clients.concurrent_watches,
    ),
    Safeguard(
        "the lock is given up inside the last transaction",
        "t3poll.engine.consumer:consumer_lock",
        tampering.never_release,
        clients.watch_against_exit,
    ),
    Safeguard(
        "stop discards unsent news",
        "t3poll.ledger.unsent:discard",
        tampering.do_nothing,
        clients.stop_against_delivery,
    ),
    Safeguard(
        "each request has a deadline",
        "t3poll.support.web:_Line.cut",
        tampering.do_nothing,
        servers.github_drips,
    ),
    Safeguard("many workers", "tasks.consumer:WORKERS", tampering.one, servers.github_drips),
    Safeguard(
        "a refusal stops the whole token",
        "t3poll.github.budget:Budget.stop",
        tampering.stop_for_no_time,
        servers.github_refuses,
    ),
    Safeguard(
        "a new token is picked up",
        "t3poll.github.client:Client.notice_new_token",
        tampering.do_nothing,
        servers.token_changes,
    ),
    Safeguard(
        "due times follow a clock that is set back",
        "t3poll.ledger.transitions:follow_clock_back",
        tampering.do_nothing,
        clients.sleep_and_clock_set_back,
    ),
    Safeguard(
        "the schedule ignores the time zone",
        "tasks.storage:epoch",
        tampering.apply_local_zone,
        clients.daylight_saving_and_time_zones,
    ),
    Safeguard(
        "a watch keeps its client's way to GitHub",
        "t3poll.github.access:Access.load",
        tampering.forget_addresses,
        clients.clients_with_different_environments,
    ),
    Safeguard(
        "a newer ledger is refused",
        "t3poll.ledger.database:Database._checked_version",
        tampering.accept_any_version,
        clients.upgrade,
    ),
    Safeguard(
        "state is private from the start",
        "t3poll.support.files:private_file",
        tampering.open_to_others,
        servers.token_changes,
    ),
)
