"""Clocks, clients that race, and upgrades."""

import signal
import time
from datetime import UTC, datetime


def sleep_and_clock_set_back(trial):
    trial.watch(None, "--interval", "2")
    consumer = trial.with_movable_clock()
    for hours in (9, -3, -0.01):
        consumer.send_signal(signal.SIGSTOP)
        trial.move_clock(hours * 3600)
        trial.post()
        consumer.send_signal(signal.SIGCONT)
        trial.delivered()


def daylight_saving_and_time_zones(trial):
    # Rules spelled out, so that no zone database is needed.
    zones = ["PST8PDT,M3.2.0,M11.1.0", "JST-9"]
    trial.watch(None, "--for", "365d", TZ=zones[1])
    year = datetime.now(UTC).year
    # When Los Angeles changes, and when a UTC time that is misread as local would.
    moments = [
        datetime(year + later, month, day, hour, tzinfo=UTC).timestamp()
        for later in (0, 1)
        for month, days, hours in ((3, range(8, 15), (3, 10)), (11, range(1, 8), (2, 9)))
        for day in days
        for hour in hours
        if datetime(year + later, month, day, tzinfo=UTC).weekday() == 6
    ]
    for number, moment in enumerate([m for m in moments if 0 < m - time.time() < 364 * 86400]):
        trial.with_movable_clock(TZ=zones[0])
        trial.move_clock(moment - 1 - time.time() - trial.offset)
        for _ in range(2):
            trial.post()
            trial.delivered()
        assert any(trial.run("queue", TZ=zones[number % 2]).values())
    trial.with_movable_clock(TZ=zones[1])
    trial.post()


def concurrent_watches(trial):
    arguments = ("watch", trial.pull.url, "--thread", trial.thread, "--interval", "1")
    clients = [trial.start(*arguments) for _ in range(trial.times(50))]
    results = list(map(trial.result, clients))
    assert len({result["id"] for result in results}) == len(trial.run("list")["watches"]) == 1
    assert len(trial.consumers()) == 1, f"{len(trial.consumers())} consumers"
    assert {result["worker"]["pid"] for result in results} == {trial.consumers()[0].pid}
    trial.post()
    trial.remarks.append(f"{len(clients)} calls, one watch, one consumer")


def watch_against_exit(trial):
    rounds = trial.times(100)
    arguments = (trial.pull.url, trial.thread, str(rounds), str(trial.random.random()))
    raced = trial.run(*arguments, command=trial.product.command("race"))
    assert raced["stranded"] == 0, f"{raced['stranded']} watches were stranded"
    trial.post()
    trial.remarks.append(f"{rounds} races; the consumer had left in {raced['consumers'] - 1}")


def stop_against_delivery(trial):
    keeper, sent = trial.another(), 0
    for number in range(trial.times(20)):
        pull = trial.github.add_pull(1000 + number)
        watch = trial.watch(pull)
        trial.t3.set_state(trial.thread, "approval" if number % 2 else "idle")
        comment = trial.post(pull, owed=False)
        time.sleep(trial.random.uniform(0.3, 1.5))
        stopped = trial.run("stop", watch["id"])
        had_arrived = comment in trial.arrived()[0]
        trial.t3.set_state(trial.thread, "idle")
        trial.post(keeper)
        trial.delivered()
        if comment in trial.arrived()[0]:
            sent += 1
            assert had_arrived or "may still arrive" in stopped["message"], "a wake came after stop"
        assert not stopped["pendingChanges"], "stop left news unsent"
    trial.remarks.append(f"the wake won {sent} of {trial.times(20)} races")


def clients_with_different_environments(trial):
    pulls = [trial.another(), trial.another(HOME=str(trial.folder / "other"), TZ="JST-9")]
    trial.github.tokens.remove(trial.github.token)
    assert "refuses the token" in trial.refusal("watch", trial.pull.url, "--thread", trial.thread)
    trial.kill_consumer()
    bare = dict.fromkeys(("GH_TOKEN", "T3POLL_GITHUB_API_URL", "T3POLL_URL", "T3POLL_TOKEN_FILE"))
    trial.run("list", **bare)
    for pull in pulls:
        trial.post(pull)


def upgrade(trial):
    def newer(version, endings):
        return version, trial.product.altered(trial.folder / version, version, endings=endings).command(
            "t3poll"
        )

    older = trial.command
    migration = {"t3poll.ledger.migrations": 'MIGRATIONS += (["CREATE TABLE later (id)"],)'}
    watch = trial.watch()
    for version, command in (newer("98.0.0", {}), newer("99.0.0", migration)):
        trial.t3.inject("accept_without_answer")
        trial.post()
        trial.delivered()
        trial.t3.set_state(trial.thread, "approval")
        trial.post()
        trial.wait(lambda: trial.run("list")["watches"][0]["pendingChanges"], "unsent news")
        trial.command = command
        trial.wait(lambda v=version: trial.run("list")["worker"].get("version") == v, "the newer consumer")
        trial.wait(lambda: len(trial.consumers()) == 1, "the older consumer to leave")
        trial.t3.set_state(trial.thread, "idle")
        trial.drain()
        assert trial.run("list")["watches"][0]["expiresAt"] == watch["expiresAt"]
    assert "newer t3poll" in trial.refusal("list", command=older)
