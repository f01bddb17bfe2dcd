"""Downloads wait while the bodies before them are being read."""

import asyncio
import gzip
import tracemalloc

import pytest

from streamspider.transports import memory
from streamspider.transports.memory import Reservation, Stage
from tests.transports.harness import answer, until

MIB = 2**20


@pytest.mark.parametrize("is_compressed", [False, True])
async def test_large_bodies_are_handed_over_no_faster_than_they_are_read(net, is_compressed):
    async def read():
        nonlocal held, most
        body = (await net.fetch(server.url)).body
        held += len(body)
        most = max(most, held)
        await asyncio.sleep(0.02)
        held -= len(body)
        return len(body)

    held = most = 0
    body = bytes(5 * MIB)
    compressed = answer(gzip.compress(body, 1), b"Content-Encoding: gzip")
    server = await net.serve(compressed if is_compressed else answer(body))
    assert await asyncio.gather(*(read() for _ in range(10))) == [5 * MIB] * 10
    assert most <= 10 * MIB


async def test_only_small_pages_pass_while_the_outputs_are_behind(net):
    async def large(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (4 * MIB))
        for _ in range(64):
            writer.write(bytes(MIB // 16))
            await writer.drain()

    net.configure(buffer_budget=1)
    server, small = await net.serve(large), await net.serve()
    unsafe = Reservation(net.memory)
    unsafe.move(Stage.PUBLISHING, MIB)
    tracemalloc.start()
    try:
        waiting = [asyncio.create_task(net.fetch(server.url)) for _ in range(4)]
        await until(lambda: len(server.requests) == 4)
        for _ in range(50):
            assert (await net.fetch(small.url)).body == b"ok"
        assert tracemalloc.get_traced_memory()[0] < 4 * MIB
    finally:
        tracemalloc.stop()
    waiting.pop().cancel()
    unsafe.release()
    assert [len(reply.body) for reply in await asyncio.gather(*waiting)] == [4 * MIB] * 3


async def test_a_reader_that_waits_for_another_download_gets_it(net, monkeypatch):
    monkeypatch.setattr(memory, "_LONGEST_READING", 0.05)
    server = await net.serve(answer(bytes(9 * MIB)))
    first, second = await net.fetch(server.url), await net.fetch(server.url)
    assert first.body == second.body
