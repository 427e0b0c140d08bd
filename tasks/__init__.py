"""The Huey instance and its tasks. The ledger is the truth; Huey is the clock and the workers."""

from tasks.instance import LedgerHuey

huey = LedgerHuey()


@huey.task()
def poll(watch_id: str) -> None:
    huey.agenda.poll(watch_id)


@huey.task(priority=1)
def deliver(destination: str) -> None:
    huey.agenda.deliver(destination)


@huey.task()
def follow_up(key: str) -> None:
    huey.agenda.follow_up(key)


@huey.task()
def notify(key: str) -> None:
    huey.agenda.notify(key)
