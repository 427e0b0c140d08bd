"""Which session a pull request wakes, once one has opened it or pushed to it."""

from contextlib import closing

from t3poll.destinations import registry
from t3poll.destinations.protocol import Address
from t3poll.engine.addresses import save_address
from t3poll.ledger import deliveries, transitions, watches
from t3poll.ledger.database import Connection, open_ledger
from t3poll.ledger.watches import Ending, Watch
from t3poll.service.hook.pulls import Touched
from t3poll.service.options import Choices
from t3poll.service.resume import resume
from t3poll.service.watch import hand_over, register
from t3poll.support import clock
from t3poll.support.caller import Caller
from t3poll.support.environment import state_home
from t3poll.support.locks import locked

_LOCKS = 16
_WILL_WAKE = "A message will wake you on CI results and feedback, so do not poll, sleep or call `watch`."
_NOT_SENT = "What is there already is not sent: the `status` tool shows that."


def claim(pull: Touched, caller: Caller, session: str) -> str:
    """Returns what to tell the model. That is nothing if nothing has changed for it."""
    # Two hooks may be installed for one session, and two sessions may push at once.
    lock = state_home() / "hook" / f"{pull.number % _LOCKS}.lock"
    with locked(lock, patience=60), closing(open_ledger()) as ledger:
        address = registry.bind_session(session, caller, pull.url)
        try:
            with ledger.write(durable=True) as db:
                line = _settle(db, pull, address)
            if line is None:
                return _begin(pull, caller, address)
        finally:
            hand_over(ledger, address)
        resume(ledger)
    return line


def _settle(db: Connection, pull: Touched, address: Address) -> str | None:
    """None if no watch stands in the way of a new one."""
    known, now = watches.with_url(db, pull.url), clock.now()
    own = next((watch for watch in known if watch.destination == address.key), None)
    if own and own.ending is Ending.STOPPED:
        return ""
    others = [watch for watch in known if watch is not own and _would_fix(db, watch)]
    movable = [watch for watch in others if watch.by_hook]
    if own and not own.ending:
        for watch in movable:
            transitions.end(db, watch, Ending.STOPPED, now)
        return ""
    if others != movable:
        return f"Another session has asked t3poll to watch {pull.url}, so its news goes there and not to you."
    if not movable:
        return None
    save_address(db, address)
    transitions.move(db, movable[0], address.key, now, replacing=own)
    return _announcement(pull, [_NOT_SENT, *address.notes])


def _would_fix(db: Connection, watch: Watch) -> bool:
    """A reviewer, who is woken by each push, would not, and nor would a script that waits."""
    is_reviewers = watch.options.pushes and not watch.by_hook  # The settings may ask it of every watch.
    return not watch.ending and not is_reviewers and deliveries.of_watch(db, watch).served_by_consumer


def _begin(pull: Touched, caller: Caller, address: Address) -> str:
    result = register(pull.url, Choices(), caller, lambda _: address, by_hook=True)
    current = result["current"]
    is_fresh = pull.is_new and current["ci"] != "failed" and not current["conflict"]
    return _announcement(pull, result["notes"] if is_fresh else [_NOT_SENT, *result["notes"]])


def _announcement(pull: Touched, notes: list[str]) -> str:
    return " ".join([f"t3poll now watches {pull.url} for this session.", _WILL_WAKE, *notes])
