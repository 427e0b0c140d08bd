"""The real reader, rules, ledger and delivery in one thread, on a clock that jumps to each due time."""

import os
import time
from contextlib import ExitStack
from unittest import mock

from t3poll.destinations.protocol import Accepted, Activity, Address, Conversation, Doing, Hold
from t3poll.engine import consumer, schedule
from t3poll.engine.delivery import deliver
from t3poll.engine.follow_up import follow_up
from t3poll.engine.notify import notify_next
from t3poll.engine.poller import Poller
from t3poll.ledger import owed, watches
from t3poll.ledger.cache import Cache
from t3poll.ledger.database import open_ledger
from t3poll.service.options import Choices
from t3poll.service.watch import register
from t3poll.simulator.github import GitHubSimulator
from t3poll.support import clock
from t3poll.support.caller import Caller


class Inbox:
    """A destination that keeps what it is sent, once for each command id."""

    def __init__(self):
        self.held = False
        self.outcomes = []  # For the next sends, in place of acceptance.
        self.tries = []
        self.accepted = {}
        self.times = []
        self.doing = Activity(Doing.IDLE)
        self.said = Conversation()
        self.works_in = None

    def activity(self):
        return self.doing

    def conversation(self):
        return self.said

    def folder(self):
        return self.works_in

    def turn_of(self, command_id):
        return None

    def hold(self, memo):
        return Hold("The thread is waiting on an approval.") if self.held else None

    def send(self, command, memo):
        self.tries.append(command)
        if self.outcomes:
            return self.outcomes.pop(0)
        self.accepted.setdefault(command.command_id, command.text)
        self.times.append(clock.now())
        return Accepted(len(self.accepted))

    @property
    def messages(self):
        return list(self.accepted.values())


class World(ExitStack):
    def __init__(self):
        super().__init__()
        self.now = time.time() // 600 * 600  # Ticks and full reads then fall alike in every run.
        self.github = self.enter_context(GitHubSimulator(clock=lambda: self.now))
        self.enter_context(mock.patch.dict(os.environ, self.github.environment))
        self.enter_context(mock.patch.multiple(clock, now=lambda: self.now, sleep=self.sleep))
        self.enter_context(mock.patch.object(consumer, "ensure", lambda: {"pid": None}))
        self.follows_up = False  # Most tests are about news alone, and are quicker without.
        self.inboxes = {}
        self.inbox = self.inboxes["main"] = Inbox()
        self.ledger, self.cache = open_ledger(), Cache()
        self.callback(self.ledger.close)
        self.callback(self.cache.database.close)
        self.poller = Poller(self.ledger, self.cache)
        self.callback(self.poller.close)
        self.pull = self.github.add_pull()

    def sleep(self, seconds):
        self.now += seconds

    def watch(self, pull=None, *, to="main", text=None, **choices):
        self.inboxes.setdefault(to, Inbox())
        address = Address(kind="t3", key=f"t3:{to}", name=to, title=to, route={})
        return register(text or (pull or self.pull).url, Choices(**choices), Caller(), lambda _: address)

    def run(self, seconds):
        """Returns the messages that the main inbox got meanwhile."""
        before, end = len(self.inbox.accepted), self.now + seconds
        while True:
            owed.tidy_if_needed(self.ledger, self.now)
            with self.ledger.read() as db:
                sends, polls = owed.deliveries(db), owed.polls(db)
                looks = owed.follow_ups(db) if self.follows_up else {}
                notices = owed.notifications(db).values()
            first = min([*sends.values(), *polls.values(), *looks.values(), *notices], default=float("inf"))
            if first > end or self.now > end:
                self.now = max(self.now, end)
                return self.inbox.messages[before:]
            self.now = max(self.now, first)
            for watch_id in sorted(
                (key for key in polls if polls[key] <= self.now), key=lambda k: (polls[k], k)
            ):
                self.poller.poll(watch_id)
                self._deliver()
            self._deliver()
            for key in (key for key, due in looks.items() if due <= self.now):
                follow_up(self.ledger, key.removeprefix(owed.FOLLOW_UP), self._reach)
            if any(due <= self.now for due in notices):
                notify_next(self.ledger)

    def _reach(self, address):
        return self.inboxes[address.name]

    def _deliver(self):
        with self.ledger.read() as db:
            keys = [key for key, due in owed.deliveries(db).items() if due <= self.now]
        for key in keys:
            deliver(self.ledger, key, self._reach)

    def step(self, *changes, seconds=None):
        """Apply the changes and poll until it is quiet, or for `seconds`."""
        for change in changes:
            if change["op"] == "thread":
                self.inbox.held = change["state"] != "idle"
            elif change["op"] == "wait":
                seconds = change["seconds"]
        self.pull.apply(*(change for change in changes if change["op"] not in ("thread", "wait")))
        return self._run_until_quiet() if seconds is None else self.run(seconds)

    def _run_until_quiet(self):
        """A read to see a change, two short gaps, and an interval more while a rule is making sure."""
        with self.ledger.read() as db:
            seen_at = min((self._when_seen(watch) for watch in watches.live(db)), default=self.now)
        wakes = self.run(seen_at - self.now + 21)
        while True:
            with self.ledger.read() as db:
                looks = [w.look_at for w in watches.live(db) if w.look_at and not w.retry_at]
            if not self.now < min(looks, default=0) < seen_at + 61:
                return wakes
            wakes += self.run(min(looks) - self.now + 0.01)

    def _when_seen(self, watch):
        """What no glance can see waits for the next whole read."""
        whole_read_at = schedule.next_whole_read(watch, self.now) if watch.outlook else 0
        return max(watch.tick_at, watch.due, whole_read_at)

    def requests_since(self, count):
        return [served.path for served in self.github.served[count:]]


def op(name, /, **arguments):
    return {"op": name, **arguments}


def comment(id, by="alice", body="Please rename this."):
    return op("comment", id=id, by=by, body=body)


def job(name, state, run="a", **details):
    return op("job", run=run, name=name, state=state, **details)


def run(state, name="a", **details):
    return op("run", run=name, state=state, **details)


def running(*names, name="a"):
    return [run("in_progress", name), *(job(job_name, "in_progress", name) for job_name in names)]


def green(name="a"):
    return [run("success", name), job("test", "success", name)]


def only(messages):
    assert len(messages) == 1, messages
    return messages[0]
