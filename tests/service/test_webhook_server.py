"""The receiver's limits, against clients that are slow, large or not HTTP at all."""

import asyncio
from http import HTTPStatus

import pytest

from t3poll.service import webhook_server
from t3poll.service.webhook_server import LARGEST, MOST_CLIENTS, Server, listen


def head(length):
    return f"POST / HTTP/1.1\r\nContent-Length: {length}\r\n\r\n".encode()


def play(clients):
    """`clients` gets a way to connect and send. Returns its result, and the sizes of the bodies that came."""
    sizes = []

    async def main():
        listener, writers = listen("127.0.0.1", 0), []
        server = Server(lambda headers, body: sizes.append(len(body)) or HTTPStatus.ACCEPTED)
        serving = asyncio.create_task(server.serve(listener))

        async def send(data):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writers.append(writer)
            writer.write(data)
            return reader, writer

        try:
            return await asyncio.wait_for(clients(send), 8)
        finally:
            serving.cancel()
            for writer in writers:
                writer.transport.abort()

    return asyncio.run(main()), sizes


async def status(client):
    return int((await client[0].readline()).split()[1])


def test_slow_clients_give_way_to_a_quick_one():
    async def clients(send):
        slow = [await send(head(100) + b"{") for _ in range(MOST_CLIENTS)]
        return await status(await send(head(2) + b"{}")), await status(slow[0])

    assert play(clients) == ((202, 408), [2])


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1\r\nX-Slow: ", head(LARGEST)])
def test_request_that_drips_is_cut_at_the_deadline(monkeypatch, start):
    monkeypatch.setattr(webhook_server, "DEADLINE", 0.1)

    async def clients(send):
        reader, writer = await send(start)
        closed = asyncio.create_task(reader.read())
        while not (await asyncio.wait([closed], timeout=0.02))[0]:
            writer.write(b"a")
        return closed.exception() or b" 408 " in closed.result()

    assert play(clients)[0]


def test_large_bodies_are_read_one_at_a_time_and_small_ones_pass_them():
    async def clients(send):
        first = await send(head(400_000) + b"a")
        second = await send(head(300_000) + bytes(300_000))
        for _ in range(5):
            await status(await send(head(2) + b"{}"))
        first[1].write(bytes(399_999))
        return await status(first), await status(second)

    assert play(clients) == ((202, 202), [2] * 5 + [400_000, 300_000])


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        (head(LARGEST + 1), 413),
        (head("9" * 5000), 413),
        (head("-1"), 411),
        (head("²"), 411),
        (b"GET / HTTP/1.1\r\n\r\n", 501),
        (b"POST / HTTP/1.1\r\n" + b"a: b\r\n" * 200 + b"\r\n", 400),
        (b"POST /" + b"a" * 20_000, 400),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_request_is_refused_unread(request_, answer):
    async def clients(send):
        return await status(await send(request_))

    assert play(clients) == (answer, [])
