"""Ways to take a safeguard out. Each is given a function or a constant, and returns its replacement.

This file is copied into the product and runs there, so it imports nothing of the proof's.
"""

import inspect
import itertools
import traceback
from dataclasses import replace
from pathlib import Path


def applied(way, original, complaint: str):
    """A replacement that no longer fits the product would fail the run too, which must not count."""
    replacement = way(original)
    if not inspect.isfunction(replacement):
        return replacement

    def checked(*arguments, **keywords):
        try:
            return replacement(*arguments, **keywords)
        except (TypeError, AttributeError, ImportError):
            Path(complaint).write_text(traceback.format_exc())
            raise

    return checked


def do_nothing(_):
    return lambda *arguments, **keywords: None


def always_succeed(_):
    return lambda *arguments, **keywords: True


def one(_):
    return 1


def commit_afterwards(write):
    def write_and_commit(db, *arguments):
        write(db, *arguments)
        db.commit()

    return write_and_commit


def thaw_first(begin_send):
    def begin_afresh(db, key, memo, now, **more):
        from t3poll.ledger import deliveries

        if frozen := deliveries.get(db, key).command:
            deliveries.thaw(db, key, frozen.command_id, now)
        return begin_send(db, key, memo, now, **more)

    return begin_afresh


def _misreading(reach, actual: str, read_as: str):
    def reach_and_misread(address):
        from t3poll.destinations import protocol

        destination = reach(address)
        send = destination.send

        def send_and_misread(*arguments):
            outcome = send(*arguments)
            if not isinstance(outcome, getattr(protocol, actual)):
                return outcome
            return (
                protocol.Accepted() if read_as == "Accepted" else getattr(protocol, read_as)(outcome.reason)
            )

        destination.send = send_and_misread
        return destination

    return reach_and_misread


def take_doubt_for_rejection(reach):
    return _misreading(reach, "Uncertain", "Rejected")


def take_doubt_for_acceptance(reach):
    return _misreading(reach, "Uncertain", "Accepted")


def take_rejection_for_doubt(reach):
    return _misreading(reach, "Rejected", "Uncertain")


def reconcile_all_only_once(reconcile):
    calls = itertools.count()
    return lambda agenda, *ids: reconcile(agenda, *ids) if ids or not next(calls) else None


def never_release(make_lock):
    def make_lasting_lock():
        lock = make_lock()
        lock.release = lambda: None
        return lock

    return make_lasting_lock


def stop_for_no_time(stop):
    return lambda budget, scope, seconds, *rest, **keywords: stop(budget, scope, 0, *rest, **keywords)


def apply_local_zone(_):
    return lambda moment: moment.timestamp()


def forget_addresses(load):
    return lambda access_id: replace(load(access_id), api="", graphql="")


def accept_any_version(_):
    return lambda database, connection: connection.execute("PRAGMA user_version").fetchone()[0]


def open_to_others(make_file):
    def make_open_file(path):
        make_file(path).chmod(0o644)
        return path

    return make_open_file
