"""What a hung server, slow pull requests and unwelcome webhook clients do to everyone else."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

from proof.benchmark.commands import Webhook
from proof.benchmark.measuring import Session, forget_budgets, megabytes, new_token, row
from t3poll.service.webhook_server import LARGEST
from t3poll.simulator.server import LoopbackServer
from tests.waiting import until
from tests.world import comment

CROWD = 40
INTERVAL = 6  # So a healthy watch looks every second.


def hung_t3(new_stage):
    stage, elsewhere = new_stage(), new_stage()
    pulls = _watch_crowd(stage, elsewhere.t3, T3POLL_URL=elsewhere.t3.url, **_token_file(elsewhere))
    released = threading.Event()
    elsewhere.t3.stop()
    stage.callback(LoopbackServer(lambda _: released.wait() and None, port=elsewhere.t3.port).close)
    stage.callback(released.set)
    for pull in pulls:
        pull.apply(comment("c"))
    _time_healthy_watch(stage, f"{CROWD} threads on a hung T3")


def slow_pulls(new_stage):
    stage = new_stage()
    pulls = _watch_crowd(stage, stage.t3)

    def answer_slowly(request, answer):
        time.sleep(0 if request.headers["Authorization"].endswith(stage.github.token) else 8)
        return answer(request)

    stage.github.intercept = answer_slowly
    for pull in pulls:
        pull.apply(comment("c"))
    _time_healthy_watch(stage, f"{CROWD} slow pull requests on another token")


def crowded_webhook(new_stage):
    stage = new_stage()
    stage.run("watch", stage.pull.url, "--thread", stage.thread, "--interval", "3600")
    webhook = Webhook(stage)
    address = ("127.0.0.1", urlsplit(webhook.url).port)
    head, usual = f"POST / HTTP/1.1\r\nContent-Length: {LARGEST}\r\n\r\n".encode(), megabytes(webhook.process)
    body = bytes(LARGEST)

    def send_large(_):
        with suppress(OSError), socket.create_connection(address) as client:
            client.sendall(head)
            client.sendall(body)
            client.recv(100)

    with ThreadPoolExecutor(CROWD) as pool:
        list(pool.map(send_large, range(CROWD)))
    for _ in range(5 * CROWD):
        stage.enter_context(socket.create_connection(address)).sendall(head)
    began = time.perf_counter()
    webhook.post()
    waited, memory = time.perf_counter() - began, megabytes(webhook.process)
    row(f"A signed event behind {5 * CROWD} slow clients", f"{waited:.3f} s", "under 1 s", waited < 1)
    row(
        f"The webhook's memory under {CROWD} unsigned bodies of 25 MiB",
        f"{memory:.0f} MB, from {usual:.0f}",
        "at most 100 MB",
        memory <= 100,
    )


def _token_file(stage):
    return {"T3POLL_TOKEN_FILE": stage.environment["T3POLL_TOKEN_FILE"]}


def _watch_crowd(stage, t3, **variables):
    stage.run("watch", stage.pull.url, "--thread", stage.thread, "--interval", str(INTERVAL))
    pulls = [stage.github.add_pull(100 + number) for number in range(CROWD)]
    session = Session(stage, GH_TOKEN=new_token(stage), **variables)
    for pull in pulls:
        session.call("watch", pr=pull.url, threadId=t3.add_thread(), intervalSeconds=INTERVAL)
        forget_budgets(stage)
    session.close()
    return pulls


def _time_healthy_watch(stage, beside):
    delays = []
    for number in range(10):
        time.sleep(2.1)
        stage.pull.apply(comment(str(number)))
        began = time.time()
        until(lambda number=number: len(stage.t3.arrivals(stage.thread)) > number, seconds=300)
        delays.append(stage.t3.arrivals(stage.thread)[number] - began)
    worst = max(delays)
    row(f"Comment to wake beside {beside}, worst of 10", f"{worst:.1f} s", "at most 3 s", worst <= 3)
