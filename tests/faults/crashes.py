"""The consumer dies, and its files fail it."""

import sqlite3
import subprocess
import time
from contextlib import closing, suppress

BOUNDARIES = {
    "read, not stored": "before t3poll.ledger.watches:set_told",
    "half stored": "before t3poll.ledger.unsent:add",
    "stored, not committed": "after t3poll.ledger.unsent:add",
    "stored, not frozen": "before t3poll.ledger.deliveries:begin_send",
    "frozen, not committed": "after t3poll.ledger.deliveries:begin_send",
    "frozen, not sent": "before t3poll.engine.delivery:Command",
    "sent, not recorded": "before t3poll.ledger.deliveries:accept",
    "recorded, not committed": "after t3poll.ledger.deliveries:accept",
    "recorded": "after t3poll.engine.delivery:deliver",
}


def random_kills(trial):
    kills, owing = trial.times(250), 0
    for first in range(0, kills, 25):  # Each watch stays under its 30 wakes an hour.
        pulls = [trial.another() for _ in range(3)]
        for _ in range(min(25, kills - first)):
            trial.kill_consumer()
            for pull in pulls:
                trial.post(pull)
            trial.run("list")
            time.sleep(trial.random.uniform(0, 0.45))
            owing += trial.lost() > 0
        trial.kill_consumer()
        for pull in pulls:
            pull.do("merge")
    trial.run("list")
    trial.remarks.append(f"{kills} kills, {owing} with news under way")


def kills_at_each_boundary(trial):
    trial.watch()
    armed = trial.folder / "armed"
    for name, place in BOUNDARIES.items():
        consumer = trial.start_consumer(FAULT_DIE=place, FAULT_ARMED=str(armed))
        armed.touch()
        trial.post()
        assert consumer.wait(trial.patience) == -9, name
        armed.unlink()
        trial.post()  # Fresh news must not change a command that may have been sent.
        trial.run("list")
        trial.drain()
    trial.remarks.append(f"{len(BOUNDARIES)} boundaries")


def queue_file_lost(trial):
    def delete(path):
        path.unlink()

    def corrupt(path):
        with path.open("r+b") as file:
            file.write(trial.random.randbytes(20_000))

    trial.watch()
    for harm in (delete, corrupt):
        for while_running in (True, False):
            if not while_running:
                trial.kill_consumer()
            for path in trial.home.glob("queue.sqlite*"):
                if not path.name.endswith("-shm") or harm is delete:
                    harm(path)
            trial.post()
            if not while_running:
                trial.run("list")
            trial.delivered()
            trial.wait(lambda: any(trial.run("queue").values()), "the queue to be rebuilt")


def full_disk(trial):
    trial.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "scratch", trial.home], check=True)
    trial.callback(subprocess.run, ["umount", "-l", trial.home], check=True)
    trial.watch()
    for restart in (False, True):
        with suppress(OSError), (trial.home / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        for _ in range(6):
            trial.post()
            time.sleep(1)
        if restart:
            trial.kill_consumer()
        said = trial.finish(trial.start("watch", trial.github.add_pull(7).url, "--thread", trial.thread))[1]
        assert "space" in said, said
        assert "Traceback" not in said
        (trial.home / "filler").unlink()
        if restart:
            trial.run("list")
        trial.delivered()


def locked_ledger(trial):
    trial.watch()
    with closing(sqlite3.connect(trial.home / "ledger.sqlite")) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        trial.post()
        assert "locked" in trial.refusal("stop", "--all")
        time.sleep(3)
    trial.delivered()
