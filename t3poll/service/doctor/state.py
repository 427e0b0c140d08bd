"""The state folder: its settings, the ledger, the consumer and the watches."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from t3poll import __version__, config
from t3poll.agents.settings import AgentSettings
from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.engine import consumer
from t3poll.engine.addresses import address_of
from t3poll.ledger import deliveries, owed, watches
from t3poll.ledger.database import open_ledger
from t3poll.ledger.deliveries import Delivery
from t3poll.ledger.limits import lapse_notice
from t3poll.ledger.watches import Watch
from t3poll.service.doctor.findings import Finding, Health, failure, guarded
from t3poll.service.options import default_choices
from t3poll.support import clock
from t3poll.support.environment import state_home
from t3poll.support.errors import T3pollError
from t3poll.support.system import system
from t3poll.support.text import counted

OVERDUE = 300
MOST_WATCHES = 20


def check_settings() -> Iterator[Finding]:
    home = state_home()
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        mend = "Mend its permissions, or set T3POLL_HOME."
        yield Finding("settings", Health.FAULT, f"{nearest} is not a folder that you can write to.", mend)
        return
    default_choices(AgentSettings.load(), str(config.path()))
    if nearest == home and system.is_open_to_others(home):
        yield Finding(
            "settings", Health.WARNING, f"Other users can look into {home}.", system.how_to_close(home)
        )
    else:
        yield Finding("settings", Health.OK, f"The state folder is {home}.")


def check_ledger() -> Iterator[Finding]:
    with closing(open_ledger()) as ledger:
        if not ledger.path.exists() or not ledger.path.stat().st_size:
            yield Finding("ledger", Health.UNUSED, "Nothing has been watched yet.")
            yield _consumer(due=[])
            return
        if ledger.is_older():
            yield Finding(
                "ledger", Health.WARNING, "It has an older format.", "Run `t3poll list` to upgrade it."
            )
            return
        with ledger.read() as db:
            if db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise T3pollError(
                    f"{ledger.path} is damaged.", "Restore it, or move it away and watch again."
                )
            due = [*owed.polls(db).values(), *owed.deliveries(db).values()]
            shown = watches.unfinished(db)
            destinations = {watch.destination: deliveries.get(db, watch.destination) for watch in shown}
            lapsed = [watch for watch in watches.finished(db, MOST_WATCHES) if watch.lapsed]
    yield Finding("ledger", Health.OK, f"It is sound, and holds {counted(len(shown), 'unfinished watch')}.")
    yield _consumer(due)
    addresses = [address_of(each) for each in destinations.values() if each]
    out_of_reach = registry.check(addresses)
    yield from (failure("watches", error) for error in out_of_reach)
    for address in addresses[:MOST_WATCHES]:
        yield from guarded("watches", partial(_pushing, address))
    troubles = [
        replace(trouble, summary=f"{watch.id[:8]} ({watch.url}): {trouble.summary}")
        for watch in shown + lapsed
        for trouble in _troubles(watch, destinations.get(watch.destination))
    ]
    yield from sorted(troubles, key=lambda trouble: trouble.status is not Health.FAULT)[:MOST_WATCHES]
    if more := troubles[MOST_WATCHES:]:
        yield Finding("watches", Health.WARNING, f"And {len(more)} more.", "`t3poll list` shows them all.")
    if shown and not (troubles or out_of_reach):
        yield Finding("watches", Health.OK, "None is failing.")


def _pushing(address: Address) -> Iterator[Finding]:
    if error := registry.reach(address).cannot_push():
        yield Finding("watches", Health.WARNING, f"{address.title}: {error.cause}", error.mend)


def _consumer(due: list[float]) -> Finding:
    record = consumer.running()
    if record is None:
        if not due:
            return Finding("consumer", Health.UNUSED, "It is not running, and nothing is owed.")
        mend = f"Run `t3poll list` to start it. If it stops again, see {consumer.log_path()}."
        return Finding("consumer", Health.FAULT, "It is not running, so nothing is being watched.", mend)
    running = f"It is running as pid {record.pid}"
    if due and (late := clock.now() - min(due)) > OVERDUE:
        mend = f"Unless this machine has just woken, end it and run `t3poll list`. See {consumer.log_path()}."
        return Finding("consumer", Health.FAULT, f"{running}, but work is {late / 60:.0f} min overdue.", mend)
    if record.version != __version__:
        summary = f"{running}, in version {record.version}. This is {__version__}."
        return Finding("consumer", Health.WARNING, summary, "Run `t3poll list` from the newer one.")
    return Finding("consumer", Health.OK, f"{running}.")


def _troubles(watch: Watch, delivery: Delivery | None) -> Iterator[Finding]:
    see_log = f"See `t3poll log {watch.id[:8]}`."
    if need := watch.needs_you:
        yield Finding(
            "watches",
            Health.WARNING,
            f"It needs you. {need.reason}",
            f"When you are ready, run `{need.command}`.",
        )
    if watch.lapsed:
        yield Finding("watches", Health.WARNING, lapse_notice(watch.lapsed), see_log)
    if watch.error and not watch.ending:
        needs_a_person = watch.needs_token or watch.unreadable_since
        status = Health.FAULT if needs_a_person else Health.WARNING
        yield Finding("watches", status, watch.error, see_log)
    if delivery and delivery.waiting and delivery.due is not None:
        if delivery.failures:
            yield Finding("watches", Health.FAULT, delivery.waiting, see_log)
        else:
            yield Finding("watches", Health.WARNING, delivery.waiting, "The wake waits for that.")
