"""`watch`: read the baseline, store the watch, start the consumer."""

import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from sqlite3 import Connection

from t3poll import config
from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.engine import schedule
from t3poll.engine.addresses import save_address
from t3poll.engine.consumer import ConsumerView
from t3poll.engine.outlook import outlook_of
from t3poll.engine.secrets import forget_unused
from t3poll.github.access import Access
from t3poll.github.failures import Unreadable
from t3poll.github.fingerprint import Fingerprint, Part, probe
from t3poll.github.reader import Reader
from t3poll.github.reading import Reading, pull_state
from t3poll.ledger import transitions, watches
from t3poll.ledger.database import Database, open_ledger
from t3poll.ledger.watches import Watch
from t3poll.news.current import Current, current
from t3poll.news.items import Options, Situation
from t3poll.news.judge import assess_now, baseline
from t3poll.news.snapshot import POST_LISTS, PullState, Resource, Snapshot
from t3poll.service.change_options import change_options
from t3poll.service.options import Choices, default_choices
from t3poll.service.pulls import GitHub, blind_spots
from t3poll.service.resume import resume
from t3poll.service.views import WatchView, watch_view
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.errors import T3pollError
from t3poll.support.text import one_line

MOST_WATCHES = 10_000


class AlreadyEnded(T3pollError):
    pass


class WatchResult(WatchView):
    worker: ConsumerView
    message: str
    current: Current
    fixFirst: str | None
    notes: list[str]


def watch(
    pr: str | None, choices: Choices, caller: Caller, *, thread: str | None = None, agent: str | None = None
) -> WatchResult:
    return register(pr, choices, caller, registry.choose(caller, thread=thread, agent=agent))


def register(
    pr: str | None, choices: Choices, caller: Caller, bind: Callable[[str], Address], *, by_hook: bool = False
) -> WatchResult:
    """Nothing is stored unless the destination and the pull request can both be reached."""
    choices.check()
    defaults = _defaults()
    with closing(GitHub()) as github, closing(open_ledger()) as ledger, ExitStack() as afterwards:
        client, reference, pull = github.read(github.find(pr, caller.folder))
        if (state := pull_state(pull)) is not PullState.OPEN:
            raise AlreadyEnded(f"{reference.url} is already {state}, so there is nothing to watch.")
        address = bind(reference.url)
        afterwards.callback(hand_over, ledger, address)
        # Before it is stored, since from then on a sidebar may replace the address.
        cannot_push = registry.reach(address).cannot_push()
        with ledger.read() as db:
            fleet = schedule.fleet_of(db, client.access.id, clock.now())
        # Taken before the lists are read, it spares the first poll from reading them again.
        fingerprint = probe(client, [pull.node_id])[pull.node_id].fingerprint if fleet else {}
        fingerprint.pop(Part.PULL, None)
        reading = Reader(client, reference).at_once(pull)
        # Without these as a baseline, all that was ever posted would look new.
        for resource in (*POST_LISTS, Resource.VIEWER):
            if resource in reading.unread:
                raise reading.unread[resource]
        if isinstance(reading.trouble, Unreadable):
            raise reading.trouble
        snapshot = reading.snapshot(with_steps=False)
        with ledger.write(durable=True) as db:
            stored, is_new = _store(
                db, address, client.access, choices, defaults, reading, snapshot, fingerprint
            )
            stored = transitions.set_by_hook(db, stored, by_hook and is_new)
            view, told = watch_view(db, stored.id), watches.told(db, stored.id)
        worker = _start_consumer(ledger)
    began = "Watching." if is_new else "Already watching; the baseline is kept."
    obstacle = stored.situation.task if stored.situation and stored.situation.task_is_pressing else ""
    first = f"Fix this first, since no wake will come for it. {obstacle} Then end" if obstacle else "End"
    return WatchResult(
        **view,
        worker=worker,
        message=f"{began} {first} your turn: a message will wake you. "
        "What `current` shows is not sent again.",
        current=current(assess_now(told, snapshot, stored.options, clock.now() + stored.clock_offset)),
        fixFirst=obstacle or None,
        notes=[*address.notes, *([str(cannot_push)] if cannot_push else []), *blind_spots(snapshot)],
    )


def _defaults() -> Choices:
    return default_choices(config.Settings.load(), str(config.path()))


def final_situation(pr: str, choices: Choices, caller: Caller) -> Situation:
    """Of a pull request that has ended, and so has no watch to ask."""
    with closing(GitHub()) as github:
        client, reference, pull = github.read(github.find(pr, caller.folder))
        snapshot = Reader(client, reference).at_once(pull).snapshot(with_steps=False)
    options = choices.or_else(_defaults()).applied_to(Options())
    situation = baseline(snapshot, options, clock.now()).situation
    assert situation, "a baseline doubts nothing"
    return situation


def hand_over(ledger: Database, address: Address) -> None:
    """Stored or not, the environment that `bind` saved now stays only if the ledger needs it."""
    registry.reach(address).hand_over()
    forget_unused(ledger)


def _store(
    db: Connection,
    address: Address,
    access: Access,
    choices: Choices,
    defaults: Choices,
    reading: Reading,
    snapshot: Snapshot,
    fingerprint: Fingerprint,
) -> tuple[Watch, bool]:
    now, pull = clock.now(), reading.pull
    known = watches.find(
        db, destination=address.key, host=access.host, node_id=pull.node_id, number=pull.number
    )
    if not known and watches.count_live(db) >= MOST_WATCHES:
        raise T3pollError(f"There are {MOST_WATCHES:,} live watches, t3poll's limit.", "Stop some first.")
    access.save()
    save_address(db, address)
    if known and not known.ending:
        # This client has just read it, so its way in is at least as good as the one on file.
        return change_options(db, transitions.change_access(db, known, access.id, now), choices), False

    choices = choices.or_else(defaults)
    options = choices.applied_to(Options())
    # An agent reads in the result what stands already. In a terminal, only a wake ends the wait.
    judgement = baseline(snapshot, options, now, asked=not registry.reach(address).served_by_consumer)
    new = Watch(
        id=known.id if known else str(uuid.uuid4()),
        registration=str(uuid.uuid4()),
        destination=address.key,
        url=snapshot.url,
        host=access.host,
        node_id=pull.node_id,
        number=pull.number,
        access=access.id,
        options=options,
        head=snapshot.head,
        standing=judgement.standing,
        sent_standing=judgement.standing if judgement.says_where_it_stands else None,
        awaits_base=judgement.awaits_base,
        created_at=now,
        expires_at=now + choices.seconds_to_live(),
        look_at=judgement.look_at,
        remind_at=now + options.remind if options.remind else None,
        busy_until=judgement.busy_until,
        tried_at=now,
        last_poll=now,
        version=reading.version,
        fingerprint=fingerprint,
        error=one_line(str(reading.trouble)) if reading.trouble else None,
    )
    fleet = schedule.fleet_of(db, access.id, now) if fingerprint else None
    new = replace(new, outlook=None if fleet else outlook_of(reading, new))
    tick_at = schedule.next_tick(new, now, fleet)
    new = replace(new, tick_at=tick_at, sweep_at=schedule.next_sweep(new, now))
    return transitions.begin(db, new, judgement), True


def _start_consumer(ledger: Database) -> ConsumerView:
    worker = resume(ledger)
    if "error" in worker:
        raise T3pollError(
            "The watch is stored, but nothing polls it until `t3poll list` works.", worker["error"]
        )
    return worker
