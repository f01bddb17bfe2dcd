"""Makes a local server seem far away: `python -m benchmarks.harness_distance PORT SECONDS`.

It prints a port of its own. Whatever passes through that arrives half of SECONDS later, in each
direction. Nothing waits for what went before, so the bandwidth has no limit.
"""

import asyncio
import sys
import time
from contextlib import closing, suppress

from tests.support.servers import HOST


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def take() -> None:
        with suppress(OSError):
            while data := await source.read(1 << 20):
                under_way.put_nowait((time.monotonic() + delay, data))
        under_way.put_nowait((time.monotonic() + delay, b""))

    taking = asyncio.create_task(take())
    with closing(sink):
        while True:
            due, data = await under_way.get()
            await asyncio.sleep(due - time.monotonic())
            if not data or sink.is_closing():
                break
            sink.write(data)
    taking.cancel()


async def serve(port: int, round_trip: float) -> None:
    async def connect(asks: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        answers, server = await asyncio.open_connection(HOST, port)
        delay = round_trip / 2
        await asyncio.gather(carry(asks, server, delay), carry(answers, client, delay))

    listener = await asyncio.start_server(connect, HOST)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), float(sys.argv[2])))
