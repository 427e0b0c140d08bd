"""A test plays the consumer, to decide when polls and deliveries happen. Wakes are real processes."""

from itertools import count

from t3poll.destinations.agent import delivery as agent_delivery
from t3poll.destinations.agent import turns
from t3poll.engine.delivery import deliver
from t3poll.engine.follow_up import follow_up
from t3poll.ledger import deliveries, watches
from tests.waiting import until


class Project:
    def __init__(self, github, pull, ledger, poller):
        self.github, self.pull, self.ledger, self._poller = github, pull, ledger, poller
        self._comments = count()

    def watches(self):
        with self.ledger.read() as db:
            return watches.live(db)

    def ended_watches(self):
        with self.ledger.read() as db:
            return watches.finished(db, 10)

    def comment(self):
        self.pull.do("comment", id=str(next(self._comments)), body="Please add a test.", by="alice")
        self.poll()

    def poll(self):
        (watch,) = self.watches()
        with self.ledger.write() as db:
            db.execute("UPDATE watches SET due = 0, tick_at = 0, nudged_at = last_poll + 0.001")
        self._poller.poll(watch.id)

    def pause(self):
        with self.ledger.write() as db:
            db.execute("UPDATE watches SET unanswered_wakes = 99, follow_at = 0")
        follow_up(self.ledger, self.watches()[0].id)

    def try_to_wake(self):
        """Why the wake waits, if it does."""
        key = self.watches()[0].destination
        with self.ledger.write() as db:
            db.execute("UPDATE destinations SET due = tried_at WHERE due IS NOT NULL")
        deliver(self.ledger, key)
        with self.ledger.read() as db:
            return deliveries.get(db, key).waiting

    def wake(self):
        self.comment()
        assert self.try_to_wake() is None

    def wait_for_wake_to_end(self):
        command_id = self.watches()[0].last_delivery.command_id
        until(lambda: not agent_delivery.is_active(turns.read(command_id)))


def watch(window, **named):
    count = len(window.state["watches"])
    window.send("watch", **named)
    window.settle(lambda: len(window.state["watches"]) > count and not window.state["registering"])
    return window
